import { format } from 'prettier';
import { LakegateError } from '../../../src/base/errors/error.ts';
import { canonicalize, canonicalizeRecord } from '../../../src/canonical/index.ts';
import { parseExact, printExact } from './exact.ts';

export const PRETTIER_OPTIONS = {
  parser: 'json',
  printWidth: 100,
  tabWidth: 2,
  singleQuote: true,
  trailingComma: 'es5',
} as const;

/** Canonical form 1 by its definition: what Prettier prints for the normalized value. */
export const oracleDocument = (text: string) =>
  format(printExact(parseExact(text), '\n'), PRETTIER_OPTIONS);

export const oracleRecord = (text: string) => printExact(parseExact(text));

const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
export const textOf = (bytes: Uint8Array) => decoder.decode(bytes);
export const documentOf = (input: Uint8Array | string) => textOf(canonicalize(input));
export const recordOf = (input: Uint8Array | string) => textOf(canonicalizeRecord(input));

/** The refusal that `action` throws, or undefined. Any other error, such as a trap, goes on up. */
export function refusalOf(action: () => unknown) {
  try {
    action();
    return undefined;
  } catch (error) {
    if (error instanceof LakegateError) return error;
    throw error;
  }
}
