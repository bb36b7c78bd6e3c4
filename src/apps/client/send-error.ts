import type { ErrorCode } from '../../base/errors/codes.ts';
import { type ErrorFacts, LakegateError } from '../../base/errors/error.ts';

export interface SendFacts extends ErrorFacts {
  readonly id: string;
  readonly status?: number;
  readonly retryAfter?: number | undefined;
}

/** A payload was sent and has no receipt. `details` holds the rest of the problem document. */
export class SendError extends LakegateError {
  readonly id: string;
  /** The HTTP status, when an answer came. */
  readonly status: number | undefined;
  /** The seconds that the answer asked to wait. */
  readonly retryAfter: number | undefined;
  /** Whether the same request may succeed later. Under the same id it cannot land twice. */
  readonly retryable: boolean;

  constructor(code: ErrorCode, message: string, facts: SendFacts) {
    super(code, message, facts);
    const { id, status, retryAfter } = facts;
    this.id = id;
    this.status = status;
    this.retryAfter = retryAfter;
    this.retryable = status === undefined || status >= 500 || status === 408 || status === 429;
  }
}
