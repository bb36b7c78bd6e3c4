// Rows are published once and removed once. So a withdrawal is a batch without rows that supersedes
// another, a restoration is a batch that reads an old file anew, and followers need know of neither.

import { LakegateError } from '../../../base/errors/error.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { isAtRest, isHeld, newBatchId, refuseIfAny } from '../batch.ts';
import { changeBatch, readBatch, startBatch } from '../log.ts';
import type { LoggedBatch } from '../record.ts';
import { replayBatch, startChild } from '../rejected/replay.ts';
import { currentIn } from './earlier.ts';

export async function withdraw(
  runtime: Runtime,
  batch: LoggedBatch,
  { sender, keyId }: Pick<LoggedBatch, 'sender' | 'keyId'>
): Promise<LoggedBatch> {
  const { id, stream, name, supersededBy, duplicateOf, replayOf } = batch;
  const earlier = batch.withdrawn && (await readBatch(runtime.lake, supersededBy as string));
  if (earlier) return earlier;
  refuseIfAny('nothing_to_withdraw', batch, [
    [isHeld(batch), 'is held, and has published nothing. Discard it instead'],
    [!isAtRest(batch), 'has not ended yet'],
    [batch.files, 'is a zip archive. Withdraw the batches of its files'],
    [batch.state === 'failed' || batch.withdraws, 'has published nothing'],
    [supersededBy, `is superseded by ${supersededBy}`],
    [duplicateOf, `has no rows of its own: it repeats batch ${duplicateOf}`],
    [batch.onlyRejected, `has the rejected rows of batch ${replayOf}, and goes with that one`],
  ]);
  const now = runtime.now();
  const work = { phase: 'settle', began: now.toISOString() } as const;
  return startBatch(runtime, {
    id: newBatchId(now),
    stream,
    name,
    sender,
    keyId,
    withdraws: id,
    work,
  });
}

/** `action` says what becomes of the batch that has taken this one's place, if that still stands. */
export async function restore(
  runtime: Runtime,
  given: LoggedBatch,
  sender: string,
  action: 'add' | 'replace' | undefined
): Promise<LoggedBatch> {
  const { lake, now } = runtime;
  for (let batch = given; ; ) {
    const { restoredBy, replayOf } = batch;
    const child = restoredBy && (await lastReading(runtime, restoredBy));
    if (child && child.state === 'failed') return replayBatch(runtime, child, sender);
    if (child && !(await isGone(lake, child))) return child;
    if (child) {
      batch = child;
      continue;
    }
    refuseIfAny('nothing_to_restore', batch, [
      [!(await isGone(lake, batch)), 'is neither superseded nor withdrawn'],
      [batch.state === 'failed', 'has failed, and its records have come again since'],
      [!batch.series, `has the rejected rows of batch ${replayOf}, and returns with that one`],
      [!(await lake.head(batch.file?.path ?? '')), 'no longer has its file. Send that again'],
    ]);
    const current = await currentIn(lake, batch);
    if (current && !action) {
      throw new LakegateError(
        'restore_needs_choice',
        `Batch ${current.id} stands in the place of batch ${batch.id}. Say whether to replace it or to add the restored rows beside it: --replace or --add, or in the API the parameter action.`,
        { details: { current: current.id } }
      );
    }
    // A child that is named and not logged is one whose caller broke off.
    const id = restoredBy ?? newBatchId(now());
    batch = (await changeBatch(runtime, batch.id, (logged) =>
      logged && !logged.restoredBy ? { ...logged, restoredBy: id } : undefined
    )) as LoggedBatch;
    if (batch.restoredBy !== id) continue;
    const decision = current && action && { action, by: sender, time: now().toISOString() };
    const corrects = action === 'replace' ? current?.id : undefined;
    return startChild(runtime, batch, id, sender, { restores: batch.id, decision, corrects });
  }
}

/** A duplicate is never marked as superseded: it has gone once its series has other bytes, or none. */
async function isGone(lake: Lake, batch: LoggedBatch): Promise<boolean> {
  if (!batch.duplicateOf) return batch.supersededBy !== undefined;
  return (await currentIn(lake, batch))?.file?.digest !== batch.file?.digest;
}

/** The batch or, if it failed, the last replay of it. */
async function lastReading({ lake }: Runtime, id: string): Promise<LoggedBatch | undefined> {
  let batch = await readBatch(lake, id);
  while (batch?.state === 'failed' && batch.replayedBy) {
    const replay = await readBatch(lake, batch.replayedBy);
    if (replay === undefined) break;
    batch = replay;
  }
  return batch;
}
