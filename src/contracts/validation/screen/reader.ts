import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from '../../../canonical/ascii.ts';
import type { Effort } from '../runtime/effort.ts';
import { WHOLE_BYTES } from '../runtime/windowed.ts';

const EACH = 0x01010101;
const HIGH_BITS = 0x80808080 | 0;
/** Strings are cut from a text of about this size, since each call to a decoder is slow. */
const TEXT_BYTES = 32 * 1024;

/** Thrown for a value that only Ajv can judge. */
export const UNREAD = new Error('Left to Ajv');

const decoder = new TextDecoder();

/** A text as the words of its bytes. The last word overlaps the one before. */
export interface Spelling {
  readonly words: readonly number[];
  readonly size: number;
}

export function spellingOf(text: string): Spelling {
  const bytes = Buffer.from(text);
  const size = bytes.length;
  const wordAt = (_: unknown, index: number): number =>
    bytes.readInt32LE(Math.min(4 * index, size - 4));
  return { words: Array.from({ length: size < 4 ? 0 : Math.ceil(size / 4) }, wordAt), size };
}

/** Finds its way through JSON from the kernel, four bytes at a time. */
export class Reader {
  readonly json: Uint8Array;
  readonly effort: Effort;
  /** Whether the string last scanned is ASCII with no escape. */
  isVerbatim = false;
  readonly #view: DataView;
  readonly #lastWord: number;
  #text = '';
  #textStart = 0;

  constructor({ buffer, byteOffset, length }: Uint8Array, effort: Effort) {
    // A `Buffer` would make each read polymorphic.
    this.json = new Uint8Array(buffer, byteOffset, length);
    this.#view = new DataView(buffer, byteOffset, length);
    this.#lastWord = length - 4;
    this.effort = effort;
  }

  afterSpace(start: number): number {
    return (this.json[start] as number) > SPACE ? start : this.#afterGap(start);
  }

  #afterGap(start: number): number {
    const { json } = this;
    let at = start + 1;
    while (at <= this.#lastWord && this.#view.getInt32(at, true) === EACH * SPACE) at += 4;
    while ((json[at] as number) <= SPACE) at++;
    return at;
  }

  endOfString(start: number): number {
    const view = this.#view;
    const lastWord = this.#lastWord;
    let at = start + 1;
    for (; at <= lastWord; at += 4) {
      const word = view.getInt32(at, true);
      const marks = zeroBytes(word ^ (EACH * QUOTE)) | zeroBytes(word ^ (EACH * BACKSLASH));
      const stops = (marks | word) & HIGH_BITS;
      if (stops === 0) continue;
      at += (31 - Math.clz32(stops & -stops)) >> 3;
      break;
    }
    this.isVerbatim = true;
    return this.json[at] === QUOTE ? at + 1 : this.#endOfAnyString(at);
  }

  #endOfAnyString(from: number): number {
    const { json } = this;
    let at = from;
    for (; at < json.length && json[at] !== QUOTE; at += json[at] === BACKSLASH ? 2 : 1) {
      if (json[at] === BACKSLASH || (json[at] as number) > 0x7f) this.isVerbatim = false;
    }
    return at + 1;
  }

  endOfContainer(start: number): number {
    const { json } = this;
    let at = start;
    let depth = 0;
    do {
      const byte = json[at] as number;
      if (byte === QUOTE) at = this.endOfString(at);
      else if (byte <= SPACE) at = this.afterSpace(at);
      else {
        if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
        else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
        at++;
      }
    } while (depth > 0 && at < json.length);
    return at;
  }

  holds(start: number, { words, size }: Spelling): boolean {
    const view = this.#view;
    const last = start + size - 4;
    if (last > this.#lastWord || size < 4) return false;
    let index = 0;
    for (let at = start; at < last; at += 4) {
      if (view.getInt32(at, true) !== words[index++]) return false;
    }
    return view.getInt32(last, true) === words[index];
  }

  /** The value of the string last scanned. */
  stringAt(start: number, end: number): string {
    if (!this.isVerbatim || end - start > WHOLE_BYTES) return JSON.parse(this.textAt(start, end));
    if (start < this.#textStart || end > this.#textStart + this.#text.length) {
      const { buffer, byteOffset, length } = this.json;
      const size = Math.min(Math.max(TEXT_BYTES, end - start), length - start);
      this.effort.spend(size >> 6);
      this.#text = Buffer.from(buffer, byteOffset + start, size).toString('latin1');
      this.#textStart = start;
    }
    return this.#text.slice(start + 1 - this.#textStart, end - 1 - this.#textStart);
  }

  textAt(start: number, end: number): string {
    if (end - start > WHOLE_BYTES) throw UNREAD;
    this.effort.spend(8 + ((end - start) >> 2));
    return decoder.decode(this.json.subarray(start, end));
  }
}

/** Sets the high bit of the first byte that is zero, and of none before it. */
function zeroBytes(word: number): number {
  return (word - EACH) & ~word;
}
