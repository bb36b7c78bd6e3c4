// How alike the rows of two files are, by their samples.

import { type Sample, SMALLEST_HASHES } from './sample.ts';

/** In fewer rows, any column may agree by chance. */
const TELLING_ROWS = 3;

/** The share of the shorter list that the other has too. */
function overlap<Hash>(a: readonly Hash[], b: readonly Hash[]): number {
  const [ofA, ofB] = [new Set(a), new Set(b)];
  const shared = [...ofA].filter((hash) => ofB.has(hash)).length;
  return shared / Math.max(1, Math.min(ofA.size, ofB.size));
}

/** About what share of the smaller file's rows the other has too, from 0 to 1. */
export function sharedRows(a: Sample | undefined, b: Sample | undefined): number {
  if (!a || !b) return 0;
  const ofFirst = overlap(a.records, b.records);
  if (!a.smallest || !b.smallest) return ofFirst;
  // Each sample is complete only up to its last hash.
  const limitOf = (hashes: readonly number[]): number => hashes[SMALLEST_HASHES - 1] ?? Infinity;
  const limit = Math.min(limitOf(a.smallest), limitOf(b.smallest));
  const isKnown = (hash: number): boolean => hash <= limit;
  const [ofA, ofB] = [a.smallest.filter(isKnown), b.smallest.filter(isKnown)];
  // A file that is far smaller than the other has few hashes below the limit, or none.
  const isTelling = Math.min(ofA.length, ofB.length) >= a.records.length / 2;
  return isTelling ? overlap(ofA, ofB) : Math.max(ofFirst, overlap(ofA, ofB));
}

/** A fix to a whole column leaves no row as it was, but keeps the ids. */
export function haveSameIds(a: Sample | undefined, b: Sample | undefined): boolean {
  const common = (a?.distinct ?? []).flatMap(({ name, isNamedAsId, values }) => {
    const other = b?.distinct?.find((column) => column.name === name)?.values;
    if (other === undefined) return [];
    const rows = Math.min(values.length, other.length);
    return { isNamedAsId, rows, agrees: overlap(values, other) >= 0.5 };
  });
  const ids = common.filter(({ isNamedAsId }) => isNamedAsId);
  if (ids.length > 0) return ids.every(({ agrees }) => agrees);
  return common.some(({ rows, agrees }) => agrees && rows >= TELLING_ROWS);
}

/** Undefined unless both are CSV files. */
export function shareAColumn(a: Sample | undefined, b: Sample | undefined): boolean | undefined {
  return a?.header && b?.header && overlap(a.header, b.header) > 0;
}
