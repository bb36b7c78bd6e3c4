import { claim } from '../../base/memory.ts';
import { DAY_MS } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import { parseRecord } from '../../lake/stored-format.ts';
import type { Tallies } from './tally.ts';

export const HOURS = 'system/metrics/hours/';
export const MINUTES_KEPT_DAYS = 31;

export const minutesKeptSince = (now: number): number => now - MINUTES_KEPT_DAYS * DAY_MS;

/** The text, what `JSON.parse` makes of it, and the text that is written back. */
const HEAP_PER_BYTE = 8;

/** Flushes are added here, and nowhere else. */
export interface HourFile {
  readonly format: 1;
  /** How many flushes it holds. */
  revision: number;
  /** The sequence numbers that each isolate has in here, as ranges. */
  readonly counted: Record<string, [first: number, last: number][]>;
  /** By the minute of the hour. */
  readonly periods: Record<number, Tallies>;
}

/** A copy of each hour's totals. Copying again does no harm. */
export interface DayFile {
  readonly format: 1;
  /** The revision that each hour was copied from. */
  readonly revisions: Record<number, number>;
  /** By the hour of the day, in UTC. */
  readonly periods: Record<number, Tallies>;
}

export function hourPath(time: number): string {
  return `${HOURS}${new Date(time).toISOString().slice(0, 13)}.json`;
}

export function dayPath(time: number): string {
  return `system/metrics/days/${new Date(time).toISOString().slice(0, 10)}.json`;
}

export async function readFile<File>(
  lake: Lake,
  path: string
): Promise<{ value: File; etag: string } | undefined> {
  const blob = await lake.read(path);
  if (blob === undefined) return undefined;
  await claim(blob.size * HEAP_PER_BYTE);
  return { value: parseRecord<File>(path, new TextDecoder().decode(blob.bytes)), etag: blob.etag };
}
