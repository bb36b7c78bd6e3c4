import { replaysUnderWay } from '../../../pipeline/replay-marks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { publisherOf, repeatsOf } from '../../../sources/batches/ledger.ts';
import { changeBatch, markErased, readBatch } from '../../../sources/batches/log.ts';
import { audited, blobsUnder, removeBlobs } from '../blobs.ts';
import { findReturned } from './find.ts';
import type { Phase } from './record.ts';

const BLOBS_A_STEP = 1000;

/** Ends only when a look at the lake, made with no replay under way, has found nothing more. */
export const removeFound: Phase = async (runtime, record) => {
  const { removed = 0, replays } = record.place;
  if (record.dryRun) return { phase: 'rejected' };
  if (removed === 0) {
    for (const id of record.batches) {
      await emptyBatch(runtime, id);
      await markErased(runtime, id, record.erasure, 'all');
    }
  }
  const end = removed + BLOBS_A_STEP;
  await removeBlobs(runtime.lake, record.blobs.slice(removed, end));
  if (end < record.blobs.length) return { place: { removed: end } };

  // A replay that begins from here on finds nothing to read, so only the present ones count.
  const underWay = await replaysUnderWay(runtime.lake, runtime.now());
  if (replays === undefined && underWay.length > 0) {
    return { place: { removed: end, replays: underWay } };
  }
  if (replays?.some((mark) => underWay.includes(mark))) return undefined;
  return findReturned(runtime, record);
};

/** The log keeps the counts. The same file, sent again, must not count as a duplicate of nothing. */
async function emptyBatch(runtime: Runtime, id: string): Promise<void> {
  const { lake } = runtime;
  const { stream, file } = (await readBatch(lake, id)) ?? {};
  if (stream && file?.digest) {
    const content = await publisherOf(lake, stream, file.digest);
    const { path, etag = '' } = content.entry({});
    if (content.batch?.id === id) await lake.removeVersion({ path, etag });
    await removeBlobs(lake, (await blobsUnder(lake, repeatsOf(stream, file.digest))).map(audited));
  }
  await changeBatch(
    runtime,
    id,
    (batch) =>
      batch && {
        ...batch,
        ...{ sample: undefined, manifest: undefined, outputs: [] },
        ...{ rejectedFiles: undefined, onlyRejected: undefined, work: undefined },
        // A message can quote the file.
        error: batch.error && { code: batch.error.code, message: 'The batch has been erased.' },
      }
  );
}
