import { createHmac } from 'node:crypto';
import { LakegateError } from '../../base/errors/error.ts';
import { BACKSLASH, COMMA } from '../../canonical/ascii.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../../canonical/walk.ts';
import type { Action, Matcher } from './matcher.ts';

/** The rules for a record or a document, by whether it is an array. */
export type RootOf = (isArray: boolean) => Matcher;

/** Is shown each value that is dropped or hashed. */
export type OnValue = (value: Uint8Array) => void;

/**
 * Drops and hashes fields in canonical records, or in one canonical document. Records stay
 * canonical; a document needs its layout again. Gives `json` itself when no field is sensitive.
 */
export function rewrite(
  json: Uint8Array,
  rootOf: RootOf,
  limit: number,
  onValue?: OnValue,
  { keepsHashes = false } = {}
): Uint8Array {
  const output = new Splicer(json, limit);

  function walk(container: number, matcher: Matcher): number {
    const kind = kindAt(json, container);
    if (kind !== 'object' && kind !== 'array') return endOfValue(json, container);
    let lastEnd: number | undefined;
    return eachChild(json, container, (start, keyEnd, valueStart, index) => {
      const below =
        kind === 'object' ? matcher.member(json, start, keyEnd) : matcher.element(index);
      const action = below?.isXml ? xmlAction(below, kindAt(json, valueStart)) : below?.action;
      const end = below && !action ? walk(valueStart, below) : endOfValue(json, valueStart);
      if (action) onValue?.(json.subarray(valueStart, end));
      if (action === 'drop' && lastEnd === undefined) {
        output.splice(start, json[end] === COMMA ? end + 1 : end);
        return end;
      }
      if (action === 'drop') output.splice(lastEnd as number, end);
      else if (action && kindAt(json, valueStart) !== 'null') {
        const value = json.subarray(valueStart, end);
        const isKept = keepsHashes && isHash(value);
        if (!isKept) output.splice(valueStart, end, `"${action(hashInput(value))}"`);
      }
      lastEnd = end;
      return end;
    });
  }

  for (let at = 0; at < json.length; at++) at = walk(at, rootOf(kindAt(json, at) === 'array'));
  return output.finish();
}

function xmlAction(place: Matcher, kind: ReturnType<typeof kindAt>): Action | undefined {
  // Each item of a list gets the hash that it would have alone.
  if (kind === 'array') return place.action === 'drop' ? 'drop' : undefined;
  return kind === 'object' ? place.action : place.textAction;
}

const isHash = (value: Uint8Array): boolean =>
  value.length === 66 && kindAt(value) === 'string' && /^[\da-f]{64}$/.test(textOf(value));

export function hashWith(secret: string, text: Uint8Array | string): string {
  return createHmac('sha256', secret).update(text).digest('hex');
}

/** A string counts by its text, so that `42` in JSON and the cell `42` in CSV have one hash. */
export function hashInput(value: Uint8Array): Uint8Array | string {
  const kind = kindAt(value);
  if (kind === 'object' || kind === 'array')
    return canonicalizeRecord(value, { maxOutputBytes: value.length });
  if (kind !== 'string') return value;
  return value.includes(BACKSLASH) ? textOf(value) : value.subarray(1, -1);
}

/** Copies a text with some ranges replaced, from front to back. */
class Splicer {
  readonly #input: Uint8Array;
  readonly #limit: number;
  #output: Uint8Array = new Uint8Array();
  #length = 0;
  #copiedTo = 0;

  constructor(input: Uint8Array, limit: number) {
    this.#input = input;
    this.#limit = limit;
  }

  splice(start: number, end: number, ascii = ''): void {
    const needed = this.#length + start - this.#copiedTo + ascii.length;
    if (needed > this.#output.length) this.#grow(needed, this.#input.length - end);
    const output = this.#output;
    output.set(this.#input.subarray(this.#copiedTo, start), this.#length);
    const from = needed - ascii.length;
    for (let at = 0; at < ascii.length; at++) output[from + at] = ascii.charCodeAt(at);
    this.#length = needed;
    this.#copiedTo = end;
  }

  finish(): Uint8Array {
    if (this.#copiedTo === 0) return this.#input;
    this.splice(this.#input.length, this.#input.length);
    return this.#output.subarray(0, this.#length);
  }

  #grow(needed: number, unread: number): void {
    if (needed > this.#limit) throw tooLarge(this.#limit);
    const size = Math.ceil(needed * 1.5) + unread;
    // Two large buffers would not fit side by side, so a large one is the last.
    const larger = new Uint8Array(size > this.#limit / 2 ? this.#limit : size);
    larger.set(this.#output.subarray(0, this.#length));
    this.#output = larger;
  }
}

function tooLarge(limit: number): LakegateError {
  return new LakegateError(
    'too_large_to_redact',
    `With its sensitive fields replaced, the payload is past ${limit} bytes. Send it in parts, or as a file to /files.`,
    { details: { limit } }
  );
}
