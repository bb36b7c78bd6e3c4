import { LakegateError } from '../../../base/errors/error.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { type Decision, isHeld } from '../batch.ts';
import { changeBatch, heldMark, markOpen } from '../log.ts';
import type { LoggedBatch } from '../record.ts';
import type { Change } from '../steps/work.ts';
import { failed } from '../steps/work.ts';

export type Choice = Omit<Decision, 'time'> & {
  /** With `replace`, the batch whose rows go. */
  readonly corrects?: string | undefined;
};

/**
 * Ends a hold. Unless it is discarded, the file is read again, since the settings may have been
 * mended and Azure keeps staged parts for only a week. The same choice may be made twice.
 */
export async function decide(
  runtime: Runtime,
  given: LoggedBatch,
  { corrects, ...choice }: Choice
): Promise<LoggedBatch> {
  const decision = { ...choice, time: runtime.now().toISOString() };
  const message = `The file was held, and ${choice.by} discarded it. Nothing was published.`;
  const change: Change =
    choice.action === 'discard'
      ? failed(runtime, new LakegateError('batch_discarded', message))
      : { state: 'received', corrects, work: undefined };
  // First, so that recovery finds the batch wherever this call breaks off.
  if (isHeld(given)) await markOpen(runtime.lake, given.id, decision);
  const batch = (await changeBatch(runtime, given.id, (now) =>
    now && isHeld(now)
      ? { ...now, ...change, decision, held: undefined, isClosed: false, step: (now.step ?? 0) + 1 }
      : undefined
  )) as LoggedBatch;
  const made = batch.decision;
  if (made?.action !== choice.action || (corrects && batch.corrects !== corrects)) {
    const earlier = made ? `: ${made.by} chose to ${made.action}` : '';
    throw new LakegateError('batch_not_held', `Batch ${batch.id} is not held${earlier}.`);
  }
  await runtime.startJob('batch', batch.id);
  await runtime.lake.remove(heldMark(batch));
  return batch;
}
