import type { ErrorCode } from '../../base/errors/codes.ts';

/** Why a cell or a row cannot be read. A value, not an exception: a file may hold thousands. */
export interface Problem {
  readonly code: ErrorCode;
  /** Completes a sentence that names the line or the column. Never quotes a cell. */
  readonly reason: string;
}
