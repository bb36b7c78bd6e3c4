import Papa from 'papaparse';
import type { Lake } from '../../../lake/lake.ts';
import type { Rejection } from '../../../pipeline/steps.ts';
import type { LoggedBatch } from '../record.ts';
import { readRejected } from './files.ts';

/** Excel reads a file as UTF-8 only with the mark. */
const CSV_HEADER = '\ufeffline,code,reason,row\r\n';

/**
 * Where a formula could begin: at a cell's start, or after a sign at which a spreadsheet that
 * expects other delimiters, and so sees no quotes, would start a cell.
 */
const FORMULA = /(?<=^|[;\t\r\n])(?=[ "]{0,100}[=+\-@＝＋－＠])/g;

const writers = {
  ndjson: (rows: Rejection[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
  csv: (rows: Rejection[]): string => {
    const cells = rows.map(({ line, code, message, text = '' }) => [
      line,
      code,
      ...[message, text].map((cell) => cell.replace(FORMULA, "'")),
    ]);
    return `${Papa.unparse(cells, { quotes: [false, false, true, true] })}\r\n`;
  },
};

/**
 * A batch's rejected rows in the order of its file, read from the lake as they are asked for. They
 * are read once before, for their length: without one, a download that breaks off can look whole.
 */
export async function downloadRejected(
  lake: Lake,
  { rejectedFiles = [] }: LoggedBatch,
  format: keyof typeof writers
): Promise<ReadableStream<Uint8Array>> {
  async function* pieces(): AsyncGenerator<Uint8Array, void> {
    if (format === 'csv') yield Buffer.from(CSV_HEADER);
    for (const file of rejectedFiles)
      yield Buffer.from(writers[format](await readRejected(lake, file)));
  }
  let expectedLength = 0;
  for await (const piece of pieces()) expectedLength += piece.length;
  const sending = pieces();
  return new ReadableStream({
    expectedLength,
    async pull(controller): Promise<void> {
      const { done, value } = await sending.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
}
