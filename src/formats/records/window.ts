import { LakegateError } from '../../base/errors/error.ts';
import type { CanonicalOptions } from '../../canonical/index.ts';
import type { Chunk } from '../chunk.ts';

export const MAX_RECORD_BYTES = 4 * 2 ** 20;

/** A window of XML is held as text, as the parser's pieces and as JSON. */
export const XML_WORKING_FACTOR = 10;

/** On one line, only a number such as 1e20 grows. */
export const KERNEL_LIMITS: CanonicalOptions = { maxOutputBytes: 16 * 2 ** 20, maxExpansion: 5 };

/** What a reader makes of the bytes that it is shown. */
export interface Window<Cursor> extends Chunk {
  /** Zero when more bytes are needed. */
  readonly consumed: number;
  readonly cursor: Cursor;
  /** The rows as sent, for ascending lines of `records`. */
  textsOn(lines: readonly number[]): readonly string[];
}

/** A fault that was found in a chunk, at its line in the whole file. */
export function movedTo<Fault extends { message: string }>(
  line: number,
  fault: Fault
): { line: number; message: string } {
  return { line, message: fault.message.replace(/at line \d+/, `at line ${line}`) };
}

export function recordTooLarge(line: number, advice = ''): LakegateError {
  const message = `The record at line ${line} is larger than ${MAX_RECORD_BYTES} bytes. ${advice}`;
  return new LakegateError('record_too_large', message.trim(), { line });
}

/** What gives the lines of a text by their numbers, where its first has this number. */
export function textsIn(text: Uint8Array, first: number): Window<unknown>['textsOn'] {
  return (wanted) => {
    const lines = new TextDecoder().decode(text).split(/\r\n?|\n/);
    return wanted.map((line) => lines[line - first] as string);
  };
}
