import type { Problem } from '../problem.ts';
import type { Notation } from '../settings.ts';
import { readDate } from './date.ts';
import { readDateTime, withoutMidnight } from './date-time.ts';
import type { Evidence } from './evidence.ts';
import { canonicalText } from './json.ts';
import { isWhole, readNumber } from './number.ts';

/** In the order in which a column of several types tries them. */
export const cellTypes = [
  'number',
  'integer',
  'boolean',
  'date',
  'date-time',
  'json',
  'string',
] as const;

export type CellType = (typeof cellTypes)[number];

export interface ColumnType {
  readonly types: readonly CellType[];
  /** What an empty cell becomes: `""`, `null`, or no member at all. */
  readonly empty: 'text' | 'null' | 'omit';
  /** Set where the numbers may turn out to be codes, which must not lose their first signs. */
  readonly rejectsCodes?: true | undefined;
  /** Set where nothing names a type, so that a worksheet's cells keep their own. */
  readonly isUntyped?: true | undefined;
}

/** The `format` by which a contract asks for `rejectsCodes`. */
export const PLAIN_NUMBER_FORMAT = 'x-plain-number';

export const TEXT_COLUMN: ColumnType = { types: ['string'], empty: 'text', isUntyped: true };

/** Gives a cell's value as JSON text, or undefined to leave the member out. */
export type ConvertCell = (cell: string, evidence?: Evidence) => string | Problem | undefined;

type Read = (cell: string, notation: Notation, evidence: Evidence) => string | Problem;

const NULL_WORD = /^(?:null|none|nil|#?n\/a|na|nan|\\N|-)$/i;
const TRUE_WORD = /^(?:true|t|yes|y|1|wahr|ja|vrai|oui|verdadero|verdadeiro|vero|waar|sí|sì|sim)$/i;
const FALSE_WORD = /^(?:false|f|no|n|0|falsch|nein|faux|non|falso|onwaar|nee|não)$/i;
/** Where text is allowed too, a phone number or a padded code must not lose its first sign. */
const CODE = /^(?:\+|\(|0\d)/;

const invalid = (reason: string): Problem => ({ code: 'csv_invalid_cell', reason });

const MAY_BE_CODE: Problem = {
  code: 'csv_ambiguous_cell',
  reason:
    'starts with a zero or a plus sign that a number would lose. Add string to its types in the ' +
    `contract or, if it is a number, remove its format ${PLAIN_NUMBER_FORMAT}`,
};

export function cellConverter(type: ColumnType, notation: Notation = {}): ConvertCell {
  const { types, empty, rejectsCodes } = type;
  const { nullValues } = notation;
  const missing = empty === 'null' ? 'null' : undefined;
  const allowsText = types.includes('string');
  const readers = types.filter((each) => each !== 'string').map((each) => READERS[each]);
  return (raw, evidence = {}) => {
    const cell = raw.trim();
    if (nullValues?.includes(cell)) return empty === 'text' ? 'null' : missing;
    if (raw === '') return empty === 'text' ? '""' : missing;
    if (cell === '' && !allowsText) return missing;
    if (rejectsCodes && !allowsText && /^(?:\+|0\d)/.test(cell)) return MAY_BE_CODE;
    let problem: Problem | undefined;
    for (const read of allowsText && CODE.test(cell) ? [] : readers) {
      const value = read(cell, notation, evidence);
      if (typeof value === 'string' || value.code === 'csv_ambiguous_cell') return value;
      problem ??= value;
    }
    if (allowsText) return JSON.stringify(raw);
    return missing && NULL_WORD.test(cell) ? missing : problem;
  };
}

const READERS: Readonly<Record<Exclude<CellType, 'string'>, Read>> = {
  number: (cell, { decimal }, evidence) => readNumber(cell, decimal, evidence),
  integer: (cell, { decimal }, evidence) => {
    const value = readNumber(cell, decimal, evidence);
    return typeof value !== 'string' || isWhole(value) ? value : invalid('is not an integer');
  },
  boolean: readBoolean,
  date: (cell, notation, evidence) => quoted(readDate(withoutMidnight(cell), notation, evidence)),
  'date-time': (cell, notation, evidence) => quoted(readDateTime(cell, notation, evidence)),
  json: readJson,
};

const quoted = (value: string | Problem): string | Problem =>
  typeof value === 'string' ? `"${value}"` : value;

function readBoolean(cell: string): string | Problem {
  if (cell === 'true' || cell === 'false') return cell;
  if (TRUE_WORD.test(cell)) return 'true';
  return FALSE_WORD.test(cell) ? 'false' : invalid('is neither true nor false');
}

/** Checked alone, so that a cell cannot add members to its record. */
function readJson(cell: string): string | Problem {
  if (!/^[[{]/.test(cell)) return invalid('is not a JSON object or array');
  const json = canonicalText(cell);
  return typeof json === 'string' ? json : invalid(`is not valid JSON (${json.code})`);
}
