import { claim, withScratch } from '../../../base/memory.ts';
import { type Comparison, compare, isRecords, type Side, type Style } from './compare.ts';
import { diffWorkingBytes, WORKER_DIFF_LIMITS } from './limits.ts';

export { recordSide } from './record.ts';
export { pastedSide, storedSide } from './sides.ts';

type Load = (name: 'from' | 'to') => Promise<Side>;

/** Loads and compares two sides in a Worker. */
export async function compareWithin(load: Load, style: Style): Promise<Comparison> {
  const from = await withScratch(() => load('from'), sizeOf);
  const to = await withScratch(() => load('to'), sizeOf);
  const size = sizeOf(from) + sizeOf(to);
  const indenting = isRecords(from) === isRecords(to) ? 0 : 2 * WORKER_DIFF_LIMITS.bytes;
  await claim(diffWorkingBytes(size) - size + Math.min(indenting, 20 * size));
  return compare(from, to, style, WORKER_DIFF_LIMITS);
}

/** YAML is held as JSON too, and records as an array too. */
function sizeOf({ extension, stored, value }: Side): number {
  return value.length + (extension === 'json' ? 0 : stored.length);
}
