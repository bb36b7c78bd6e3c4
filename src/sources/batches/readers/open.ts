import { LakegateError } from '../../../base/errors/error.ts';
import { CSV_HEAD_BYTES } from '../../../formats/csv/plan/plan.ts';
import { type FormatName, isTabular } from '../../../formats/decoded.ts';
import { detectBinary, detectJson } from '../../../formats/detect.ts';
import { detectText } from '../../../formats/detect-text.ts';
import {
  declaredCharset,
  declaredFileFormat,
  formatOfFileName,
} from '../../../formats/media-types.ts';
import type { JsonSchema } from '../../../formats/schema-text.ts';
import {
  contentStart,
  encodingOf,
  refuseUnmarkedUtf16,
  utf8MarkLength,
} from '../../../formats/text.ts';
import type { ReadingSettings } from '../../../operations/config/settings/batches.ts';
import { planMappedCsv } from '../../../pipeline/mapping/columns.ts';
import { type Place, sourceAt, startOf } from '../source/index.ts';
import type { LandedFile } from '../source/landed-file.ts';
import { headOf } from '../source/source.ts';
import type { Checkpoint } from './feed.ts';

export interface Described {
  readonly name: string;
  readonly contentType: string | undefined;
  readonly settings: ReadingSettings;
  readonly schema: JsonSchema | undefined;
}

/** Holds the head of a CSV file in any script, and the header of any Avro container. */
const HEAD_BYTES = CSV_HEAD_BYTES;

/** Finds a file's compression, character set, format and layout from its start. */
export async function firstCheckpoint(file: LandedFile, described: Described): Promise<Checkpoint> {
  const { contentType, settings } = described;
  const { place: bytes, head: first } = await startOf(file);
  const declared =
    detectBinary(first) === 'avro' ? 'avro' : declaredFileFormat(contentType, settings.format);
  const charset = declaredCharset(contentType) ?? settings.charset;
  const encoding = declared === 'avro' ? 'utf-8' : encodingOf(first, charset);
  const place: Place =
    encoding === 'utf-8' ? bytes : { kind: 'utf8', encoding, inner: bytes, held: '' };
  const head = await headOf(sourceAt(file, place), HEAD_BYTES);
  if (head.length < HEAD_BYTES && contentStart(head) === head.length) {
    throw new LakegateError('empty_body', 'The file is empty, or holds only white space.');
  }
  const named = formatOfFileName(bytes.kind === 'zip' ? bytes.entry.name : described.name);
  const format = declared ?? named ?? detectJson(head) ?? detectText(head);
  return { place, given: 0, held: '', ...(await firstRow(format, head, described)) };
}

async function firstRow(
  format: FormatName,
  head: Buffer,
  { settings, schema }: Described
): Promise<Pick<Checkpoint, 'cursor' | 'start'>> {
  if (format === 'avro') {
    const { readContainerHeader } = await import('../../../formats/avro/container.ts');
    const header = readContainerHeader(head);
    return {
      start: header.length,
      cursor: { kind: 'avro', header, offset: header.length, line: 1 },
    };
  }
  refuseUnmarkedUtf16(head.toString('utf8', 0, 16));
  if (isTabular(format)) {
    const plan = planMappedCsv(head, format, settings, schema);
    return { start: plan.dataStart, cursor: { kind: 'csv', plan, line: plan.dataLine } };
  }
  if (format === 'json' || format === 'ndjson') {
    const start = utf8MarkLength(head);
    if (hasRecordOnEachLine(format, head)) return { start, cursor: { kind: 'ndjson', line: 1 } };
    return { start, cursor: { kind: 'json', expected: 'start', line: 1, physicalLine: 1 } };
  }
  throw new LakegateError(
    'unsupported_media_type',
    `The file is ${format}, but a batch reads CSV, TSV, NDJSON, a JSON array or an Avro container.`
  );
}

/** Spark calls its NDJSON .json, and an array is sometimes called NDJSON. The bytes decide. */
function hasRecordOnEachLine(format: 'json' | 'ndjson', head: Buffer): boolean {
  if (detectJson(head) === 'ndjson') return true;
  const start = contentStart(head);
  const isDocument = /^(\[\s*\{|[[{]\s*[\r\n])/.test(head.toString('latin1', start, start + 64));
  return format === 'ndjson' && !isDocument;
}
