import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  LINE_FEED,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from './ascii.ts';
import { tokensOf } from './pointer.ts';

// Reads canonical JSON, indented or on one line, by byte ranges. No number passes through a
// double. Nothing is checked: the bytes must come from the kernel.

const decoder = new TextDecoder();

export type JsonKind = 'object' | 'array' | 'string' | 'number' | 'boolean' | 'null';

/**
 * Is given each member or element, and returns where its value ends, as `endOfValue` would. The
 * key, with its quotes, runs from `start` to `keyEnd`. An element has none, so those are equal.
 */
export type Visit = (start: number, keyEnd: number, valueStart: number, index: number) => number;

export function kindAt(json: Uint8Array, start = 0): JsonKind {
  const byte = json[start];
  if (byte === OPEN_OBJECT) return 'object';
  if (byte === OPEN_ARRAY) return 'array';
  if (byte === QUOTE) return 'string';
  if (byte === 0x6e) return 'null';
  return byte === 0x74 || byte === 0x66 ? 'boolean' : 'number';
}

export function endOfString(json: Uint8Array, start: number): number {
  let at = start + 1;
  while (at < json.length && json[at] !== QUOTE) at += json[at] === BACKSLASH ? 2 : 1;
  return at + 1;
}

export function endOfValue(json: Uint8Array, start: number): number {
  let at = start;
  if (json[at] === QUOTE) return endOfString(json, at);
  if (json[at] !== OPEN_OBJECT && json[at] !== OPEN_ARRAY) {
    while (!endsScalar(json[at])) at++;
    return at;
  }
  let depth = 0;
  do {
    const byte = json[at];
    if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
    at = byte === QUOTE ? endOfString(json, at) : at + 1;
  } while (depth > 0 && at < json.length);
  return at;
}

/** Visits the children of the object or array at `start`, and returns where it ends. */
export function eachChild(json: Uint8Array, start: number, visit: Visit): number {
  const isObject = json[start] === OPEN_OBJECT;
  let at = afterSpace(json, start + 1);
  for (let index = 0; !closes(json[at]); index++) {
    const keyEnd = isObject ? endOfString(json, at) : at;
    at = visit(at, keyEnd, isObject ? afterSpace(json, keyEnd + 1) : at, index);
    at = afterSpace(json, json[at] === COMMA ? at + 1 : at);
  }
  return at + 1;
}

/** The code points in the string from `start` to `end`, its quotes aside. */
export function charactersIn(json: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let at = start + 1; at < end - 1; at++) {
    const byte = json[at] as number;
    // Only control characters are escaped by number, so none is half of a pair.
    if (byte === BACKSLASH) at += json[at + 1] === 0x75 ? 5 : 1;
    if ((byte & 0xc0) !== 0x80) count++;
  }
  return count;
}

/** Whether the bytes from `start` to `end` are these. A key has one spelling, so this compares keys. */
export function holds(json: Uint8Array, start: number, end: number, bytes: Uint8Array): boolean {
  if (end - start !== bytes.length) return false;
  for (let at = 0; at < bytes.length; at++) if (json[start + at] !== bytes[at]) return false;
  return true;
}

/** A key or string as canonical JSON spells it. */
export function spelled(text: string): Uint8Array {
  return new TextEncoder().encode(JSON.stringify(text));
}

/** A string's text, or the JSON of any other value. */
export function textOf(value: Uint8Array): string {
  const json = decoder.decode(value);
  return value[0] === QUOTE ? JSON.parse(json) : json;
}

/** The bytes of the value that a JSON Pointer names. */
export function valueAt(json: Uint8Array, pointer: string): Uint8Array | undefined {
  return valueFinder(pointer)(json);
}

/** The same for many documents, with the pointer read once. */
export function valueFinder(pointer: string): (json: Uint8Array) => Uint8Array | undefined {
  const steps = tokensOf(pointer).map((token) => ({ token, key: spelled(token) }));
  return (json) => {
    let start = 0;
    for (const { token, key } of steps) {
      const kind = kindAt(json, start);
      if (kind !== 'object' && kind !== 'array') return undefined;
      let found: number | undefined;
      eachChild(json, start, (keyStart, keyEnd, valueStart, index) => {
        const isIt =
          kind === 'array' ? String(index) === token : holds(json, keyStart, keyEnd, key);
        if (isIt) found = valueStart;
        return isIt ? json.length : endOfValue(json, valueStart);
      });
      if (found === undefined) return undefined;
      start = found;
    }
    return json.subarray(start, endOfValue(json, start));
  };
}

function afterSpace(json: Uint8Array, start: number): number {
  let at = start;
  while (json[at] === SPACE || json[at] === LINE_FEED) at++;
  return at;
}

function closes(byte: number | undefined): boolean {
  return byte === CLOSE_OBJECT || byte === CLOSE_ARRAY || byte === undefined;
}

function endsScalar(byte: number | undefined): boolean {
  return byte === COMMA || byte === LINE_FEED || closes(byte);
}
