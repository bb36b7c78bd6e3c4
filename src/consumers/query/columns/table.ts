import { eachChild, endOfValue, holds, kindAt, spelled } from '../../../canonical/walk.ts';
import type { LandedRecord } from '../../records/read.ts';
import { CELLS, type Cell } from './cells.ts';
import { type Column, holdsHeaders, OWN_COLUMNS, type OwnName } from './column.ts';

/** There is no memory to hold the values of a larger record twice. */
const LARGE_RECORD_BYTES = 6 * 2 ** 20;
const MAX_CELL_BYTES_OF_LARGE_RECORD = 4096;

/** Only the rows that have a value: under a wide contract, most may have none. */
interface Filled {
  readonly rows: number[];
  readonly cells: Cell[];
}

/** Gives a column's cell in every row. */
export type ColumnCells = () => (Cell | null)[];

/** Lakegate's own columns, then the contract's. */
export function tableOf(
  records: readonly LandedRecord[],
  columns: readonly Column[]
): ColumnCells[] {
  const table = columns.map((): Filled => ({ rows: [], cells: [] }));
  const unfit = columns.every(holdsHeaders) ? [] : fill(table, records, columns);
  const own: Record<OwnName, (record: LandedRecord, row: number) => Cell | null> = {
    _id: ({ id }) => id,
    _path: ({ path }) => path,
    _ordinal: ({ ordinal }) => BigInt(ordinal),
    _digest: ({ digest }) => digest,
    _received: ({ received }) => BigInt(Date.parse(received)) * 1000n,
    _contract: ({ contract }) => contract ?? null,
    _record: ({ json }) => json,
    _unfit: (_, row) => (unfit[row] ? JSON.stringify(unfit[row]) : null),
  };
  return [
    ...OWN_COLUMNS.map((column) => () => records.map(own[column.name])),
    ...columns.map((column, index) =>
      holdsHeaders(column)
        ? () => records.map(({ headers }) => (headers ? JSON.stringify(headers) : null))
        : () => withNulls(table[index] as Filled, records.length)
    ),
  ];
}

function withNulls({ rows, cells }: Filled, length: number): (Cell | null)[] {
  const all = new Array<Cell | null>(length).fill(null);
  for (let at = 0; at < rows.length; at++) all[rows[at] as number] = cells[at] as Cell;
  return all;
}

/** Returns, by row, the names of the columns whose value did not fit. */
function fill(
  table: readonly Filled[],
  records: readonly LandedRecord[],
  columns: readonly Column[]
): string[][] {
  const byKey = new Map<number, { key: Uint8Array; index: number }[]>();
  columns.forEach(({ property }, index) => {
    if (property === undefined) return;
    const key = spelled(property);
    const hash = hashOf(key, 0, key.length);
    byKey.set(hash, [...(byKey.get(hash) ?? []), { key, index }]);
  });

  const unfit: string[][] = [];
  records.forEach(({ json }, row) => {
    if (kindAt(json) !== 'object') return;
    const limit = json.length > LARGE_RECORD_BYTES ? MAX_CELL_BYTES_OF_LARGE_RECORD : Infinity;
    eachChild(json, 0, (start, keyEnd, valueStart) => {
      const end = endOfValue(json, valueStart);
      if (kindAt(json, valueStart) === 'null') return end;
      for (const { key, index } of byKey.get(hashOf(json, start, keyEnd)) ?? []) {
        if (!holds(json, start, keyEnd, key)) continue;
        const { name, type } = columns[index] as Column;
        const value = json.subarray(valueStart, end);
        const cell = value.length > limit ? undefined : CELLS[type](value);
        if (cell === undefined) unfit[row] = [...(unfit[row] ?? []), name];
        else {
          const { rows, cells } = table[index] as Filled;
          rows.push(row);
          cells.push(cell);
        }
      }
      return end;
    });
  });
  return unfit;
}

/** Finds a key's columns without making a string of it. */
function hashOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = (hash * 31 + (bytes[at] as number)) & 0xffffff;
  return hash;
}
