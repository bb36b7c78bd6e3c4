import type { Lake } from '../../../lake/lake.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { readState } from '../../pulls/state.ts';
import { hasEnded, isHeld, newBatchId, refuseIfAny } from '../batch.ts';
import { changeBatch, readBatch, startBatch } from '../log.ts';
import type { LoggedBatch } from '../record.ts';

/**
 * Reads a batch's rejected rows again in a child batch or, if it failed, its whole file. A batch
 * has one child that counts, so no row lands twice: a further call goes on from that child.
 */
export async function replayBatch(
  runtime: Runtime,
  given: LoggedBatch,
  sender: string
): Promise<LoggedBatch> {
  const { lake } = runtime;
  const isFailedReplay = given.state === 'failed' && given.onlyRejected;
  const first = isFailedReplay ? await readBatch(lake, given.replayOf as string) : given;
  for (let parent = first ?? given; ; ) {
    const next = parent.replayedBy ?? parent.duplicateOf;
    const child = next === undefined ? undefined : await readBatch(lake, next);
    if (child?.state === 'done' && (parent.duplicateOf || child.rows.rejected > 0)) parent = child;
    // Every child of a failed file is the file again, so one that failed as well has the next.
    else if (child?.state === 'failed' && !child.onlyRejected) parent = child;
    else if (child && child.state !== 'failed') return child;
    else {
      refuseUnlessReplayable(parent);
      if (!next) await refuseWhileRefetched(lake, parent);
      const seenRun = parent.refetchedBy?.run;
      // A child that is named and not logged is one whose caller broke off.
      const id = child || !next ? newBatchId(runtime.now()) : next;
      parent = (await changeBatch(runtime, parent.id, (now) =>
        now && now.replayedBy === next && now.refetchedBy?.run === seenRun && !now.supersededBy
          ? { ...now, replayedBy: id }
          : undefined
      )) as LoggedBatch;
      if (parent.replayedBy === id) return startChild(runtime, parent, id, sender);
    }
  }
}

function refuseUnlessReplayable(batch: LoggedBatch): void {
  refuseIfAny('nothing_to_replay', batch, [
    [isHeld(batch), 'is held. Add it, or make it replace another, first'],
    [!hasEnded(batch), 'has not ended yet'],
    [!batch.file, 'has no file'],
    [batch.withdrawn, 'has been withdrawn'],
    [batch.supersededBy, `is superseded by ${batch.supersededBy}`],
    [batch.state === 'done' && batch.files, 'is a zip archive. Replay the batches of its files'],
    [batch.state === 'done' && batch.rows.rejected === 0, 'has no rejected row'],
  ]);
}

/** By its end the run has taken the records that it met out of the replay. */
async function refuseWhileRefetched(lake: Lake, batch: LoggedBatch): Promise<void> {
  if (batch.refetchedBy === undefined) return;
  const { pull, run } = batch.refetchedBy;
  const isRunning = (await readState(lake, pull)).run?.id === run;
  refuseIfAny('pull_running', batch, [
    [isRunning, `has records that the run ${run} is landing again. Replay it once that has ended`],
  ]);
}

/** Starts a batch that reads its parent's rejected rows or, if that has none in the lake, its file. */
export function startChild(
  runtime: Runtime,
  parent: LoggedBatch,
  id: string,
  sender: string,
  restoring?: Pick<LoggedBatch, 'restores' | 'decision' | 'corrects'>
): Promise<LoggedBatch> {
  // The time received is the file's, so that a replay never supersedes a later file.
  const { stream, name, file, received, adds, keyId, archive } = parent;
  const hasRows = parent.state === 'done' && !parent.duplicateOf && !restoring;
  const onlyRejected = hasRows ? parent.rejectedFiles : undefined;
  const facts = { id, stream, name, sender, keyId, file, received, adds, archive, onlyRejected };
  return startBatch(runtime, { ...facts, ...restoring, replayOf: parent.id });
}
