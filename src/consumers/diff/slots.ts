// A run is lines grouped by a hash into slots, behind a table of where each slot starts. So two
// range reads fetch any stretch of slots, however large the run is.

import { lineStarts, viewOf } from './bytes.ts';

export const SLOTS = 4096;
const TABLE_BYTES = 4 * (SLOTS + 1);

export type ReadRange = (offset: number, length: number) => Promise<Uint8Array>;

export interface Range {
  readonly offset: number;
  readonly length: number;
}

/** Lines of one slot keep their order. `slotOf` is given a line's range, with its line feed. */
export function runOf(
  lines: Uint8Array,
  slotOf: (start: number, end: number) => number
): Uint8Array {
  const starts = lineStarts(lines);
  const sizes = new Uint32Array(SLOTS);
  const slots = new Uint16Array(starts.length - 1).map((_, line) => {
    const [start, end] = [starts[line] as number, starts[line + 1] as number];
    const slot = slotOf(start, end);
    sizes[slot] = (sizes[slot] as number) + end - start;
    return slot;
  });

  const run = new Uint8Array(TABLE_BYTES + lines.length);
  const table = viewOf(run);
  const next = [TABLE_BYTES];
  for (const size of sizes) next.push((next.at(-1) as number) + size);
  for (const [slot, offset] of next.entries()) table.setUint32(4 * slot, offset, true);
  slots.forEach((slot, line) => {
    const bytes = lines.subarray(starts[line], starts[line + 1]);
    run.set(bytes, next[slot]);
    next[slot] = (next[slot] as number) + bytes.length;
  });
  return run;
}

export function linesOfRun(run: Uint8Array): Uint8Array {
  return run.subarray(TABLE_BYTES);
}

/** Where the slots from `first` up to `end` lie. */
export async function rangeOfSlots(read: ReadRange, first: number, end: number): Promise<Range> {
  const table = viewOf(await read(4 * first, 4 * (end - first + 1)));
  const offset = table.getUint32(0, true);
  return { offset, length: table.getUint32(table.byteLength - 4, true) - offset };
}
