import { bufferOf } from '../../../canonical/bytes.ts';
import type { KeyOf } from '../../../pipeline/key.ts';
import type { DiffLimits } from '../document/limits.ts';
import { patchOf } from '../document/patch.ts';

export interface Counts {
  added: number;
  removed: number;
  changed: number;
  unchanged: number;
}

export const noCounts = (): Counts => ({ added: 0, removed: 0, changed: 0, unchanged: 0 });

export interface RowChange {
  readonly op: 'added' | 'removed' | 'changed';
  readonly key: string | undefined;
  /** The row, or for `changed` the operations, as JSON on one line. */
  readonly json: Uint8Array;
}

export function jsonOfChange({ op, key, json }: RowChange): Buffer {
  const member = op === 'changed' ? 'changes' : 'row';
  const start = `{"op":"${op}","key":${JSON.stringify(key ?? null)},"${member}":`;
  return Buffer.concat([Buffer.from(start), json, CLOSING]);
}

const CLOSING = Buffer.from('}');

/**
 * Compares canonical records, among which are all that share a key with any of them. Equal rows
 * cancel one for one. Those left with the same key pair up in order, and the rest are added or
 * removed. The counts of what it yields are added to `counts`.
 */
export function* join(
  from: Uint8Array,
  to: Uint8Array,
  keyOf: KeyOf,
  counts: Counts,
  limits: DiffLimits
): Generator<RowChange> {
  const { gone, come, unchanged } = withoutEqual(bufferOf(from), bufferOf(to));
  counts.unchanged += unchanged;

  // Each key's first row that is still unpaired, and for each row the next of its key.
  const firstOfKey = new Map<string | undefined, number>();
  const nextOfKey = new Int32Array(gone.length);
  const keys = gone.map((start) => keyOf(rowAt(from, start)));
  for (let row = gone.length - 1; row >= 0; row--) {
    nextOfKey[row] = firstOfKey.get(keys[row]) ?? NONE;
    firstOfKey.set(keys[row], row);
  }
  firstOfKey.delete(undefined);

  const isPaired = new Uint8Array(gone.length);
  for (const start of come) {
    const after = rowAt(to, start);
    const key = keyOf(after);
    const row = firstOfKey.get(key) ?? NONE;
    if (row === NONE) {
      counts.added++;
      yield { op: 'added', key, json: after };
      continue;
    }
    firstOfKey.set(key as string, nextOfKey[row] as number);
    isPaired[row] = 1;
    const before = rowAt(from, gone[row] as number);
    const effort = EFFORT_A_BYTE * (before.length + after.length);
    counts.changed++;
    yield { op: 'changed', key, json: patchOf(before, after, { ...limits, effort }).bytes };
  }
  for (const [row, start] of gone.entries()) {
    if (isPaired[row]) continue;
    counts.removed++;
    yield { op: 'removed', key: keys[row], json: rowAt(from, start) };
  }
}

const NONE = -1;
/** Keeps the work on any number of rows in proportion to their size. */
const EFFORT_A_BYTE = 30;

function rowAt(records: Uint8Array, start: number): Uint8Array {
  return records.subarray(start, records.indexOf(0x0a, start));
}

/** The starts of the rows that have no equal on the other side. */
function withoutEqual(
  from: Buffer,
  to: Buffer
): { gone: number[]; come: number[]; unchanged: number } {
  const before = from.toString('latin1');
  const surplus = new Map<string, number>();
  eachRow(before, (row) => surplus.set(row, (surplus.get(row) ?? 0) + 1));
  const come: number[] = [];
  let unchanged = 0;
  eachRow(to.toString('latin1'), (row, start) => {
    if (take(surplus, row)) unchanged++;
    else come.push(start);
  });
  const gone: number[] = [];
  eachRow(before, (row, start) => take(surplus, row) && gone.push(start));
  return { gone, come, unchanged };
}

function take(surplus: Map<string, number>, row: string): boolean {
  const count = surplus.get(row);
  if (count === 1) surplus.delete(row);
  else if (count) surplus.set(row, count - 1);
  return count !== undefined;
}

function eachRow(records: string, visit: (row: string, start: number) => void): void {
  for (let start = 0, end = records.indexOf('\n'); end >= 0; end = records.indexOf('\n', start)) {
    visit(records.slice(start, end), start);
    start = end + 1;
  }
}
