import { Buffer } from 'node:buffer';
import { MAX_REJECTED_LINES } from '../../../canonical/index.ts';
import type { RejectedRecord } from '../../decoded.ts';
import type { CsvPlan } from '../plan/plan.ts';
import type { Problem } from '../problem.ts';
import { type Row, type RowPosition, rowAt } from '../rows.ts';
import { FOOTER, RAGGED_FOOTER } from './footer.ts';
import { KernelReader } from './kernel-reader.ts';
import type { Output } from './output.ts';
import { recordOf } from './record.ts';
import { type Section, Sections } from './sections.ts';
import { templateOf } from './template.ts';
import { TOTALS } from './totals.ts';

export interface CsvWindow {
  /** Valid UTF-8, but for a character that is cut off at the end. */
  readonly bytes: Buffer;
  /** Whether the file ends with these bytes. */
  readonly isLast: boolean;
  /** Reading stops early once the output is this large. */
  readonly enoughBytes?: number;
}

export interface Progress extends RowPosition {
  /** Unset at the first row. */
  section?: Section | undefined;
}

export interface RejectedRow extends RejectedRecord {
  /** The row's bytes in the window, with its line end. */
  readonly start: number;
  readonly end: number;
}

/**
 * Reads whole rows into `output`, moves `position` past them, and gives the rejected.
 * It stops early past 10,000 of those. However a file is cut into windows, the result is the same.
 */
export function readCsvRows(
  plan: CsvPlan,
  { bytes, isLast, enoughBytes = Number.POSITIVE_INFINITY }: CsvWindow,
  position: Progress,
  output: Output
): RejectedRow[] {
  const template = templateOf(plan);
  position.section = { rows: 0, gap: 0, ...position.section };
  const sections = new Sections(
    plan,
    template.header,
    bytes,
    isLast,
    position.section,
    position.offset
  );
  const body = bytes.subarray(0, sections.footerStart);
  // The kernel knows no backslashes, and does not show the cells that a sum needs.
  const descriptor =
    plan.dialect.escape || plan.summed !== undefined ? undefined : template.descriptor;
  const kernel = descriptor && new KernelReader(plan, template, descriptor, body);
  const rejected: RejectedRow[] = [];
  while (output.length < enoughBytes && rejected.length <= MAX_REJECTED_LINES) {
    if (kernel && sections.isPlainAt(position.offset)) {
      const { count } = output;
      const goesOn = kernel.write(position, output);
      sections.addRows(output.count - count);
      if (goesOn) continue;
    }
    const row = rowAt(plan, bytes, isLast, position);
    if (row === undefined) break;
    const { offset, line } = position;
    const role = sections.roleOf(row, position);
    if (role === 'wait') break;
    let record = role === 'row' ? recordOf(plan, template, row, line) : undefined;
    if (record && record !== TOTALS) sections.addRow(row, line);
    if (role === 'footer') record = row.cells.length === plan.width ? FOOTER : RAGGED_FOOTER;
    if (typeof record === 'string') {
      output.add(Buffer.from(record), Uint32Array.of(line), row.next / bytes.length);
    } else if (record) rejected.push(rejection(record, line, offset, row));
    position.offset = row.next;
    position.line += row.lineCount;
  }
  if (isLast && position.offset === bytes.length) sections.end(position);
  return rejected;
}

function rejection({ code, reason }: Problem, line: number, start: number, row: Row): RejectedRow {
  const lines = row.lineCount > 1 ? `lines ${line} to ${line + row.lineCount - 1}` : `line ${line}`;
  const subject = reason.startsWith('column ') ? `On ${lines},` : `The row on ${lines}`;
  return { line, code, message: `${subject} ${reason}`, start, end: row.next };
}
