import { cellConverter } from '../../formats/csv/cells/convert.ts';
import { namesCode } from './names.ts';
import { evidenceIn, type Table } from './table.ts';

/** Digits with marks, or `1.2E-5`. Not `12E345` or `555 0100`, which may be codes. */
const PLAIN_NUMBER = /^-?\d(?:[\d.,]*\d)?(?:(?<=[.,]\d+)e\d{1,3}|e[-+]\d{1,3})?$/i;
/** A padded code, or a dotted one such as an address. */
const CODE = /^-?0\d|^\d+(?:\.\d+){2,}$/;

/** Reads a cell: the JSON of its number, `null` for a gap, or `undefined` if it must stay text. */
export type ReadCell = (column: string, cell: string) => string | undefined;

/** A cell is a number where the CSV reader would take it for one, and nothing would be lost. */
export function numberReader(records: Uint8Array, { notation, fixed }: Table): ReadCell {
  const convert = cellConverter({ types: ['number'], empty: 'null' }, notation);
  const readers = new Map<string, (cell: string) => string | undefined>();
  const readerOf = (column: string): ((cell: string) => string | undefined) => {
    if (fixed.has(column) || namesCode(column)) return () => undefined;
    const evidence = evidenceIn(records, column);
    return (cell) => {
      const json = convert(cell, evidence);
      const isPlain = PLAIN_NUMBER.test(cell.trim()) && !CODE.test(cell.trim());
      return typeof json === 'string' && (isPlain || json === 'null') ? json : undefined;
    };
  };
  return (column, cell) => {
    if (!readers.has(column)) readers.set(column, readerOf(column));
    return readers.get(column)?.(cell);
  };
}
