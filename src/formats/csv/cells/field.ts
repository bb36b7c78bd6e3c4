import type { Problem } from '../problem.ts';
import type { Notation } from '../settings.ts';
import { type ColumnType, type ConvertCell, cellConverter } from './convert.ts';
import { sheetCellConverter } from './sheet.ts';

/** How a mapping makes one member of a record. */
export interface FieldRules extends ColumnType {
  readonly trim?: boolean | undefined;
  /** The JSON that stands for a missing, null or empty value. */
  readonly fallback?: string | undefined;
  /** Whether a row without a value is rejected. */
  readonly isKey?: boolean | undefined;
}

export interface CsvField extends FieldRules {
  readonly name: string;
  /** The column's place in the row. With none, the value is always the fallback. */
  readonly index: number | undefined;
}

const NO_KEY: Problem = { code: 'missing_key', reason: 'is empty, but is part of the key' };

const isNoValue = (json: unknown): boolean =>
  json === undefined || json === 'null' || json === '""';

export function fieldConverter(
  rules: FieldRules,
  notation: Notation,
  isSheet?: boolean
): ConvertCell {
  const { trim, fallback, isKey } = rules;
  const convert = isSheet
    ? sheetCellConverter(rules, notation, trim)
    : cellConverter(rules, notation);
  if (!trim && !isKey && fallback === undefined) return convert;
  return (cell, evidence) => {
    const value = convert(trim && !isSheet ? cell.trim() : cell, evidence);
    return isNoValue(value) ? (fallback ?? (isKey ? NO_KEY : value)) : value;
  };
}
