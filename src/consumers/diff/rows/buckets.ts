// Rows that may pair have the same key, so both sides can be cut by its hash into buckets that fit
// in memory and are compared one at a time. Each row is written once and read once.

import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import type { KeyOf } from '../../../pipeline/key.ts';
import { hashOf, lineCount, mixed, viewOf } from '../bytes.ts';
import { type ReadRange, rangeOfSlots, runOf, SLOTS } from '../slots.ts';

export interface Extent {
  readonly size: number;
  readonly rows: number;
}

/** Of both sides together. Common keys make a bucket larger, and may do so by `SKEW` times. */
export const BUCKET: Extent = { size: 12 * 2 ** 20, rows: 160_000 };
const SKEW = 2.5;

export function bucketCount(parts: readonly Extent[], bucket: Extent): number {
  const share = (name: keyof Extent): number =>
    Math.ceil(parts.reduce((sum, part) => sum + part[name], 0) / bucket[name]);
  return Math.min(SLOTS, Math.max(1, share('size'), share('rows')));
}

/** A misspelt key would otherwise show each changed row as one removed and one added. */
export function requireSomeKey(records: Uint8Array, keyOf: KeyOf): void {
  if (records.length === 0) return;
  for (let start = 0; start < records.length; ) {
    const end = records.indexOf(LINE_FEED, start);
    if (keyOf(records.subarray(start, end)) !== undefined) return;
    start = end + 1;
  }
  const message = 'No row has a value for the key, at least at the start. Check its spelling.';
  throw new LakegateError('no_record_key', message);
}

/** A row with no key can meet only its equal, so all of it is hashed. */
export function runByKey(records: Uint8Array, keyOf: KeyOf): Uint8Array {
  const view = viewOf(records);
  return runOf(records, (start, end) => {
    const key = keyOf(records.subarray(start, end));
    if (key === undefined) return (hashOf(view, start, end) >>> 0) % SLOTS;
    let hash = 0;
    for (let at = 0; at < key.length; at++) hash = mixed(hash, key.charCodeAt(at));
    return (mixed(hash, key.length) >>> 0) % SLOTS;
  });
}

/** One bucket's records of each side, in the order of their runs. */
export async function readBucket(
  sides: readonly (readonly ReadRange[])[],
  index: number,
  count: number,
  bucket: Extent
): Promise<Uint8Array[]> {
  const slotAt = (place: number): number => Math.floor((place * SLOTS) / count);
  const left = { size: SKEW * bucket.size, rows: SKEW * bucket.rows };
  const results: Uint8Array[] = [];
  for (const runs of sides) {
    let size = 0;
    const ranges = await pMap(
      runs,
      (read) => rangeOfSlots(read, slotAt(index), slotAt(index + 1)),
      SIX
    );
    const placed = ranges.map((range) => {
      size += range.length;
      return { ...range, at: size - range.length };
    });
    left.size -= size;
    if (left.size < 0) throw skewed();
    const records = Buffer.allocUnsafe(size);
    await pMap(
      runs,
      async (read, run) => {
        const { offset, length, at } = placed[run] as (typeof placed)[number];
        if (length > 0) records.set(await read(offset, length), at);
      },
      SIX
    );
    left.rows -= lineCount(records);
    if (left.rows < 0) throw skewed();
    results.push(records);
  }
  return results;
}

const SIX = { concurrency: 6 };

function skewed(): LakegateError {
  return new LakegateError(
    'diff_too_large',
    'Too many rows share one key, or are the same. Name fields that tell rows apart.'
  );
}
