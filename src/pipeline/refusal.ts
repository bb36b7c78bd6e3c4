import { kindOf } from '../base/errors/codes.ts';
import { LakegateError } from '../base/errors/error.ts';

/** A fault of the payload, as opposed to one of the gateway or the lake. */
export function isRefusal(error: unknown): error is LakegateError {
  return (
    error instanceof LakegateError &&
    error.code !== 'empty_body' &&
    !['unavailable', 'internal', 'throttled'].includes(kindOf(error.code))
  );
}
