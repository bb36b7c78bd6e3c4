import type { ErrorCode } from '../../../base/errors/codes.ts';
import { LakegateError } from '../../../base/errors/error.ts';
import { canonicalizeRecord } from '../../../canonical/index.ts';

/** More than a record may hold. For a long cell, the kernel sets aside all that it is allowed. */
const LIMITS = { maxOutputBytes: 2 * 1024 * 1024 };

const decoder = new TextDecoder();

/** JSON text in canonical form, or the code by which the kernel refuses it. */
export function canonicalText(json: string): string | { readonly code: ErrorCode } {
  try {
    return decoder.decode(canonicalizeRecord(json, LIMITS));
  } catch (error) {
    if (error instanceof LakegateError) return { code: error.code };
    throw error;
  }
}
