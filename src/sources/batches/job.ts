import { kindOf } from '../../base/errors/codes.ts';
import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { withAllowance } from '../../base/memory.ts';
import { BlobArchived, BlocksLost } from '../../lake/errors.ts';
import { discreetError, redactorOf } from '../../pipeline/redaction/index.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import { failureOf, isAtRest } from './batch.ts';
import { changeBatch, readBatch } from './log.ts';
import type { LoggedBatch } from './record.ts';
import { close } from './steps/close.ts';
import { open } from './steps/open.ts';
import { publish } from './steps/publish.ts';
import { read } from './steps/read.ts';
import { resolve } from './steps/resolve.ts';
import { split } from './steps/split.ts';
import type { Change, Step } from './steps/work.ts';
import { failed } from './steps/work.ts';

const LOCK_POLL_MS = { least: 500, most: 15_000 };
const BUSY_MS = 2000;
/** A step that keeps failing for no known reason would otherwise be tried for ever. */
const MAX_FAULTS = 5;

/** Takes a batch one step: open, read (as often as it takes), resolve, publish, close. */
export const advance: Advance = async (runtime, id, background) => {
  const batch = await readBatch(runtime.lake, id);
  if (batch === undefined || batch.awaitsFile) return { done: true };
  if (isAtRest(batch)) return { done: await close(runtime, batch, background) };

  let change: Change | undefined;
  try {
    change = await withAllowance(() =>
      takeStep({ runtime, batch: batch as Step['batch'], background })
    );
  } catch (thrown) {
    const isBusy = thrown instanceof LakegateError && thrown.code === 'overloaded';
    if (isBusy) return { done: false, waitMs: BUSY_MS };
    change = await afterError(runtime, batch, thrown);
  }
  if (change === undefined) return { done: false, waitMs: lockPollMs(runtime, batch) };
  const next = { ...change, retrying: undefined, faults: undefined, step: (batch.step ?? 0) + 1 };
  await commit(runtime, batch, next);
  return { done: false };
};

/** Ever rarer and out of step, or the polls of many waiting batches would slow the one at work. */
function lockPollMs({ now }: Runtime, { updated }: LoggedBatch): number {
  const spread = Math.min(Math.max(0, +now() - Date.parse(updated)) / 4, LOCK_POLL_MS.most);
  return LOCK_POLL_MS.least + Math.floor(spread * Math.random());
}

function takeStep(step: Step): Promise<Change | undefined> {
  const { work } = step.batch;
  if (work === undefined) return open(step);
  if (work.phase === 'read') return read(step, work);
  if (work.phase === 'split') return split(step, work);
  return work.phase === 'settle' ? resolve(step, work) : publish(step, work);
}

/** Changes nothing if the batch has moved on since `from` was read. */
async function commit(runtime: Runtime, from: LoggedBatch, change: Change): Promise<void> {
  await changeBatch(runtime, from.id, (batch) =>
    batch && batch.step === from.step ? { ...batch, ...change } : undefined
  );
}

/** A fault of the file fails the batch. Any other is noted and thrown, so the step runs again. */
async function afterError(runtime: Runtime, batch: LoggedBatch, thrown: unknown): Promise<Change> {
  if (thrown instanceof BlocksLost) {
    const message = 'The lake lost parts of the batch before they were published. Replay it.';
    return failed(runtime, new LakegateError('parts_lost', message));
  }
  const mayFail = batch.work?.phase !== 'publish';
  if (mayFail && hasCode(thrown, 'landed_file_changed') && batch.file) {
    // An erasure has written the file anew, so what was read of it no longer counts.
    const file = await runtime.lake.head(batch.file.path);
    if (file?.metadata.erasure) return { work: undefined, hashed: undefined };
  }
  if (mayFail && thrown instanceof BlobArchived) {
    const message = 'The file or its rejected rows are archived. Rehydrate them, then replay it.';
    return failed(runtime, new LakegateError('file_archived', message));
  }
  if (!(thrown instanceof LakegateError)) {
    const faults = (batch.faults ?? 0) + 1;
    const error = new LakegateError('internal_error', 'The gateway failed. Its log tells where.');
    if (mayFail && faults >= MAX_FAULTS) return failed(runtime, error);
    await commit(runtime, batch, { faults, retrying: failureOf(error) });
  } else if (mayFail && kindOf(thrown.code) !== 'unavailable') {
    const error = redactorOf(runtime, batch.stream) ? discreetError(thrown) : thrown;
    return failed(runtime, thrown.code === 'invalid_mapping' ? thrown : (error as LakegateError));
  } else if (!thrown.code.startsWith('lake_') && batch.retrying?.code !== thrown.code) {
    await commit(runtime, batch, { retrying: failureOf(thrown) });
  }
  throw thrown;
}
