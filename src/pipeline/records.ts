import { LINE_FEED } from '../canonical/ascii.ts';

/** Canonical records, less those at the given ascending indexes. */
export function withoutRecords(records: Uint8Array, indexes: readonly number[]): Uint8Array {
  if (indexes.length === 0) return records;
  const kept: Uint8Array[] = [];
  let keptFrom = 0;
  let start = 0;
  let index = 0;
  for (const dropped of indexes) {
    for (; index < dropped; index++) start = records.indexOf(LINE_FEED, start) + 1;
    kept.push(records.subarray(keptFrom, start));
    keptFrom = records.indexOf(LINE_FEED, start) + 1;
  }
  return Buffer.concat([...kept, records.subarray(keptFrom)]);
}
