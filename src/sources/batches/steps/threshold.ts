import { LakegateError } from '../../../base/errors/error.ts';
import type { BatchSettings } from '../../../operations/config/settings/batches.ts';
import type { Rows } from '../batch.ts';

const USUAL_SHARE = 0.01;
/** A small file may have this many, as long as they are no more than half of it. */
const USUAL_COUNT = 100;
/** A share is known only at the end, so these stop a hopeless file sooner. */
const USUAL_CEILING = 100_000;
const CEILING = 1_000_000;

/** The error that fails a batch with these counts, if any. Before the end, it judges no share. */
export function pastThreshold(
  setting: BatchSettings['maxRejected'],
  { read, rejected }: Rows,
  hasEnded: boolean
): LakegateError | undefined {
  const allowed = allowedOf(setting, hasEnded ? read : Number.MAX_SAFE_INTEGER);
  if (rejected <= allowed) return undefined;
  const rows = hasEnded ? `${read} rows` : `the first ${read} rows`;
  return new LakegateError(
    'rejected_past_threshold',
    `${rejected} of ${rows} were rejected, and the stream's maxRejected allows ${allowed}. Nothing was published; the rejected rows tell why.`
  );
}

function allowedOf(setting: BatchSettings['maxRejected'], read: number): number {
  if (typeof setting === 'number') return setting;
  if (setting === undefined) {
    const usual = Math.max(read * USUAL_SHARE, Math.min(USUAL_COUNT, read / 2));
    return Math.min(Math.floor(usual), USUAL_CEILING);
  }
  // In millionths, so that 29% of 100 is not 28.999….
  const share = Math.round(Number.parseFloat(setting) * 10_000);
  return Math.min(Math.floor((read * share) / 1_000_000), CEILING);
}
