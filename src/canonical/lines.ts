import { defaultLimits } from '#kernel-module';
import { LakegateError } from '../base/errors/error.ts';
import { type Explanation, explain, messageOf } from './explain.ts';
import { Problem } from './kernel/protocol.ts';
import { type CanonicalOptions, MAX_REJECTED_LINES } from './limits.ts';
import { positionOf } from './position.ts';
import { keep, type Run, runInPlace, runShared } from './workspace.ts';

export interface RejectedLine {
  readonly line: number;
  readonly column: number;
  readonly code: Explanation['code'];
  readonly message: string;
  /** The line's bytes in the input, without its line end. */
  readonly start: number;
  readonly end: number;
}

export interface CanonicalLines {
  /** The good records, each on one line that ends with LF. */
  readonly records: Uint8Array;
  /** The physical line of each record, counted from 1. */
  readonly lines: Uint32Array;
  readonly rejected: RejectedLine[];
}

/**
 * Rewrites each line of NDJSON as `canonicalizeRecord` would. Blank lines are skipped, and a bad
 * line is listed in `rejected` while the rest go on.
 */
export function canonicalizeLines(
  input: Uint8Array,
  options: CanonicalOptions = defaultLimits
): CanonicalLines {
  return runShared(input, options, writeLines) ?? runInPlace(input, options, writeLines, true);
}

function writeLines(run: Run): CanonicalLines | undefined {
  const { kernel, input, address } = run;
  const { exports } = kernel;
  const rejected: RejectedLine[] = [];
  for (
    let problem = exports.writeLines();
    problem !== Problem.None;
    problem = exports.writeLines()
  ) {
    if (problem === Problem.NoRoom) return undefined;
    if (rejected.length === MAX_REJECTED_LINES) throw tooManyRejected(rejected[0] as RejectedLine);
    const start = exports.badLineStart() - address;
    const end = exports.badLineEnd() - address;
    const text = input.subarray(start, end);
    const offset = kernel.problemOffset(problem, input, address) - start;
    const explanation = explain(problem, text, offset, true);
    const line = exports.badLineNumber();
    const { column } = positionOf(text, offset);
    const message = messageOf(explanation, line, column);
    rejected.push({ line, column, code: explanation.code, message, start, end });
  }
  const stack = keep(run, exports.stackTop(), kernel.stackBase);
  const lines = new Uint32Array(stack.buffer, stack.byteOffset, stack.length / 4).reverse();
  return { records: keep(run, kernel.outputStart, exports.outputEnd()), lines, rejected };
}

export function tooManyRejected(
  first: { code: string; message: string; line: number; column?: number },
  plural = 'lines'
): LakegateError {
  const { line, column, code, message } = first;
  return new LakegateError(
    'too_many_rejected',
    `More than ${MAX_REJECTED_LINES} ${plural} are bad, so none was taken. The first: ${message}`,
    { line, column, details: { firstCode: code } }
  );
}
