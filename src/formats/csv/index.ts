import { isUtf8 } from 'node:buffer';
import { MIB } from '../../base/units.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { MAX_REJECTED_LINES, tooManyRejected } from '../../canonical/index.ts';
import type { DecodedRecords, RejectedRecord } from '../decoded.ts';
import { decodeText } from '../text.ts';
import { excerptOf } from './excerpt.ts';
import { CSV_HEAD_BYTES, type CsvOptions, lazyPlan } from './plan/plan.ts';
import { Output } from './read/output.ts';
import { readCsvRows } from './read/read.ts';

export interface DecodeCsvOptions extends CsvOptions {
  /** The most that the records may come to. By default, what `csvWorkingBytes` counts on. */
  readonly maxOutputBytes?: number | undefined;
}

const MAX_OUTPUT_BYTES = 64 * MIB;

/** Records repeat every name, so they can be many times larger than their file. */
export function csvOutputLimit(length: number, heldBeside = 0): number {
  return Math.min(MAX_OUTPUT_BYTES - heldBeside, MIB / 4 + 64 * length);
}

/** A large file leaves no room to hold its first records twice. */
const spareBytes = (length: number): number => (length > 8 * MIB ? 0 : csvOutputLimit(length) / 4);

/** The most memory that `decodeCsv` takes beside a file of this many bytes. */
export function csvWorkingBytes(length: number): number {
  // The head, line numbers and rejected rows, or the longest row on its way through the kernel.
  const rest = Math.min(32 * MIB, MIB / 4 + 32 * length);
  return csvOutputLimit(length) + spareBytes(length) + rest;
}

/** Reads a whole file in UTF-8: each row becomes a canonical record, or is rejected with its line. */
export function decodeCsv(file: Uint8Array, options: DecodeCsvOptions): DecodedRecords {
  const bytes = bufferOf(file);
  // Planning checks only the head. Decoding throws, and names the line.
  if (bytes.length >= CSV_HEAD_BYTES && !isUtf8(bytes)) decodeText(bytes, 'utf-8');
  const plan = lazyPlan(bytes, options);
  const limit = options.maxOutputBytes ?? csvOutputLimit(bytes.length);
  // A higher limit is that of a caller outside a Worker, who has room for a copy.
  const output = new Output(limit, limit > MAX_OUTPUT_BYTES ? limit : spareBytes(bytes.length));
  const position = { offset: plan.dataStart, line: plan.dataLine };
  const rejected = readCsvRows(plan, { bytes, isLast: true }, position, output);
  if (rejected.length > MAX_REJECTED_LINES)
    throw tooManyRejected(rejected[0] as RejectedRecord, 'rows');
  const { records } = output;
  return {
    kind: 'records',
    format: options.format,
    extension: 'ndjson',
    stored: records,
    value: records,
    lines: output.lines(),
    rejected: rejected.map(({ line, code, message }) => ({ line, code, message })),
    excerpt: (wanted) => excerptOf(bytes, plan, options, wanted),
  };
}
