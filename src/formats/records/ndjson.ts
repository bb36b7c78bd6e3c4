import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { CARRIAGE_RETURN, LINE_FEED } from '../../canonical/ascii.ts';
import { canonicalizeLines } from '../../canonical/index.ts';
import type { Chunk } from '../chunk.ts';
import { notUtf8 } from '../text.ts';
import {
  KERNEL_LIMITS,
  MAX_RECORD_BYTES,
  movedTo,
  recordTooLarge,
  textsIn,
  type Window,
} from './window.ts';

export interface NdjsonCursor {
  readonly kind: 'ndjson';
  readonly line: number;
}

export function readNdjson(
  { line }: NdjsonCursor,
  bytes: Buffer,
  isLast: boolean
): Window<NdjsonCursor> {
  // A carriage return at the very end may have its line feed in the next chunk.
  const wholeLines =
    Math.max(bytes.lastIndexOf(LINE_FEED), bytes.subarray(0, -1).lastIndexOf(CARRIAGE_RETURN)) + 1;
  const text = isLast ? bytes : bytes.subarray(0, wholeLines);
  if (bytes.length > MAX_RECORD_BYTES && !bytes.subarray(0, MAX_RECORD_BYTES + 1).some(isLineEnd)) {
    throw recordTooLarge(line);
  }
  const chunk = canonicalLines(text, line);
  return {
    ...chunk,
    consumed: text.length,
    cursor: { kind: 'ndjson', line: line + lineEndsIn(text) },
    textsOn: textsIn(text, line),
  };
}

/** The records of a text whose first line has this number. */
export function canonicalLines(text: Uint8Array, first: number): Chunk {
  try {
    const { records, lines, rejected } = canonicalizeLines(text, KERNEL_LIMITS);
    return {
      records,
      lines: lines.map((line) => first - 1 + line),
      rejected: rejected.map((each) => {
        const { column, code, start, end } = each;
        const message = code === 'invalid_utf8' ? notUtf8(each) : each.message;
        const bytes = text.subarray(start, end);
        const row = { text: new TextDecoder().decode(bytes), bytes };
        return { ...movedTo(first - 1 + each.line, { message }), column, code, ...row };
      }),
    };
  } catch (error) {
    if (!hasCode(error, 'too_many_rejected')) throw error;
    const { line, message } = movedTo(first - 1 + (error.line ?? 1), error);
    throw new LakegateError(error.code, message, { line, column: error.column });
  }
}

const isLineEnd = (byte: number): boolean => byte === LINE_FEED || byte === CARRIAGE_RETURN;

function lineEndsIn(text: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < text.length; at++) {
    const byte = text[at] as number;
    if (
      byte <= CARRIAGE_RETURN &&
      (byte === LINE_FEED || (byte === CARRIAGE_RETURN && text[at + 1] !== LINE_FEED))
    )
      count++;
  }
  return count;
}
