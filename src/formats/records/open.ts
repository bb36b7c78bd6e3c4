import { sourceAt, startOf, startWithin } from '../content/open.ts';
import { headOf, type Ranges } from '../content/source.ts';
import { CSV_HEAD_BYTES, planCsv } from '../csv/plan/plan.ts';
import { type FormatName, isTabular } from '../decoded.ts';
import { detectFormat, detectJson, hasObjectLines } from '../detect.ts';
import { declaredCharset, declaredFileFormat } from '../media-types.ts';
import type { DecodeContext } from '../payload.ts';
import { csvOptionsOf } from '../readers.ts';
import { contentStart, refuseUnmarkedUtf16, utf8MarkLength } from '../text.ts';
import type { Checkpoint } from './reader.ts';

export interface FileContext extends Omit<DecodeContext, 'findSchema'> {
  readonly name?: string | undefined;
  /** Set where the content is expected to be JSON, and a bad line must not cost the others. */
  readonly prefersLines?: boolean;
}

/** Holds the head of a CSV file in any script, and the header of any Avro container. */
const HEAD_BYTES = CSV_HEAD_BYTES;

/** Finds a file's compression, character set, format and layout from its start. */
export async function firstCheckpoint(file: Ranges, context: FileContext): Promise<Checkpoint> {
  const { name, contentType, contentEncoding, settings } = context;
  let { position, entryName } = await startOf(file, name, contentEncoding);
  const head = {
    bytes: await headOf(sourceAt(file, position), HEAD_BYTES),
    get isPartial(): boolean {
      return this.bytes.length >= HEAD_BYTES;
    },
    async convertToUtf8(encoding: string): Promise<void> {
      position = { kind: 'utf8', encoding, inner: position, held: '' };
      this.bytes = await headOf(sourceAt(file, position), HEAD_BYTES);
    },
  };
  const { format } = await detectFormat(head, {
    format: declaredFileFormat(contentType, settings.format),
    charset: declaredCharset(contentType) ?? settings.charset,
    isDefaultCharset: declaredCharset(contentType) === undefined,
    name: entryName ?? name,
  });
  if (format === 'xlsx') {
    const { openSheet } = await import('../xlsx/workbook.ts');
    position = await startWithin(file, position, (zip) => openSheet(zip, settings.xlsx?.sheet));
    head.bytes = await headOf(sourceAt(file, position), HEAD_BYTES);
  }
  return { place: position, given: 0, held: '', ...(await firstRow(format, head.bytes, context)) };
}

async function firstRow(
  format: FormatName,
  head: Buffer,
  context: FileContext
): Promise<Pick<Checkpoint, 'cursor' | 'start'>> {
  if (format === 'parquet') {
    (await import('../parquet/footer.ts')).checkFirstBytes(head);
    return { start: 0, cursor: { kind: 'parquet', line: 1 } };
  }
  if (context.prefersLines && format !== 'ndjson' && format !== 'xlsx' && hasObjectLines(head)) {
    return { start: utf8MarkLength(head), cursor: { kind: 'ndjson', line: 1 } };
  }
  if (format === 'avro') {
    const { readContainerHeader } = await import('../avro/container.ts');
    const header = readContainerHeader(head);
    return {
      start: header.length,
      cursor: { kind: 'avro', header, offset: header.length, line: 1 },
    };
  }
  if (format === 'json5' || format === 'yaml' || format === 'confluent') {
    return { start: 0, cursor: { kind: 'document', format, line: 1 } };
  }
  refuseUnmarkedUtf16(head.toString('utf8', 0, 16));
  if (format === 'xml') return (await import('./xml.ts')).startOfXml(head, context);
  if (isTabular(format)) {
    const plan = planCsv(head, csvOptionsOf(format, context));
    return { start: plan.dataStart, cursor: { kind: 'csv', plan, line: plan.dataLine } };
  }
  const start = utf8MarkLength(head);
  if (hasRecordOnEachLine(format, head)) return { start, cursor: { kind: 'ndjson', line: 1 } };
  return { start, cursor: { kind: 'json', expected: 'start', line: 1, physicalLine: 1 } };
}

/** Spark calls its NDJSON .json, and an array is sometimes called NDJSON. The bytes decide. */
function hasRecordOnEachLine(format: 'json' | 'ndjson', head: Buffer): boolean {
  if (detectJson(head) === 'ndjson') return true;
  const start = contentStart(head);
  const isDocument = /^(\[\s*\{|[[{]\s*[\r\n])/.test(head.toString('latin1', start, start + 64));
  return format === 'ndjson' && !isDocument;
}
