// A snapshot replaces the one before it by its name. A pull's first follows a run that only added
// rows, under other names, so the batches that hold that run's records are withdrawn.

import { type Decision, isLive } from '../../batches/batch.ts';
import { withdraw } from '../../batches/corrections/withdraw.ts';
import type { Delivery } from '../../batches/intake.ts';
import { lastAttemptOf, readBatch } from '../../batches/log.ts';
import { listRuns } from '../history.ts';
import { joined, readSegment } from '../landed/digests.ts';
import type { PullState } from '../record.ts';
import { note, type RunStep, type Step, senderOf } from './step.ts';

const WITHDRAWALS_A_STEP = 50;

/** Decides beforehand, or the batch would be held for the rows that it shares with those. */
export async function decisionOn(step: Step, delivery: Delivery): Promise<Decision | undefined> {
  const { runtime, run, state } = step;
  run.outdated ??= await batchesOfLastRun(step, state);
  const last = await readBatch(runtime.lake, run.outdated.at(-1) ?? '');
  if (last === undefined || last.name === delivery.name) return undefined;
  return { action: 'replace', by: delivery.sender, time: run.started };
}

/** True once all are on their way out. */
export async function replaceAdded(step: RunStep, state: PullState): Promise<boolean> {
  const { runtime, run } = step;
  if (!isLive(await readBatch(runtime.lake, run.batches[0] ?? ''))) return true;
  run.outdated ??= await batchesOfLastRun(step, state);
  for (const id of run.outdated.splice(0, WITHDRAWALS_A_STEP)) {
    const batch = await lastAttemptOf(runtime.lake, id);
    if (batch === undefined || !isLive(batch) || batch.duplicateOf) continue;
    await withdraw(runtime, batch, { sender: senderOf(run) });
    note(
      run,
      'The last run had added its rows, which are withdrawn. Those of earlier runs stay until you withdraw their batches.'
    );
  }
  if (run.outdated.length > 0) return false;
  run.landed = null;
  return true;
}

async function batchesOfLastRun(step: RunStep, { landed }: PullState): Promise<string[]> {
  const { runtime, run } = step;
  if (landed?.stream === run.stream) {
    const ids = new Set<string>();
    for (const stored of landed.recent) {
      for (const id of joined([await readSegment(step, stored)]).batches) ids.add(id);
    }
    return [...ids];
  }
  let cursor: string | undefined;
  do {
    const page = await listRuns(runtime.lake, run.pull, 'runs', { cursor, limit: 5 });
    const last = page.items.find(({ state, batches }) => state === 'done' && batches.length > 0);
    if (last) return last.stream === run.stream ? last.batches : [];
    cursor = page.cursor;
  } while (cursor !== undefined);
  return [];
}
