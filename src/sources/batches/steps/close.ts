import pMap from 'p-map';
import type { Background } from '../../../base/invocation.ts';
import { createJson } from '../../../lake/json-blob.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { cleanLater, countSuppressed } from '../../../pipeline/suppression/effects.ts';
import type { Occurrence } from '../../../stream/event.ts';
import { isHeld } from '../batch.ts';
import { publishes } from '../corrections/outcome.ts';
import { beginWatch } from '../due.ts';
import { addToIndex, changeBatch, heldMark, openMark } from '../log.ts';
import { partPath } from '../manifest.ts';
import type { LoggedBatch } from '../record.ts';
import { PARTS_A_STEP } from './part-writer.ts';
import { stepScale } from './work.ts';

/** Keeps the step within a Worker's subrequests. */
const REMOVALS_A_STEP = 1000;

/**
 * Reports a batch that is held or has ended, and removes the parts that it did not publish. It stays open until
 * both are done, so no report is lost. False when another step is needed.
 */
export async function close(
  runtime: Runtime,
  batch: LoggedBatch,
  background: Background = () => {}
): Promise<boolean> {
  const { lake, journal } = runtime;
  const { id, stream, state, rows, removed: from = 0 } = batch;
  if (!batch.isClosed && from === 0) await beginWatch(runtime, stream);
  // A duplicate, a failed batch or an archive has not read all of its file's rows.
  const isUnread = batch.duplicateOf || state === 'failed' || batch.files;
  if (!batch.isClosed && from === 0 && batch.file && (rows.suppressed || isUnread)) {
    await cleanLater(runtime, stream, batch.file.path);
  }
  if (!batch.isClosed && isHeld(batch)) await reportHold(runtime, batch);
  else if (!batch.isClosed) {
    if (from === 0) {
      await addToIndex(lake, batch);
      await journal.append(stream, [eventOf(batch)]);
    }
    const unused = unusedParts(batch);
    const removed = Math.min(from + REMOVALS_A_STEP, unused);
    const paths = Array.from({ length: removed - from }, (_, at) => partPath(batch, from + at));
    await pMap(paths, (path) => lake.remove(path), { concurrency: 6 });
    if (removed < unused) {
      await changeBatch(runtime, id, (now) => now && { ...now, removed });
      return false;
    }
    await changeBatch(runtime, id, (now) => now && { ...now, work: undefined, isClosed: true });
    if (!batch.duplicateOf) countSuppressed(runtime, stream, rows.suppressed, background);
    console.log(JSON.stringify({ batch: id, stream, state, ...rows, code: batch.error?.code }));
  }
  await lake.remove(openMark(id, batch.decision));
  return true;
}

/** Its staged parts are left to lapse: a late runner that removed them could hit published ones. */
async function reportHold(runtime: Runtime, batch: LoggedBatch): Promise<void> {
  const { id, stream, name, rows, held, updated: time } = batch;
  await createJson(runtime.lake, heldMark(batch), { format: 1 });
  const data = { batch: id, name, rows, ...held };
  const event = { kind: 'batch.held', subject: id, time, data } as const;
  await runtime.journal.append(stream, [event]);
  await changeBatch(runtime, id, (now) =>
    now && isHeld(now) ? { ...now, isClosed: true } : undefined
  );
  console.log(JSON.stringify({ batch: id, stream, state: 'held', ...rows, reason: held?.reason }));
}

/** How many to remove. Staged blocks would stay for a week, and committed parts for ever. */
function unusedParts({ work, state }: LoggedBatch): number {
  if (work === undefined || work.phase === 'split') return 0;
  if (state === 'done' && work.phase === 'publish' && publishes(work.outcome)) return 0;
  // The step that failed may have staged some too.
  return (work.parts?.length ?? 0) + (work.phase === 'read' ? PARTS_A_STEP * stepScale(work) : 0);
}

/** Only a batch that published rows of its own names a manifest. */
function eventOf(batch: LoggedBatch): Occurrence {
  const { id, name, rows, supersedes = [], duplicateOf, supersededBy, replayOf } = batch;
  const about = { subject: id, time: batch.finished as string };
  const data = { batch: id, name, rows, replayOf, withdraws: batch.withdraws };
  // The code alone: a message may quote a header, and an event goes out in notices.
  if (batch.state === 'failed') {
    return { kind: 'batch.failed', ...about, data: { ...data, code: batch.error?.code } };
  }
  const manifest = duplicateOf ? undefined : batch.manifest;
  const outcome = { manifest, supersedes, duplicateOf, supersededBy };
  return { kind: 'batch.done', ...about, data: { ...data, ...outcome } };
}
