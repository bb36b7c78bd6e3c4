// A worksheet is read as tab-separated text with a line for each row, so that it shares all that
// finds a table in CSV. What such text cannot hold is spelled with form feeds and other white space,
// which the rules for titles, totals and footers pass over.

import type { Problem } from '../problem.ts';
import type { Notation } from '../settings.ts';
import { type ColumnType, type ConvertCell, cellConverter } from './convert.ts';
import { isWhole } from './number.ts';

/** Ends a cell that is a number, `TRUE`, `FALSE` or an error, and not text that looks like one. */
export const TYPED = '\f';

/** Stand where Excel would have to calculate, or would show `#####`. */
export const NO_RESULT = '#FORMULA';
export const NO_DATE = '#DATE';

const SPECIAL = /[\n\r\t\f]/;
const ESCAPES: Readonly<Record<string, string>> = {
  '\n': '\f\v',
  '\r': '\f\u00a0',
  '\t': '\f\u2003',
  '\f': '\f\u2002',
};
const ESCAPE = /\f[\v\u00a0\u2003\u2002]?/g;
const ESCAPED = new Map(Object.entries(ESCAPES).map(([sign, spelled]) => [spelled, sign]));
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]\d+)?$/;

const failed = (reason: string): Problem => ({ code: 'xlsx_error_cell', reason });
const ERROR = failed('holds an error, such as #N/A or #DIV/0!');
const ERRORS = new Map([
  [NO_RESULT, failed('is a formula with no saved result. Open the workbook in Excel and save it')],
  [NO_DATE, failed('is formatted as a date, but is no day from 1900 to 9999')],
]);

export const textCell = (text: string): string =>
  SPECIAL.test(text) ? text.replace(/[\n\r\t\f]/g, (sign) => ESCAPES[sign] as string) : text;

export const isTyped = (cell: string): boolean => cell.endsWith(TYPED);

const textOf = (cell: string): string =>
  cell.includes('\f') ? cell.replace(ESCAPE, (spelled) => ESCAPED.get(spelled) ?? '') : cell;

/** A row for people to read. It stays on one line. */
export const shownRow = (row: string): string =>
  row.replace(ESCAPE, (spelled) => JSON.stringify(textOf(spelled)).slice(1, -1));

/** A number or a boolean keeps its type where its column allows. Text is read as it is in CSV. */
export function sheetCellConverter(
  type: ColumnType,
  notation: Notation,
  trim?: boolean
): ConvertCell {
  const { types, isUntyped, empty } = type;
  const readText = cellConverter(
    isUntyped && empty === 'text' ? { types, empty: 'null' } : type,
    notation
  );
  const readValue = cellConverter(type, { ...notation, decimal: '.' });
  const takesNumber = isUntyped || types.includes('number');
  const takesBoolean = isUntyped || types.includes('boolean');
  return (cell, evidence) => {
    if (!isTyped(cell)) return readText(trim ? textOf(cell).trim() : textOf(cell), evidence);
    const value = cell.slice(0, -1);
    if (notation.nullValues?.includes(value)) return readValue(value);
    if (NUMBER.test(value)) {
      const fits = takesNumber || (types.includes('integer') && isWhole(value));
      return fits ? value : readValue(value);
    }
    if (value !== 'TRUE' && value !== 'FALSE') return ERRORS.get(value) ?? ERROR;
    return takesBoolean ? value.toLowerCase() : readValue(value);
  };
}
