import { isUtf8 } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { shownRow } from '../csv/cells/sheet.ts';
import { rowsOn } from '../csv/excerpt.ts';
import { type CsvPlan, wholeCharacters } from '../csv/plan/plan.ts';
import type { Output } from '../csv/read/output.ts';
import { type Progress, readCsvRows } from '../csv/read/read.ts';
import type { Section } from '../csv/read/sections.ts';
import { decodeText } from '../text.ts';
import { movedTo, type Window } from './window.ts';

export interface CsvCursor {
  readonly kind: 'csv';
  readonly plan: CsvPlan;
  readonly line: number;
  readonly section?: Section | undefined;
}

/** Records repeat every name, so a small text can make many bytes of them. */
const ENOUGH_BYTES = 2 ** 19;

/** The records are in `output`, and so are valid until it is used again. */
export function readCsv(
  cursor: CsvCursor,
  bytes: Buffer,
  isLast: boolean,
  output: Output
): Window<CsvCursor> {
  const { plan, line, section } = cursor;
  refuseOtherText(isLast ? bytes : wholeCharacters(bytes), line);
  const progress: Progress = { offset: 0, line, section };
  output.clear();
  const rejected = readCsvRows(
    plan,
    { bytes, isLast, enoughBytes: ENOUGH_BYTES },
    progress,
    output
  );
  const textOf = (start: number, end: number): string => {
    const text = bytes.toString('utf8', start, end);
    return plan.dialect.isSheet ? shownRow(text) : text;
  };
  return {
    records: output.records,
    lines: output.lines(),
    rejected: rejected.map(({ start, end, ...row }) => ({ ...row, text: textOf(start, end) })),
    isTable: true,
    consumed: progress.offset,
    cursor: { ...cursor, line: progress.line, section: progress.section },
    textsOn: (wanted) =>
      Array.from(rowsOn(plan, bytes, { offset: 0, line }, wanted), (range) => textOf(...range)),
  };
}

export function refuseOtherText(bytes: Uint8Array, firstLine: number): void {
  try {
    if (!isUtf8(bytes)) decodeText(bytes, 'utf-8');
  } catch (error) {
    if (!(error instanceof LakegateError)) throw error;
    const { line, message } = movedTo(firstLine - 1 + (error.line ?? 1), error);
    throw new LakegateError(error.code, message, { line });
  }
}
