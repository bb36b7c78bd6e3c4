/// <reference lib="es2024.string" />

import { defaultLimits } from '#kernel-module';
import { LakegateError } from '../base/errors/error.ts';
import { type Explanation, explain, LONE_SURROGATE, messageOf } from './explain.ts';
import { limitIndented } from './indent.ts';
import { Problem } from './kernel/protocol.ts';
import { type CanonicalOptions, type KernelOptions, outputLimit } from './limits.ts';
import { positionOf } from './position.ts';
import { type Job, keep, runApart, runInPlace, runShared } from './workspace.ts';

const encoder = new TextEncoder();
const scratch = new Uint8Array(16_384);
const writeDocument = wholeInputJob(false);
const writeRecord = wholeInputJob(true);

/**
 * Rewrites JSON in canonical form 1: keys sorted, one spelling for each string and number, and
 * Prettier's layout. Throws a `LakegateError` with a `code`, `line` and `column`.
 *
 * @example
 * canonicalize('{"b":1.50,"a":[]}'); // the bytes of '{\n  "a": [],\n  "b": 1.5\n}\n'
 */
export function canonicalize(
  input: Uint8Array | string,
  options: CanonicalOptions = defaultLimits
): Uint8Array {
  const bytes = toBytes(input);
  const document = runShared(bytes, options, writeDocument);
  if (document) return document;
  if (!(options as KernelOptions).mayStayCompact) return runApart(bytes, options, writeDocument);
  const compact = runInPlace(bytes, options, writeRecord, false);
  limitIndented(compact, outputLimit(bytes.length, options));
  return compact;
}

/**
 * As `canonicalize`, but on one line, with no white space and no final newline.
 *
 * @example
 * canonicalizeRecord('{ "b": 1.50, "a": [] }'); // the bytes of '{"a":[],"b":1.5}'
 */
export function canonicalizeRecord(
  input: Uint8Array | string,
  options: CanonicalOptions = defaultLimits
): Uint8Array {
  const bytes = toBytes(input);
  return runShared(bytes, options, writeRecord) ?? runInPlace(bytes, options, writeRecord, false);
}

function wholeInputJob(isRecord: boolean): Job<Uint8Array> {
  return (run) => {
    const { kernel, input, address } = run;
    const problem = kernel.exports.writeWhole(isRecord);
    if (problem === Problem.None) return keep(run, kernel.outputStart, kernel.exports.outputEnd());
    if (problem === Problem.NoRoom) return undefined;
    const offset = kernel.problemOffset(problem, input, address);
    throw refusal(explain(problem, input, offset, false), input, offset);
  };
}

function toBytes(input: Uint8Array | string): Uint8Array {
  if (typeof input !== 'string') {
    if (ArrayBuffer.isView(input) && input.BYTES_PER_ELEMENT === 1) return input;
    throw new TypeError('Expected JSON text, as a string or a Uint8Array');
  }
  // Encoding would silently turn a lone surrogate into U+FFFD.
  if (input.isWellFormed()) return encode(input);
  const before = encoder.encode(input.slice(0, input.search(/\p{Surrogate}/u)));
  throw refusal(LONE_SURROGATE, before, before.length);
}

/** For a short text, a new buffer would cost more than canonicalizing it. */
function encode(text: string): Uint8Array {
  if (text.length * 3 > scratch.length) return encoder.encode(text);
  return scratch.subarray(0, encoder.encodeInto(text, scratch).written);
}

function refusal(explanation: Explanation, input: Uint8Array, offset: number): LakegateError {
  const { line, column } = positionOf(input, offset);
  return new LakegateError(explanation.code, messageOf(explanation, line, column), {
    line,
    column,
  });
}
