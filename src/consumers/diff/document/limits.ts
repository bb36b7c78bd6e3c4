import { LakegateError } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';

export interface DiffLimits {
  /** Of each side in canonical form, and of the result. */
  readonly bytes: number;
  /** The lines that are lined up, on both sides together. An array's item counts as two. */
  readonly lines: number;
  /** Steps of search. A step is about one comparison or one byte read. */
  readonly effort: number;
}

export const WORKER_DIFF_LIMITS: DiffLimits = {
  bytes: 16 * MIB,
  lines: 1_400_000,
  effort: 300_000_000,
};

export const LOCAL_DIFF_LIMITS: DiffLimits = {
  bytes: 1024 * MIB,
  lines: 50_000_000,
  effort: 3_000_000_000,
};

const BYTES_A_LINE = 24;

/** The most that a diff of two sides with so many bytes together holds in a Worker. */
export function diffWorkingBytes(size: number): number {
  const { bytes, lines } = WORKER_DIFF_LIMITS;
  return size + Math.min(size, lines) * BYTES_A_LINE + 2 * Math.min(bytes, resultLimit(size));
}

/** Each change repeats its path, so a patch can be much longer than both sides. */
export function resultLimit(size: number): number {
  return 32 * size + 65_536;
}

export function tooLarge(what: string, limit: number): LakegateError {
  return new LakegateError('diff_too_large', `${what} Compare local copies with lakegate diff.`, {
    details: { limit },
  });
}
