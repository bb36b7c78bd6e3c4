// A line above or below a file's rows that states how many they are, or what a column adds up to.

import Big from 'big.js';
import { LakegateError } from '../../base/errors/error.ts';
import type { Evidence } from './cells/evidence.ts';
import { readNumber } from './cells/number.ts';
import { isTyped } from './cells/sheet.ts';
import type { ControlField, ControlLine, Notation } from './settings.ts';

/** Past this, an amount's exponent could make a sum of any length. */
const AMOUNT = /^-?\d{1,40}(\.\d{1,40})?(e[-+]?\d{1,2})?$/;

export type ControlSetting = 'trailer' | 'controlHeader';

/** What a control line says. A batch stores it. */
export interface Stated {
  readonly line: number;
  readonly count?: number | undefined;
  /** As it was written, since only the rows may show which mark is the decimal one. */
  readonly sum?: string | undefined;
}

/** What the rows come to. A sum is exact, in decimal digits. */
export interface Totals {
  readonly rows: number;
  readonly sum?: string | undefined;
}

/** How the column that is added up spells its numbers. */
export interface Spelling {
  readonly decimal: Notation['decimal'];
  readonly evidence: Evidence;
}

const TITLES = { trailer: 'trailer', controlHeader: 'control header' };

/** The label is a word of its own, so that `T` is not `Tom`. A line without delimiters may run on. */
export function isControlLine({ label }: ControlLine, cells: readonly string[]): boolean {
  const first = cells[0]?.trimStart() ?? '';
  if (!first.startsWith(label)) return false;
  const rest = first.slice(label.length);
  return cells.length > 1 ? /^\s*$|^[\s:]/.test(rest) : !/^\p{Ll}/u.test(rest);
}

export function statedBy(
  name: ControlSetting,
  { count, sum }: ControlLine,
  { cells, text, line }: { cells: readonly string[]; text: string; line: number }
): Stated {
  const stated = { line, sum: sum && fieldOf(sum.at, cells, text) };
  if (count === undefined) return stated;
  const digits = /^\D*?(\d{1,3}(?:[,.' ]\d{3})+|\d+)(?:\s+\D*)?$/.exec(
    fieldOf(count, cells, text).trim()
  );
  if (digits?.[1] === undefined) {
    const message = `The ${TITLES[name]} on line ${line} has no count where csv.${name}.count says`;
    throw mismatch(message, line);
  }
  return { ...stated, count: Number(digits[1].replace(/\D/g, '')) };
}

/** A cell that is no number adds nothing, as a database's SUM passes over it. */
export function withAmount(sum = '0', cell: string, spelling: Spelling, line: number): string {
  const amount = amountOf(cell, spelling, line);
  return amount ? amount.plus(sum).toFixed() : sum;
}

/** Throws unless the rows come to what the control line states. */
export function checkTotals(
  name: ControlSetting,
  { countsExtra = 0, sum }: ControlLine,
  stated: Stated,
  { rows, sum: actual = '0' }: Totals,
  spelling: Spelling
): void {
  const { line, count = rows + countsExtra } = stated;
  const subject = `The ${TITLES[name]} on line ${line}`;
  if (count !== rows + countsExtra) {
    // A field that is set wrongly may hold anything, such as an account's number.
    const difference = count - rows - countsExtra;
    const counted = Math.abs(difference) <= Math.max(rows, 1000) ? `${count}` : 'far more';
    const extra = countsExtra > 0 ? ` and ${countsExtra} more by csv.${name}.countsExtra` : '';
    throw mismatch(
      `${subject} counts ${counted} rows, but the file has ${rows}${extra}. ` +
        `Ask for the file again or, if the count includes header and trailer lines, set csv.${name}.countsExtra`,
      line
    );
  }
  if (sum === undefined) return;
  const total = amountOf(stated.sum ?? '', spelling, line);
  if (total === undefined) throw mismatch(`${subject} has no sum where csv.${name}.sum says`, line);
  if (total.eq(Big(actual).times(10 ** (sum.decimals ?? 0)))) return;
  // Neither figure is quoted: the sum of one row is that row's value.
  throw mismatch(
    `${subject} states another sum than the column ${JSON.stringify(sum.of)} has. ` +
      `Ask for the file again or, if the sum is in cents, set csv.${name}.sum.decimals`,
    line
  );
}

/** Throws for a number that cannot be added, since a sum without it would prove nothing. */
function amountOf(cell: string, { decimal, evidence }: Spelling, line: number): Big | undefined {
  // A worksheet's number has a point, however its text spells numbers.
  const json = readNumber(cell.trim(), isTyped(cell) ? '.' : decimal, evidence);
  if (typeof json === 'string' && AMOUNT.test(json)) return Big(json);
  if (typeof json !== 'string' && json.code !== 'csv_ambiguous_cell') return undefined;
  const reason = typeof json === 'string' ? 'has too many digits' : json.reason;
  throw mismatch(`The sum cannot be checked: the amount on line ${line} ${reason}`, line);
}

function fieldOf(field: ControlField, cells: readonly string[], text: string): string {
  if (typeof field === 'number') return cells[field - 1] ?? '';
  return text.slice(field.start - 1, field.start - 1 + field.length).trim();
}

export const missingTrailer = (line: number): LakegateError =>
  mismatch(
    'The file ends without the trailer that csv.trailer names, so it may be cut short. A line that csv.ignorePrefixes skips is no trailer',
    line
  );

export const rowAfterTrailer = (line: number): LakegateError =>
  mismatch(`Line ${line} comes after the trailer. Check the file, and csv.trailer.label`, line);

export const mismatch = (message: string, line: number): LakegateError =>
  new LakegateError('csv_trailer_mismatch', message, { line });
