import { hasCode, LakegateError } from '../base/errors/error.ts';
import { CARRIAGE_RETURN, LINE_FEED } from '../canonical/ascii.ts';
import { bufferOf } from '../canonical/bytes.ts';
import { canonicalizeRecord, WORKER_LIMITS } from '../canonical/index.ts';
import { SHARED_INPUT_BYTES } from '../canonical/limits.ts';
import { endOfValue } from '../canonical/walk.ts';
import { hasMark } from './compression/signature.ts';
import type { FormatName } from './decoded.ts';
import { lazy } from './lazy.ts';
import { formatOfFileName } from './media-types.ts';
import { contentStart, encodingOf } from './text.ts';
import { refuseUnreadable } from './unreadable.ts';
import { declaredXmlCharset } from './xml/encoding.ts';

/** Content with its compression taken off: all of a payload, or the start of a file. */
export interface Content {
  readonly bytes: Uint8Array;
  /** Set when more may follow `bytes`. */
  readonly isPartial?: boolean;
  convertToUtf8(encoding: string): Promise<void>;
}

/** What is said of some content, by its sender or its stream. */
export interface Labels {
  readonly format: FormatName | undefined;
  readonly charset: string | undefined;
  /** Set when `charset` is only the stream's setting, which an XML declaration outranks. */
  readonly isDefaultCharset?: boolean;
  readonly name: string | undefined;
}

const textDetector = lazy(() => import('./detect-text.ts'));

/** Chooses the format and the character set, and has text converted to UTF-8. */
export async function detectFormat(
  content: Content,
  { format: given, charset: stated, isDefaultCharset, name }: Labels
): Promise<{ format: FormatName; encoding: string }> {
  refuseUnreadable(content.bytes);
  // Any other zip archive has been taken off. What is only called a workbook goes by its bytes.
  if (hasMark(content.bytes, 'PK\x03\x04')) return { format: 'xlsx', encoding: 'utf-8' };
  const declared = unlessWorkbook(given);
  const named = declared || name === undefined ? undefined : unlessWorkbook(formatOfFileName(name));
  const labelled = markedFormat(content.bytes) ?? declared ?? named;
  const known = labelled ?? (isConfluent(content.bytes) ? 'confluent' : undefined);
  const isBinary = known === 'avro' || known === 'confluent' || known === 'parquet';
  const mayDeclare = (known ?? 'xml') === 'xml' && (isDefaultCharset || stated === undefined);
  const charset = (mayDeclare && declaredXmlCharset(content.bytes)) || stated;
  const encoding = isBinary ? 'utf-8' : encodingOf(content.bytes, charset);
  if (encoding !== 'utf-8') await content.convertToUtf8(encoding);
  const { bytes, isPartial } = content;
  if (!isPartial && contentStart(bytes) === bytes.length) {
    throw new LakegateError('empty_body', 'The content is empty, or holds only white space.');
  }
  // Spark, BigQuery and others call their NDJSON files .json.
  if (known && (known !== 'json' || declared)) return { format: known, encoding };
  const format = detectJson(bytes) ?? known ?? (await textDetector()).detectText(bytes);
  return { format, encoding };
}

const unlessWorkbook = (format?: FormatName): FormatName | undefined =>
  format === 'xlsx' ? undefined : format;

export function opensJson(text: Uint8Array): boolean {
  const byte = text[contentStart(text)];
  return byte === 0x7b || byte === 0x5b;
}

/** No text starts so, which lets these marks outrank any label. */
export function markedFormat(bytes: Uint8Array): 'avro' | 'parquet' | undefined {
  if (hasMark(bytes, 'Obj\x01')) return 'avro';
  return hasMark(bytes, 'PAR1\x15') ? 'parquet' : undefined;
}

/** A zero byte and a schema id below 2^24, or a one and a GUID. UTF-16 never starts so. */
function isConfluent(bytes: Uint8Array): boolean {
  const hasId = bytes[0] === 0 && bytes[1] === 0 && bytes.length >= 5;
  return hasId || (bytes[0] === 1 && bytes.length >= 17);
}

/** Text that opens a bracket is JSON or NDJSON, however broken the rest of it is. */
export function detectJson(bytes: Uint8Array): 'json' | 'ndjson' | undefined {
  if (!opensJson(bytes)) return undefined;
  const text = bytes.subarray(contentStart(bytes));
  const lineFeed = text.indexOf(LINE_FEED);
  const end = lineFeed < 0 ? text.indexOf(CARRIAGE_RETURN) : lineFeed;
  if (end < 0) return 'json';
  return opensJson(text.subarray(end + 1)) && isWholeValue(text.subarray(0, end))
    ? 'ndjson'
    : 'json';
}

const FIRST_LINES = /^([^\r\n]+)[\r\n]\s*(\S[^\r\n]*)(?:[\r\n]\s*([^\r\n]+))?/;
const FIRST_LINES_BYTES = 65_536;

/** Whether it is NDJSON, though its first or second line may be bad. No JSON document starts so. */
export function hasObjectLines(bytes: Uint8Array): boolean {
  const start = contentStart(bytes);
  if (!bytes.includes(LINE_FEED, start)) return false;
  const text = bufferOf(bytes).toString('latin1', start, start + FIRST_LINES_BYTES);
  const [, first, second, third] = FIRST_LINES.exec(text) ?? [];
  const isObject = (line = ''): boolean =>
    line.startsWith('{') && isWholeValue(Buffer.from(line, 'latin1'));
  return isObject(first) || (!text.startsWith('[') && isObject(second) && isObject(third));
}

function isWholeValue(line: Uint8Array): boolean {
  // Most lines that fail do so here, which saves the cost of an exception.
  const last = line.findLast((byte) => byte > 0x20);
  if (last !== 0x7d && last !== 0x5d) return false;
  // A kernel for so long a line would not fit beside the body's.
  if (line.length > SHARED_INPUT_BYTES) return endOfValue(line, 0) === line.lastIndexOf(last) + 1;
  try {
    canonicalizeRecord(line, WORKER_LIMITS);
    return true;
  } catch (error) {
    // A record with a repeated key, say, is still a record.
    return !hasCode(error, 'invalid_json');
  }
}
