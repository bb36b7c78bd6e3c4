// What an erasure by person must know while it runs. It is sealed, and deleted when the job ends.

import { LakegateError } from '../../../base/errors/error.ts';
import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import type { Lake } from '../../../lake/lake.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Stream } from '../../../lake/stream.ts';
import { everySeal, redactorOf, type Seal } from '../../../pipeline/redaction/index.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import type { Subject } from './subjects.ts';

export interface Work {
  readonly subjects: readonly Subject[];
  /** Those of the records that matched. */
  readonly keys: readonly string[];
}

type Named = { readonly stream: Stream; readonly erasure: string };

/** For a stream with no secret of its own. Other bindings may be plain settings. */
const SECRET_NAMES = [/ADMIN/, /SECRET|KEY|SAS|TOKEN|CONNECTION/, /./];

const pathOf = ({ stream, erasure }: Named): string => `system/erasing/${stream}/${erasure}.sealed`;

/** The stream's own first. */
export function sealsFor(pipeline: Pipeline, stream: Stream): Seal[] {
  const own = redactorOf(pipeline, stream)?.seal;
  const others = SECRET_NAMES.flatMap((pattern) =>
    everySeal(pipeline).filter(({ name }) => pattern.test(name))
  );
  return [...new Map([own ?? [], others].flat().map((seal) => [seal.keyId, seal])).values()];
}

async function open(
  pipeline: Pipeline,
  named: Named
): Promise<{ work: Work; etag: string } | undefined> {
  const blob = await pipeline.lake.read(pathOf(named));
  if (blob === undefined) return undefined;
  refuseNewer(blob.path, blob.metadata.format);
  const seal = sealsFor(pipeline, named.stream).find(({ keyId }) => keyId === blob.metadata.key_id);
  if (seal === undefined) {
    const message = `The secret ${blob.metadata.secret} has changed since the erasure began. Set its former value under any name.`;
    throw new LakegateError('cannot_unseal', message);
  }
  return { work: JSON.parse(new TextDecoder().decode(seal.open(blob.bytes))), etag: blob.etag };
}

export async function readWork(pipeline: Pipeline, named: Named): Promise<Work> {
  const stored = await open(pipeline, named);
  if (stored) return stored.work;
  throw new LakegateError('state_unreadable', `${pathOf(named)} is gone.`);
}

/** `change` returns undefined to leave it as it is. */
export async function changeWork(
  pipeline: Pipeline,
  named: Named,
  change: (work: Work | undefined) => Work | undefined
): Promise<void> {
  const { lake } = pipeline;
  const [seal] = sealsFor(pipeline, named.stream);
  if (seal === undefined) {
    throw new LakegateError('not_configured', 'An erasure by person needs a secret to be set.');
  }
  const metadata = { format: '1', key_id: seal.keyId, secret: seal.name };
  const options = { contentType: 'application/octet-stream', metadata };
  await retryConflicts(async () => {
    const stored = await open(pipeline, named);
    const work = change(stored?.work);
    if (work === undefined) return undefined;
    const bytes = seal.close(Buffer.from(JSON.stringify(work)));
    const isWritten = stored
      ? await lake.replace(pathOf(named), bytes, options, stored.etag)
      : (await lake.create(pathOf(named), bytes, options)).created;
    return isWritten ? undefined : CONFLICT;
  });
}

export const removeWork = (lake: Lake, named: Named): Promise<void> => lake.remove(pathOf(named));
