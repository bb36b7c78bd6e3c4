import { hasCode, LakegateError } from '../base/errors/error.ts';
import { type CanonicalOptions, canonicalize } from '../canonical/index.ts';
import type { DecodedDocument } from './decoded.ts';
import { notUtf8 } from './text.ts';

export function decodeJson(bytes: Uint8Array, limits: CanonicalOptions): DecodedDocument {
  try {
    const value = canonicalize(bytes, limits);
    return { kind: 'document', format: 'json', extension: 'json', stored: value, value };
  } catch (error) {
    if (!hasCode(error, 'invalid_utf8')) throw error;
    throw new LakegateError(error.code, notUtf8(error), { line: error.line, column: error.column });
  }
}
