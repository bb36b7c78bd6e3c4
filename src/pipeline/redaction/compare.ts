import { CLOSE_ARRAY, CLOSE_OBJECT, COMMA, LINE_FEED, SPACE } from '../../canonical/ascii.ts';
import { eachChild, endOfValue, holds, kindAt, textOf } from '../../canonical/walk.ts';
import type { Matcher } from './matcher.ts';
import { hashInput, hashWith, type RootOf } from './rewrite.ts';

const SEPARATORS = [COMMA, SPACE, LINE_FEED];
/** With its quotes. */
const HASH_BYTES = 66;
const HASH = /^[\da-f]{64}$/;

/** What may differ between a value as it is sent and the same value as it once landed. */
export interface Allowance {
  /** A stored hash stands for its value if one of these secrets gives it. */
  readonly secrets: readonly string[];
  /** Today's sensitive fields. One that is dropped may be missing from what is stored. */
  readonly rules: RootOf | undefined;
  /** Top-level members that the sender changes from one attempt to the next. */
  readonly ignored: readonly string[];
}

/** Whether `stored` is `sent` under other sensitive fields. Each is a canonical document, or records. */
export function isRedactionOf(
  stored: Uint8Array,
  sent: Uint8Array,
  { secrets, rules, ignored }: Allowance
): boolean {
  let lastSecret: string | undefined;

  function isHashOf(hash: string, from: number): boolean {
    if (!HASH.test(hash) || kindAt(sent, from) === 'null') return false;
    const text = hashInput(sent.subarray(from, endOfValue(sent, from)));
    const givesHash = (secret?: string): boolean => !!secret && hashWith(secret, text) === hash;
    if (!givesHash(lastSecret)) lastSecret = secrets.find(givesHash);
    return lastSecret !== undefined;
  }

  /** The next member or element of the stored container, or its closing bracket. */
  function nextChild(at: number): number {
    while (SEPARATORS.includes(stored[at] as number)) at++;
    return at;
  }

  /** Where the stored value at `at` ends, if it matches the sent one at `from`. */
  function match(at: number, from: number, place?: Matcher, isRoot = false): number | undefined {
    const kind = kindAt(sent, from);
    if ((kind !== 'object' && kind !== 'array') || kind !== kindAt(stored, at)) {
      const value = stored.subarray(at, endOfValue(stored, at));
      const isSame =
        holds(sent, from, endOfValue(sent, from), value) ||
        (value.length === HASH_BYTES && isHashOf(textOf(value), from));
      return isSame ? at + value.length : undefined;
    }
    let next: number | undefined = nextChild(at + 1);
    // An element has no key to show that it was stored before it came to be dropped.
    let hasAll: boolean | undefined;
    const isWhole = (): boolean => {
      hasAll ??= lengthAt(stored, at) === lengthAt(sent, from);
      return hasAll;
    };
    eachChild(sent, from, (start, keyEnd, valueStart, index) => {
      if (next === undefined) return sent.length;
      const key = sent.subarray(start, keyEnd);
      const below = kind === 'object' ? place?.member(sent, start, keyEnd) : place?.element(index);
      const isStored = !isClosing(stored[next]) && holds(stored, next, next + key.length, key);
      const valueAt = kind === 'object' ? nextChild(next + key.length + 1) : next;
      const isText = below?.isXml && !['object', 'array'].includes(kindAt(sent, valueStart));
      const action = isText ? below.textAction : below?.action;
      if (isRoot && kind === 'object' && ignored.includes(textOf(key))) {
        if (isStored) next = nextChild(endOfValue(stored, valueAt));
      } else if (action !== 'drop' || (kind === 'object' ? isStored : isWhole())) {
        const end = isStored ? match(valueAt, valueStart, below) : undefined;
        next = end === undefined ? undefined : nextChild(end);
      }
      return endOfValue(sent, valueStart);
    });
    return next !== undefined && isClosing(stored[next]) ? next + 1 : undefined;
  }

  let at = 0;
  for (let from = 0; from < sent.length; from = endOfValue(sent, from) + 1) {
    if (at >= stored.length) return false;
    const end = match(at, from, rules?.(kindAt(sent, from) === 'array'), true);
    if (end === undefined) return false;
    at = end + 1;
  }
  return at >= stored.length;
}

function lengthAt(json: Uint8Array, array: number): number {
  let length = 0;
  eachChild(json, array, (start) => {
    length++;
    return endOfValue(json, start);
  });
  return length;
}

const isClosing = (byte: number | undefined): boolean =>
  byte === CLOSE_OBJECT || byte === CLOSE_ARRAY;
