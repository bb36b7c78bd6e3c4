import pMap from 'p-map';
import { canonicalize } from '../../../canonical/index.ts';
import { digestOf } from '../../../lake/digest.ts';
import { publishes } from '../corrections/outcome.ts';
import { revive } from '../corrections/revival.ts';
import { write } from '../ledger.ts';
import { changeBatch, readBatch } from '../log.ts';
import { type Manifest, manifestPath } from '../manifest.ts';
import type { Publishing } from '../record.ts';
import type { Change, Step } from './work.ts';

const COMMITS_A_STEP = 500;

/** Carries the outcome out. Every write here can be repeated, and only lost parts fail the batch. */
export async function publish(step: Step, work: Publishing): Promise<Change> {
  const { runtime, batch } = step;
  const { outcome } = work;
  let published: Change = {};
  if (publishes(outcome) && !batch.withdraws) {
    const committed = await commitParts(step, work);
    if (committed < work.parts.length) return { work: { ...work, committed } };
    const outputs = work.parts.map(({ path }) => path);
    published = { outputs, manifest: await writeManifest(step, work) };
  } else if (outcome.duplicateOf) {
    const first = await readBatch(runtime.lake, outcome.duplicateOf);
    const { rows, observed, contract, outputs, manifest, rejectedFiles, sample } = first ?? batch;
    const erased = first?.erased;
    published = { rows, observed, contract, outputs, manifest, rejectedFiles, sample, erased };
    // This copy of the file holds what was erased. A replay's file is not its own.
    if (erased && batch.file && !batch.replayOf && !batch.restores) {
      await runtime.lake.remove(batch.file.path);
      // If the first is superseded, this one's rows are read anew from what is left of that file.
      if (first.file) published.file = { ...batch.file, path: first.file.path };
    }
  }
  for (const entry of outcome.entries) await write(runtime.lake, entry);
  const withdrawn = batch.withdraws ? { by: batch.sender, time: batch.created } : undefined;
  for (const id of outcome.supersedes) {
    await changeBatch(runtime, id, (old) =>
      old && !old.supersededBy ? { ...old, supersededBy: batch.id, withdrawn } : undefined
    );
  }
  if (outcome.revival) await revive(runtime, outcome.revival);
  return {
    ...published,
    series: outcome.series,
    state: 'done',
    finished: runtime.now().toISOString(),
    progress: undefined,
    duplicateOf: outcome.duplicateOf,
    supersededBy: outcome.supersededBy,
    revives: outcome.revival?.child,
    supersedes: outcome.supersedes.length > 0 ? [...outcome.supersedes] : undefined,
  };
}

async function commitParts({ runtime, batch }: Step, work: Publishing): Promise<number> {
  const parts = work.parts.slice(work.committed, work.committed + COMMITS_A_STEP);
  const { id, received, contract } = batch;
  await pMap(
    parts,
    ({ path, block, digest, rows }) =>
      runtime.lake.commitBlocks(path, [block], {
        contentType: 'application/x-ndjson',
        metadata: {
          digest,
          batch: id,
          rows: String(rows),
          received,
          ...(contract && { contract }),
        },
      }),
    { concurrency: 6 }
  );
  return work.committed + parts.length;
}

async function writeManifest({ runtime, batch }: Step, work: Publishing): Promise<string> {
  const { id, stream, name, received, file, contract, rows, replayOf } = batch;
  const manifest: Manifest = {
    format: 1,
    batch: id,
    ...{ stream, name, received, file, contract, rows, replayOf },
    supersedes: work.outcome.supersedes,
    parts: work.parts.map(({ block: _, ...part }) => part),
  };
  const bytes = canonicalize(JSON.stringify(manifest));
  const metadata = { digest: digestOf(bytes), batch: id };
  const path = manifestPath(batch);
  await runtime.lake.create(path, bytes, { contentType: 'application/json', metadata });
  return path;
}
