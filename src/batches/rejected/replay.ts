import { LakegateError } from '../../errors/error.ts';
import type { Runtime } from '../../ingest/runtime.ts';
import { hasEnded, NO_ROWS, newBatchId } from '../batch.ts';
import { addToIndex, changeBatch, type LoggedBatch, markOpen, readBatch } from '../log.ts';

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
      // A child that is named and not logged is one whose caller broke off.
      const id = child || !next ? newBatchId(runtime.now()) : next;
      parent = (await changeBatch(runtime, parent.id, (now) =>
        now && now.replayedBy === next ? { ...now, replayedBy: id } : undefined
      )) as LoggedBatch;
      if (parent.replayedBy === id) return startChild(runtime, parent, id, sender);
    }
  }
}

function refuseUnlessReplayable(batch: LoggedBatch): void {
  const reasons = [
    [!hasEnded(batch), 'has not ended yet'],
    [!batch.file, 'never got its file'],
    [!!batch.supersededBy, `is superseded by ${batch.supersededBy}`],
    [batch.state === 'done' && batch.rows.rejected === 0, 'has no rejected row'],
  ] as const;
  const reason = reasons.find(([holds]) => holds)?.[1];
  if (reason) throw new LakegateError('nothing_to_replay', `Batch ${batch.id} ${reason}.`);
}

export async function startChild(
  runtime: Runtime,
  parent: LoggedBatch,
  id: string,
  sender: string
): Promise<LoggedBatch> {
  // The time received is the file's, so that a replay never supersedes a later file.
  const { stream, name, file, received, adds } = parent;
  const onlyRejected =
    parent.state === 'done' && !parent.duplicateOf ? parent.rejectedFiles : undefined;
  const created = runtime.now().toISOString();
  const facts = { id, stream, name, sender, file, received, created, onlyRejected, adds };
  await markOpen(runtime.lake, id);
  const child = (await changeBatch(runtime, id, (logged) =>
    logged
      ? undefined
      : { ...facts, replayOf: parent.id, state: 'received', rows: NO_ROWS, outputs: [] }
  )) as LoggedBatch;
  await addToIndex(runtime.lake, child);
  await runtime.startJob('batch', id);
  return child;
}
