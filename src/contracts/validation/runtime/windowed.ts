// A large document as objects would take up to thirty times its size. Here each large container is
// a view that parses a window of its members when they are asked for.

import { OPEN_ARRAY, OPEN_OBJECT, QUOTE } from '../../../canonical/ascii.ts';
import { charactersIn, eachChild, endOfValue } from '../../../canonical/walk.ts';

/** The most JSON that is parsed whole: one document, or the records of one call. */
export const WHOLE_BYTES = 256 * 1024;
const WINDOW_BYTES = 64 * 1024;
/** So many windows stay parsed. A check is done with a member before it reads the next. */
export const OPEN_WINDOWS = 2;

/** A longer string is never decoded, since it may take four times its size to do so. */
export const MAX_TEXT_BYTES = 6 * 2 ** 20;
/** For names and numbers in a document past `MAX_TEXT_BYTES`. Many are held at a time. */
export const MAX_TOKEN_BYTES = 16 * 1024;

/** Starts the stand-in for a string past `MAX_TEXT_BYTES`. No canonical string starts so. */
const UNDECODED = '\udfff';

/** A check needs a value that is too long to hold. */
export class TooLong extends Error {}

/** The characters in the string that this stands in for. Undefined for a real string. */
export function undecodedLength(text: string): number | undefined {
  return text[0] === UNDECODED ? Number(text.slice(1)) : undefined;
}

/** For a keyword that reads the characters, which a stand-in lacks. */
export function decoded(text: string): string {
  if (text[0] === UNDECODED) throw new TooLong();
  return text;
}

/** Parses the text of `bytes` between two brackets, which may be empty. */
export type Parse = (bytes: Uint8Array, open: string, close: string) => unknown;

type Key = number | string;

/** Neighbouring members of a large container, or one member that is large itself. */
interface Run {
  /** The index of its first item, or the name of its first property. */
  readonly first: Key;
  readonly names: () => readonly string[];
  readonly has: (name: string) => boolean;
  readonly get: (key: Key) => unknown;
}

/** What `JSON.parse` would give for canonical JSON with no white space, whose names are in order. */
export function parseInWindows(
  json: Uint8Array,
  parse: Parse,
  windowBytes = WINDOW_BYTES
): unknown {
  const maxTokenBytes = json.length > MAX_TEXT_BYTES ? MAX_TOKEN_BYTES : json.length;
  let open: { bytes: Uint8Array; value: unknown; isScalar: boolean }[] = [];
  /** Gives the value that was last passed over, if that is large. */
  let large: (() => unknown) | undefined;

  function parsed(bytes: Uint8Array, brackets: string): unknown {
    for (const window of open) if (window.bytes === bytes) return window.value;
    const isScalar = brackets === '';
    // Two long strings are never held together.
    open = open.slice(0, OPEN_WINDOWS - 1).filter((window) => !(isScalar && window.isScalar));
    const value = parse(bytes, brackets.charAt(0), brackets.charAt(1));
    open.unshift({ bytes, value, isScalar });
    return value;
  }

  function windowOf(start: number, end: number, first: Key): Run {
    const bytes = json.subarray(start, end);
    const isArray = typeof first === 'number';
    const read = (): Record<Key, unknown> =>
      parsed(bytes, isArray ? '[]' : '{}') as Record<Key, unknown>;
    return {
      first,
      names: () => Object.keys(read()),
      has: (name) => Object.hasOwn(read(), name),
      get: (key) => read()[isArray ? (key as number) - first : key],
    };
  }

  function scalarAt(start: number, end: number): () => unknown {
    const bytes = json.subarray(start, end);
    if (bytes.length <= MAX_TEXT_BYTES) return () => parsed(bytes, '');
    const standIn = UNDECODED + charactersIn(json, start, end);
    return () => standIn;
  }

  function keyAt(isArray: boolean, start: number, index: number): Key {
    return isArray ? index : (parse(json.subarray(start, endOfValue(json, start)), '', '') as Key);
  }

  function pass(start: number): number {
    if (json[start] === OPEN_ARRAY || json[start] === OPEN_OBJECT) return passContainer(start);
    const end = endOfValue(json, start);
    if (end - start > maxTokenBytes && json[start] !== QUOTE) throw new TooLong();
    large = end - start > windowBytes ? scalarAt(start, end) : undefined;
    return end;
  }

  function passContainer(container: number): number {
    const isArray = json[container] === OPEN_ARRAY;
    let runs: Run[] | undefined;
    let runStart = container + 1;
    let runIndex = 0;
    let count = 0;
    const end = eachChild(json, container, (start, keyEnd, valueStart, index) => {
      if (keyEnd - start > maxTokenBytes) throw new TooLong();
      const valueEnd = pass(valueStart);
      count++;
      if (large === undefined && valueEnd - runStart <= windowBytes) return valueEnd;
      runs ??= [];
      if (start > runStart)
        runs.push(windowOf(runStart, start - 1, keyAt(isArray, runStart, runIndex)));
      if (large) runs.push(runOfOne(keyAt(isArray, start, index), large));
      [runStart, runIndex] = large ? [valueEnd + 1, index + 1] : [start, index];
      return valueEnd;
    });
    large = undefined;
    if (runs === undefined) return end;
    if (end - 1 > runStart)
      runs.push(windowOf(runStart, end - 1, keyAt(isArray, runStart, runIndex)));
    const view = isArray ? arrayView(runs, count, json.subarray(container, end)) : objectView(runs);
    large = (): unknown => view;
    return end;
  }

  pass(0);
  return large ? large() : parse(json, '', '');
}

function runOfOne(first: Key, read: () => unknown): Run {
  return {
    first,
    names: () => [first as string],
    has: (name) => name === first,
    get: (key) => (key === first ? read() : undefined),
  };
}

const objectViews = new WeakMap<object, readonly Run[]>();
const arrayViews = new WeakMap<object, Uint8Array>();

/** Like `Object.keys`, but it never holds all the names of a view at once. */
export function namesOf(value: object): Iterable<string> {
  const runs = objectViews.get(value);
  return runs ? namesIn(runs) : Object.keys(value);
}

function* namesIn(runs: readonly Run[]): Generator<string> {
  for (const run of runs) yield* run.names();
}

export function isView(value: object): boolean {
  return objectViews.has(value) || arrayViews.has(value);
}

/** The JSON of an array that is a view. */
export function jsonOf(items: unknown[]): Uint8Array | undefined {
  return arrayViews.get(items);
}

function runWith(runs: readonly Run[], key: Key): Run {
  let [low, high] = [0, runs.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((runs[middle] as Run).first <= key) low = middle;
    else high = middle - 1;
  }
  return runs[low] as Run;
}

function arrayView(runs: readonly Run[], length: number, json: Uint8Array): unknown[] {
  const view = new Proxy([], {
    get(target, key): unknown {
      if (key === 'length') return length;
      const index = typeof key === 'string' ? Number(key) : Number.NaN;
      return index < length ? runWith(runs, index).get(index) : Reflect.get(target, key);
    },
  });
  arrayViews.set(view, json);
  return view;
}

function objectView(runs: readonly Run[]): object {
  const has = (key: string | symbol): key is string =>
    typeof key === 'string' && runWith(runs, key).has(key);
  const get = (target: object, key: string | symbol): unknown =>
    has(key) ? runWith(runs, key).get(key) : Reflect.get(target, key);
  const view = new Proxy(
    {},
    {
      get,
      getOwnPropertyDescriptor: (target, key) =>
        has(key)
          ? { configurable: true, enumerable: true, get: () => get(target, key) }
          : undefined,
      ownKeys: () => [...namesIn(runs)],
    }
  );
  objectViews.set(view, runs);
  return view;
}
