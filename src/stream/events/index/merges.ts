// Which runs to merge, and one step of a merge.

import { type Entries, entriesOf, MAX_OFFSET, pageKey, type Run, writePages } from './rows.ts';
import type { Blobs } from './storage.ts';

const MIN_RUNS = 6;
/** A merge gives a run at least so many times its largest input, so an id is rewritten few times. */
const MIN_GROWTH = 4;

/** Lookups use its inputs until it is done. */
export interface Merge {
  readonly output: Run;
  /** The first page that is not written yet. */
  page: number;
}

export function isInput(run: Run, { output }: Merge): boolean {
  return run.last > output.base && run.last <= output.last;
}

/**
 * Neighbors that are due to be merged. A run expires whole, so runs merge only within a period:
 * by size while it is the current one, and all into one after that.
 */
export function dueForMerge(
  runs: readonly Run[],
  merges: readonly Merge[],
  periodOf: (time: number) => number,
  now: number
): Run[] | undefined {
  for (const [start, first] of runs.entries()) {
    const period = periodOf(first.time);
    const group: Run[] = [];
    let total = 0;
    let largest = 0;
    for (const run of runs.slice(start)) {
      if (periodOf(run.time) !== period || run.last - first.base > MAX_OFFSET) break;
      if (merges.some((merge) => isInput(run, merge))) break;
      group.push(run);
      total += run.count;
      largest = Math.max(largest, run.count);
    }
    const isDue =
      period < periodOf(now)
        ? group.length > 1
        : group.length >= MIN_RUNS && total >= MIN_GROWTH * largest;
    if (isDue) return group;
  }
  return undefined;
}

export function writeNextPages(
  blobs: Blobs,
  merge: Merge,
  inputs: readonly Run[],
  pages: number
): void {
  const { output, page: from } = merge;
  const to = Math.min(from + pages, output.pages);
  const sources: Entries[] = [];
  for (const input of inputs) {
    const first = pageKey(input, Math.floor((from * input.pages) / output.pages));
    const end = pageKey(input, Math.ceil((to * input.pages) / output.pages));
    for (const [, row] of blobs.range(first, end)) {
      sources.push({ base: input.base, entries: entriesOf(row) });
    }
  }
  writePages(blobs, output, from, to, sources);
  merge.page = to;
}
