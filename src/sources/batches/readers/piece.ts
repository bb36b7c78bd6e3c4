import { LakegateError } from '../../../base/errors/error.ts';
import type { CanonicalOptions } from '../../../canonical/index.ts';
import type { Violation } from '../../../contracts/contract.ts';
import type { RejectedRecord } from '../../../formats/decoded.ts';
import { withoutRecords } from '../../../pipeline/records.ts';

export const MAX_RECORD_BYTES = 4 * 2 ** 20;

/** On one line, only a number such as 1e20 grows. */
export const KERNEL_LIMITS: CanonicalOptions = { maxOutputBytes: 16 * 2 ** 20, maxExpansion: 5 };

export interface RejectedRow extends RejectedRecord {
  readonly violations?: readonly Violation[] | undefined;
  /** Set for a row that spans lines. */
  readonly lastLine?: number | undefined;
  /** The row as sent. A stream with sensitive fields keeps none. */
  readonly text?: string | undefined;
}

/** Some consecutive rows of a file. */
export interface Piece {
  /** Canonical, each ended by a line feed. */
  readonly records: Uint8Array;
  /** The line on which each starts; in Avro and in a JSON array, its ordinal. */
  readonly lines: Uint32Array;
  readonly rejected: readonly RejectedRow[];
}

export interface Read<Cursor> extends Piece {
  /** Zero when more bytes are needed. */
  readonly consumed: number;
  readonly cursor: Cursor;
  /** The rows as sent, for ascending lines of `records`. */
  textsOn(lines: readonly number[]): readonly string[];
}

/** Takes out the records at these ascending indexes. */
export function without(piece: Piece, indexes: readonly number[]): Piece {
  if (indexes.length === 0) return piece;
  const dropped = new Set(indexes);
  return {
    records: withoutRecords(piece.records, indexes),
    lines: piece.lines.filter((_, index) => !dropped.has(index)),
    rejected: piece.rejected,
  };
}

/** A fault that was found in a piece, at its line in the whole file. */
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
export function textsIn(text: Uint8Array, first: number): Read<unknown>['textsOn'] {
  return (wanted) => {
    const lines = new TextDecoder().decode(text).split(/\r\n?|\n/);
    return wanted.map((line) => lines[line - first] as string);
  };
}
