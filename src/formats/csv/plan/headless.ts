// Files that have no header. Taken for one, their first record would be lost, and name the others.

import { isDate, isFigure } from '../cells/looks.ts';
import type { CsvSettings } from '../settings.ts';
import { holdsNames, NO_HEADER_REMEDY, notAHeader } from './header.ts';
import type { Layout } from './layout.ts';
import { KnownNames } from './names.ts';
import type { SampleRow } from './sample.ts';
import { DETAIL_TYPE, HEADER_TYPE, type Shape, TRAILER_TYPE } from './shape.ts';

const NEVER_A_NAME =
  /^\s*(?:[^\s@]+@[^\s@.]+\.[^\s@]+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\s*$/i;
const YEAR = /^\s*(?:19|20)\d\d\s*$/;
const USUAL_NAME =
  /^\s*(?:(?:\w+[ _])?(?:id|name|code|type)|key|value|date|file|path|title|status|description|email|url)\s*$/i;

/** What to ask where the row that was found as the header may be a record. */
export function headlessDoubt(
  { header, rows }: Layout,
  { kinds }: Shape,
  { headerLine, columns }: CsvSettings,
  known: KnownNames
): string | undefined {
  if (header === undefined) return headerRecordDoubt(rows[0], rows[1]);
  if (headerLine !== undefined) return undefined;
  const { cells, line } = header;
  const typed = headerRecordDoubt(header, rows[0]);
  if (typed) return typed;
  // An extract may number its record types, as in `1,20260314,ACME`.
  if (/^\d\d?$/.test(cells[0] ?? '') && cells.some(isDate)) return notAHeader(header);
  // A word above numbers or dates is a name.
  if (cells.some((cell, at) => kinds[at] !== 'text' && kinds[at] && /^\D+$/.test(cell)))
    return undefined;
  const expected = columns ? new KnownNames(columns) : known;
  if (expected.countIn(cells) > 0 || known.countIn(cells) > 0) return undefined;
  if (looksLikeData(header, rows)) return notAHeader(header);
  if (expected.size === 0 || kinds.some((kind) => kind !== 'text')) return undefined;
  const namer = columns ? 'csv.columns' : 'the contract, the mapping or the key';
  return `Line ${line} has none of the names in ${namer}, so it may be data. ${NO_HEADER_REMEDY}`;
}

function looksLikeData(header: SampleRow, rows: readonly SampleRow[]): boolean {
  const { cells } = header;
  if (cells.some((cell) => NEVER_A_NAME.test(cell))) return true;
  if (rows.length === 0 && !holdsNames(header)) return true;
  if (isNumbered(cells) || cells.some((cell) => USUAL_NAME.test(cell))) return false;
  return cells.some((cell, column) => isOneOf(cell, column, rows));
}

/** Whether two neighbours are counted, as `col1,col2` are. */
function isNumbered(cells: readonly string[]): boolean {
  return cells.some((cell, at) => /^\D+1$/.test(cell) && cells[at + 1] === `${cell.slice(0, -1)}2`);
}

/** `H,20260314,ACME` above rows of another type describes the file, and names no column. */
function headerRecordDoubt(first?: SampleRow, second?: SampleRow): string | undefined {
  if (!first || !HEADER_TYPE.test(first.cells[0] ?? '') || !first.cells.some(isFigure))
    return undefined;
  const type = second?.cells[0] ?? '';
  const isFramed = DETAIL_TYPE.test(type) || TRAILER_TYPE.test(type);
  if (!isFramed && first.cells[0]?.trim() === 'H') return undefined;
  return (
    `Line ${first.line} looks like the header record of an extract. Skip it with ` +
    'csv.ignorePrefixes, set csv.headerLine to 0, and give the names in csv.columns'
  );
}

/** Whether a cell is of a kind with those below it: the same word, or a code of the same pattern. */
function isOneOf(cell: string, column: number, rows: readonly SampleRow[]): boolean {
  const below = rows.map(({ cells }) => cells[column] ?? '').filter((other) => other !== '');
  if (below.length === 0) return false;
  if (YEAR.test(cell)) return below.every((other) => YEAR.test(other));
  if (isDate(cell)) return below.every(isDate);
  if (isFigure(cell)) return false;
  if (!/\d/.test(cell)) return below.length > 1 && below.every((other) => other === cell);
  const pattern = patternOf(cell);
  return below.filter((other) => patternOf(other) === pattern).length * 2 > below.length;
}

/** `AB-12` gives `AA-9`. Long codes mix capitals and digits freely, so only their length counts. */
function patternOf(cell: string): string {
  if (/^(?=.*\d)[A-Z\d]{6,}$/.test(cell)) return `${cell.length}`;
  return cell.replace(/[A-Z]/g, 'A').replace(/[a-z]/g, 'a').replace(/\d+/g, '9');
}
