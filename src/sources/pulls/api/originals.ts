import { sha256 } from '../../../lake/digest.ts';
import { redactorOf } from '../../../pipeline/redaction/index.ts';
import type { Step } from '../steps/step.ts';
import type { Mask } from './mask.ts';
import { decodedOf, type Page } from './page.ts';

/** Keeps a page as it came. One that echoes a secret is kept decoded, with a mark in its place. */
export async function keepOriginal(step: Step, page: Page, mask: Mask): Promise<void> {
  const { runtime, pull, run } = step;
  if (page.body.length === 0) return;
  const decoded = decodedOf(page);
  const hidden = mask.hideIn(decoded);
  const bytes = hidden === decoded ? page.body : hidden;
  const seal = redactorOf(runtime, pull.stream)?.seal;
  // A page that is asked for again after a crash may have changed, and then both are kept.
  const digest = (seal?.fingerprint(bytes) ?? sha256(bytes)).slice(0, 16);
  const name = `${String(run.counts.pages + 1).padStart(7, '0')}-${digest}${seal ? '.sealed' : ''}`;
  const metadata = { pull: run.pull, ...(hidden !== decoded && { masked: 'true' }) };
  await runtime.lake.create(
    `landing/${pull.stream}/pages/${run.id}/${name}`,
    seal?.close(bytes) ?? bytes,
    { contentType: 'application/octet-stream', metadata: { ...metadata, ...seal?.metadata } }
  );
}
