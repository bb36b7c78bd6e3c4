import type { Claim } from '../../../base/memory.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { LandedRecord } from '../../records/read.ts';

/** What a step works with. */
export interface Step {
  readonly runtime: Runtime;
  readonly stream: Stream;
  readonly held: Claim;
}

/** The weight of the records that one step reads, and so of one file. */
export const STEP_BYTES = 12 * 2 ** 20;

/** What a record's objects take beside its JSON. This bounds the rows of a step too. */
const ROW_BYTES = 256;

export function weightOf(records: readonly LandedRecord[]): number {
  return records.reduce((sum, { json }) => sum + json.length + ROW_BYTES, 0);
}

/** Records, their cells, pages and the file. */
export function writingBytes(weight: number): number {
  return 4 * weight + Math.min(16 * weight, 16 * 2 ** 20);
}
