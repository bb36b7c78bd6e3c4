// Journal positions as single numbers, which is what a Delta `txn` action holds, and sets of them.

import type { Position } from '../../stream/commits.ts';

/** Above the most events that a segment has. */
const SEGMENT = 1024;

export const offsetOf = ({ segment, index }: Position): number => segment * SEGMENT + index;

export const positionAt = (offset: number): Position => ({
  segment: Math.floor(offset / SEGMENT),
  index: offset % SEGMENT,
});

export const startOf = (segment: number): number => segment * SEGMENT;

/** The events from one offset up to another, which is not among them. */
export type Range = readonly [from: number, to: number];

/** In order, with those joined that touch. */
export function joined(ranges: readonly Range[]): Range[] {
  const result: Range[] = [];
  for (const [from, to] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && from <= last[1]) result[result.length - 1] = [last[0], Math.max(last[1], to)];
    else if (from < to) result.push([from, to]);
  }
  return result;
}

/** What is left of them from an offset on. */
export function rangesFrom(ranges: readonly Range[], offset: number): Range[] {
  return ranges.filter(([, to]) => to > offset).map(([from, to]) => [Math.max(from, offset), to]);
}
