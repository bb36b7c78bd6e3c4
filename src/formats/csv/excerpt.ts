import { Buffer } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { CARRIAGE_RETURN, LINE_FEED } from '../../canonical/ascii.ts';
import type { Excerpt } from '../decoded.ts';
import { utf8MarkLength } from '../text.ts';
import { resolvedEvidence } from './plan/evidence.ts';
import { type Pin, pinLine, readPin } from './plan/pin.ts';
import { CSV_HEAD_LENGTH, type CsvOptions, type CsvPlan, headText, planCsv } from './plan/plan.ts';
import { footerStart } from './read/footer.ts';
import { type Row, type RowPosition, rowAt } from './rows.ts';

/** Numbers and dates that other cells may have to settle. */
const NEEDS_EVIDENCE = /\d[.,]\d{3}(?!\d)|\d[-/.] ?\d\d?[-/.] ?\d{4}/;

/** The rows that start on these lines, as sent, under the file's own header. */
export function excerptOf(
  file: Buffer,
  plan: CsvPlan,
  options: CsvOptions,
  lines: readonly number[]
): Excerpt {
  const first = { offset: plan.dataStart, line: plan.dataLine };
  const ranges: [start: number, end: number][] = [
    [utf8MarkLength(file), plan.unitsStart ?? plan.dataStart],
  ];
  for (const range of rowsOn(plan, file, first, Uint32Array.from(new Set(lines)).sort())) {
    const last = ranges.at(-1);
    if (last?.[1] === range[0]) last[1] = range[1];
    else ranges.push(range);
  }
  const rows = Buffer.alloc(ranges.reduce((size, [start, end]) => size + end - start, 0));
  ranges.reduce((at, [start, end]) => at + file.copy(rows, at, start, end), 0);
  const hasFooter = (ranges.at(-1)?.[1] ?? 0) > footerStart(plan, file, plan.dataStart);
  const pin = pinFor(rows, plan, options, hasFooter);
  const type = options.format === 'csv' ? 'text/csv' : 'text/tab-separated-values';
  const body = pin ? Buffer.concat([Buffer.from(pin), rows]) : rows;
  return { body, contentType: `${type}; charset=utf-8` };
}

/** The bytes of the rows on these ascending lines, all of which were read from `first` on. */
export function* rowsOn(
  plan: CsvPlan,
  bytes: Buffer,
  first: RowPosition,
  lines: Iterable<number>
): Generator<[start: number, end: number]> {
  let { offset, line } = first;
  for (const wanted of lines) {
    for (; line < wanted && offset < bytes.length; offset++) {
      const byte = bytes[offset];
      if (byte === LINE_FEED || (byte === CARRIAGE_RETURN && bytes[offset + 1] !== LINE_FEED))
        line++;
    }
    yield [offset, (rowAt(plan, bytes, true, { offset, line }) as Row).next];
  }
}

/** The line that states the file's layout; empty if the excerpt is read the same without it. */
function pinFor(
  excerpt: Uint8Array,
  plan: CsvPlan,
  options: CsvOptions,
  hasFooter: boolean
): string {
  const head = headText(excerpt);
  if (readPin(head)) return '';
  const needsEvidence = head.length >= CSV_HEAD_LENGTH || NEEDS_EVIDENCE.test(head);
  const pin = pinOf(plan, needsEvidence);
  // Alone, these rows would be checked against a trailer, or pass for data or for another table.
  if (
    hasFooter ||
    plan.trailer ||
    plan.controlHeader ||
    plan.units ||
    plan.otherTables === 'skip'
  ) {
    return pinLine({ ...pin, shape: plan.shape });
  }
  const line = pinLine(pin);
  if (pin.isSheet) return line;
  try {
    const alone = planCsv(excerpt, options);
    return !alone.units && pinLine(pinOf(alone, needsEvidence)) === line ? '' : line;
  } catch (error) {
    if (error instanceof LakegateError) return line;
    throw error;
  }
}

/** The line that has a file read as planned, whichever of its rows are taken out. */
export const wholePinOf = (plan: CsvPlan): string =>
  pinLine({ ...pinOf(plan, true), shape: plan.shape });

function pinOf(plan: CsvPlan, withEvidence: boolean): Pin {
  const { dialect, headerLine, width, columns } = plan;
  const evidence = (withEvidence ? plan.evidence : []).map((own, index) =>
    columns[index]?.types.some((type) => type !== 'string') ? resolvedEvidence(own) : null
  );
  return {
    format: 1,
    delimiter: dialect.delimiter,
    trim: dialect.trim,
    isSheet: dialect.isSheet,
    headerLine,
    width,
    evidence,
  };
}
