import type { ErrorCode } from './codes.ts';

export interface ErrorFacts {
  /** Counted from 1. */
  readonly line?: number;
  /** Counted from 1, in characters. */
  readonly column?: number;
  /** Further members of the problem document. The sender sees them, so they hold no secret. */
  readonly details?: Readonly<Record<string, unknown>>;
  readonly cause?: unknown;
}

/** Every failure that Lakegate expects. Programs branch on `code`; people read `message`. */
export class LakegateError extends Error {
  override readonly name = 'LakegateError';
  readonly code: ErrorCode;
  readonly line: number | undefined;
  readonly column: number | undefined;
  readonly details: Readonly<Record<string, unknown>> | undefined;

  constructor(code: ErrorCode, message: string, facts: ErrorFacts = {}) {
    super(message, facts.cause === undefined ? undefined : { cause: facts.cause });
    this.code = code;
    this.line = facts.line;
    this.column = facts.column;
    this.details = facts.details;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is LakegateError {
  return error instanceof LakegateError && codes.includes(error.code);
}

/** Undefined when `work` refuses its input. Other errors pass. */
export function unlessRefused<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof LakegateError) return undefined;
    throw error;
  }
}
