import { hasCode } from '../base/errors/error.ts';
import { CARRIAGE_RETURN, LINE_FEED } from '../canonical/ascii.ts';
import { canonicalizeRecord, WORKER_LIMITS } from '../canonical/index.ts';
import { SHARED_INPUT_BYTES } from '../canonical/limits.ts';
import { endOfValue } from '../canonical/walk.ts';
import { hasMark } from './compression/signature.ts';
import type { FormatName } from './decoded.ts';
import { contentStart } from './text.ts';

export function opensJson(text: Uint8Array): boolean {
  const byte = text[contentStart(text)];
  return byte === 0x7b || byte === 0x5b;
}

export function detectBinary(bytes: Uint8Array): FormatName | undefined {
  if (hasMark(bytes, 'Obj\x01')) return 'avro';
  // A zero byte and a schema id below 2^24, or a one and a GUID. UTF-16 never starts so.
  const hasId = bytes[0] === 0 && bytes[1] === 0 && bytes.length >= 5;
  return hasId || (bytes[0] === 1 && bytes.length >= 17) ? 'confluent' : undefined;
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
