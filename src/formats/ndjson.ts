import { Buffer } from 'node:buffer';
import { LakegateError } from '../base/errors/error.ts';
import { CARRIAGE_RETURN, LINE_FEED } from '../canonical/ascii.ts';
import { bufferOf } from '../canonical/bytes.ts';
import { type CanonicalOptions, canonicalizeLines, type RejectedLine } from '../canonical/index.ts';
import type { DecodedRecords, RejectedRecord } from './decoded.ts';
import { contentStart, notUtf8 } from './text.ts';

const GLANCE_BYTES = 64;
const OPENERS_ALONE = /^[[{][[{ \t]*[\r\n]/;
const INDENTED_SECOND_LINE = /^.*[\r\n]+[ \t]/;
const CLOSERS_ALONE = /[\r\n][\]}][\]}\s]*$/;

/**
 * `isKnownUtf8` says that the encoding was declared or converted. An excerpt then says so too.
 * Otherwise it leaves that open, so that a replay can follow a `charset` that is set later.
 */
export function decodeNdjson(
  bytes: Uint8Array,
  limits: CanonicalOptions,
  isKnownUtf8: boolean
): DecodedRecords {
  const { records, lines, rejected } = canonicalizeLines(bytes, limits);
  refuseIndentedJson(bytes, rejected[0]);
  const contentType = `application/x-ndjson${isKnownUtf8 ? '; charset=utf-8' : ''}`;
  return {
    kind: 'records',
    format: 'ndjson',
    extension: 'ndjson',
    stored: records,
    value: records,
    lines,
    rejected: rejected.map(toRejectedRecord),
    excerpt: (wanted) => ({ body: linesOf(bytes, wanted), contentType }),
  };
}

/** Read by lines, an indented document would give up its last array items as records. */
function refuseIndentedJson(bytes: Uint8Array, first: RejectedLine | undefined): void {
  if (first === undefined || first.start > contentStart(bytes)) return;
  const glance = (start: number): string =>
    String.fromCharCode(...bytes.subarray(start, start + GLANCE_BYTES));
  const head = glance(contentStart(bytes));
  const tail = glance(Math.max(0, bytes.length - GLANCE_BYTES));
  if (!OPENERS_ALONE.test(head) || !(INDENTED_SECOND_LINE.test(head) || CLOSERS_ALONE.test(tail)))
    return;
  throw new LakegateError(
    'invalid_json',
    `The value at line ${first.line} spans several lines, but NDJSON has one record a line. Send one document as application/json, or put each record on one line, as \`jq -c\` does.`,
    { line: first.line, column: 1 }
  );
}

function toRejectedRecord({ line, column, code, message }: RejectedLine): RejectedRecord {
  return {
    line,
    column,
    code,
    message: code === 'invalid_utf8' ? notUtf8({ line, column }) : message,
  };
}

/** The lines with these numbers, in the order of the text and with their own line ends. */
function linesOf(bytes: Uint8Array, numbers: readonly number[]): Uint8Array {
  const text = bufferOf(bytes);
  const after = (byte: number, start: number): number => text.indexOf(byte, start) + 1 || Infinity;
  const wanted = new Set(numbers);
  const parts: Uint8Array[] = [];
  let [afterLf, afterCr] = [0, 0];
  for (let line = 1, start = 0; start < text.length && parts.length < wanted.size; line++) {
    // As in the kernel, LF, CRLF and a lone CR each end a line.
    if (afterLf <= start) afterLf = after(LINE_FEED, start);
    if (afterCr <= start) afterCr = after(CARRIAGE_RETURN, start);
    const end = afterCr + 1 < afterLf ? afterCr : afterLf;
    if (wanted.has(line)) parts.push(text.subarray(start, Math.min(end, text.length)));
    start = end;
  }
  return Buffer.concat(parts);
}
