import { LakegateError } from '../../../base/errors/error.ts';
import type { ControlField, ControlLine } from '../settings.ts';

/** The label is a word of its own, so that `T` is not `Tom`. A line without delimiters may run on. */
export function isControlLine({ label }: ControlLine, cells: readonly string[]): boolean {
  const first = cells[0]?.trimStart() ?? '';
  if (!first.startsWith(label)) return false;
  const rest = first.slice(label.length);
  return cells.length > 1 ? /^\s*$|^[\s:]/.test(rest) : !/^\p{Ll}/u.test(rest);
}

/** Throws unless the trailer on this line states the number of rows that were read. */
export function checkCount(
  { count, countsExtra = 0 }: ControlLine,
  { cells, text, line }: { cells: readonly string[]; text: string; line: number },
  rows: number
): void {
  if (count === undefined) return;
  const digits = /^\D*?(\d{1,3}(?:[,.' ]\d{3})+|\d+)(?:\s+\D*)?$/.exec(fieldOf(count, cells, text));
  if (digits?.[1] === undefined) {
    throw mismatch(`The trailer on line ${line} has no count where csv.trailer.count says`, line);
  }
  const stated = Number(digits[1].replace(/\D/g, ''));
  if (stated === rows + countsExtra) return;
  // A field that is set wrongly may hold anything, such as an account's number.
  const difference = stated - rows - countsExtra;
  const counted = Math.abs(difference) <= Math.max(rows, 1000) ? `${stated}` : 'far more';
  const extra = countsExtra > 0 ? ` and ${countsExtra} more by csv.trailer.countsExtra` : '';
  throw mismatch(
    `The trailer on line ${line} counts ${counted} rows, but the file has ${rows}${extra}. ` +
      'Ask for the file again or, if the count includes header and trailer lines, set csv.trailer.countsExtra',
    line
  );
}

function fieldOf(field: ControlField, cells: readonly string[], text: string): string {
  if (typeof field === 'number') return cells[field - 1]?.trim() ?? '';
  return text.slice(field.start - 1, field.start - 1 + field.length).trim();
}

export const missingTrailer = (line: number): LakegateError =>
  mismatch(
    'The file ends without the trailer that csv.trailer names, so it may be cut short. A line that csv.ignorePrefixes skips is no trailer',
    line
  );

export const rowAfterTrailer = (line: number): LakegateError =>
  mismatch(`Line ${line} comes after the trailer. Check the file, and csv.trailer.label`, line);

const mismatch = (message: string, line: number): LakegateError =>
  new LakegateError('csv_trailer_mismatch', message, { line });
