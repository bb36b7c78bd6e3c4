import { Buffer } from 'node:buffer';
import { MAX_REJECTED_LINES } from '../../../canonical/index.ts';
import type { RejectedRecord } from '../../decoded.ts';
import type { CsvPlan } from '../plan/plan.ts';
import type { Problem } from '../problem.ts';
import { type Place, type Row, rowAt } from '../rows.ts';
import { FOOTER, RAGGED_FOOTER } from './footer.ts';
import { Lane } from './lane.ts';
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

export interface Progress extends Place {
  /** Unset at the first row. */
  section?: Section | undefined;
}

export interface RejectedRow extends RejectedRecord {
  /** The row's bytes in the window, with its line end. */
  readonly start: number;
  readonly end: number;
}

/**
 * Reads whole rows from `place` on into `output`, moves `place` past them, and gives the rejected.
 * It stops early past 10,000 of those. However a file is cut into windows, the result is the same.
 */
export function readCsvRows(
  plan: CsvPlan,
  { bytes, isLast, enoughBytes = Number.POSITIVE_INFINITY }: CsvWindow,
  place: Progress,
  output: Output
): RejectedRow[] {
  const template = templateOf(plan);
  place.section = { rows: 0, gap: 0, ...place.section };
  const sections = new Sections(plan, template.header, bytes, isLast, place.section, place.offset);
  const body = bytes.subarray(0, sections.footerStart);
  const lane = template.program && new Lane(plan, template, template.program, body);
  const rejected: RejectedRow[] = [];
  while (output.length < enoughBytes && rejected.length <= MAX_REJECTED_LINES) {
    if (lane && sections.isPlainAt(place.offset)) {
      const { count } = output;
      const goesOn = lane.write(place, output);
      sections.addRows(output.count - count);
      if (goesOn) continue;
    }
    const row = rowAt(plan, bytes, isLast, place);
    if (row === undefined) break;
    const { offset, line } = place;
    const role = sections.roleOf(row, place);
    if (role === 'wait') break;
    let record = role === 'row' ? recordOf(plan, template, row, line) : undefined;
    if (record && record !== TOTALS) sections.addRows(1);
    if (role === 'footer') record = row.cells.length === plan.width ? FOOTER : RAGGED_FOOTER;
    if (typeof record === 'string') {
      output.add(Buffer.from(record), Uint32Array.of(line), row.next / bytes.length);
    } else if (record) rejected.push(rejection(record, line, offset, row));
    place.offset = row.next;
    place.line += row.lineCount;
  }
  if (isLast && place.offset === bytes.length) sections.end(place);
  return rejected;
}

function rejection({ code, reason }: Problem, line: number, start: number, row: Row): RejectedRow {
  const lines = row.lineCount > 1 ? `lines ${line} to ${line + row.lineCount - 1}` : `line ${line}`;
  const subject = reason.startsWith('column ') ? `On ${lines},` : `The row on ${lines}`;
  return { line, code, message: `${subject} ${reason}`, start, end: row.next };
}
