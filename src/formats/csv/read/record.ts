import { Buffer } from 'node:buffer';
import { LakegateError } from '../../../base/errors/error.ts';
import { canonicalText } from '../cells/json.ts';
import { isBlank } from '../dialect.ts';
import { quoteName } from '../plan/columns.ts';
import type { CsvPlan } from '../plan/plan.ts';
import type { Problem } from '../problem.ts';
import { MAX_ROW_LENGTH, type Row } from '../rows.ts';
import type { Template } from './template.ts';
import { isTotalsRow, TOTALS } from './totals.ts';

/** Escapes can make a row six times longer. */
const MAX_RECORD_BYTES = 1.5 * MAX_ROW_LENGTH;
const TOO_LARGE: Problem = {
  code: 'csv_row_too_long',
  reason: `is longer than ${MAX_RECORD_BYTES} bytes as a record`,
};

/** A row as a canonical record, or why it is rejected. Undefined for totals that are skipped. */
export function recordOf(
  plan: CsvPlan,
  template: Template,
  row: Row,
  line: number
): string | Problem | undefined {
  const { cells } = row;
  if (row.problem) return row.problem;
  if (template.header.compare(cells) === 'reordered') {
    const message = `Line ${line} repeats the header in another order. Send each table by itself`;
    throw new LakegateError('csv_invalid_header', message, { line });
  }
  const { width, columns } = plan;
  if (cells.length !== width || !cells.slice(columns.length).every(isBlank)) {
    return ragged(plan, cells.length);
  }
  const { totals } = plan.dialect;
  if (totals !== 'keep' && isTotalsRow(cells)) return totals === 'skip' ? undefined : TOTALS;
  let members = '';
  for (const { name, index = 0, key, convert } of template.fields) {
    const value = convert(cells[index] as string, plan.evidence[index]);
    if (typeof value === 'object') {
      return { code: value.code, reason: `column ${quoteName(name)} ${value.reason}` };
    }
    if (value === undefined) continue;
    // Only the kernel knows the limits of the canonical form. The brackets stand for the record.
    const json = value[0] === '"' ? value : canonicalText(`[${value}]`);
    if (typeof json !== 'string')
      return { ...json, reason: 'holds a value that has no canonical form' };
    members += key + (value[0] === '"' ? json : json.slice(1, -1));
  }
  return Buffer.byteLength(members) >= MAX_RECORD_BYTES ? TOO_LARGE : `{${members.slice(1)}}\n`;
}

function ragged({ width, columns, headerLine, dialect }: CsvPlan, count: number): Problem {
  if (dialect.isSheet) return { code: 'csv_ragged_row', reason: 'has a value beside the table' };
  const named = headerLine > 0 ? `the header on line ${headerLine}` : 'csv.columns';
  const expected =
    width > columns.length && count !== width ? 'the other rows have' : `${named} has`;
  const cells = `${count} ${count === 1 ? 'cell' : 'cells'}`;
  return {
    code: 'csv_ragged_row',
    reason:
      `has ${cells}, but ${expected} ${count === width ? columns.length : width}. Quote a cell ` +
      `that holds ${JSON.stringify(dialect.delimiter)}, or check csv.delimiter and csv.headerLine`,
  };
}
