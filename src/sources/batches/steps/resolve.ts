import { isAtRest } from '../batch.ts';
import { outcomeOfFile, outcomeOfReplay, outcomeOfWithdrawal } from '../corrections/outcome.ts';
import { acquireLock, holdsLock } from '../ledger.ts';
import { readBatch } from '../log.ts';
import type { Resolving } from '../record.ts';
import { type Change, hasLapsed, type Step } from './work.ts';

/** Decides the outcome, once the batch has its stream's lock. Undefined until then. */
export async function resolve(step: Step, work: Resolving): Promise<Change | undefined> {
  const { runtime, batch } = step;
  const corrected = batch.corrects && (await readBatch(runtime.lake, batch.corrects));
  // A held batch that is decided on needs the lock, so whoever has it must not wait for that batch.
  if (corrected && !isAtRest(corrected) && !(await holdsLock(runtime.lake, batch)))
    return undefined;
  const recent = await acquireLock(runtime.lake, batch);
  if (recent === undefined) return undefined;
  if (batch.withdraws) {
    const outcome = await outcomeOfWithdrawal(runtime, batch);
    return { work: { phase: 'publish', outcome, parts: [], committed: 0 } };
  }
  const outcome = await (batch.onlyRejected
    ? outcomeOfReplay(runtime, batch)
    : outcomeOfFile(runtime, batch, recent));
  // The file that made this one a duplicate may have been superseded meanwhile.
  const isUnread = work.parts === undefined && ('reason' in outcome || !outcome.duplicateOf);
  if (isUnread || hasLapsed(work, runtime.now())) return { work: undefined };
  // What was taken for a header may be someone's data, so the sample goes.
  if ('reason' in outcome) {
    return { state: 'held', held: outcome, progress: undefined, sample: undefined };
  }
  return { work: { phase: 'publish', outcome, parts: work.parts ?? [], committed: 0 } };
}
