import { LakegateError } from '../../base/errors/error.ts';
import {
  BACKSLASH,
  CARRIAGE_RETURN,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  LINE_FEED,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from '../../canonical/ascii.ts';
import { MAX_RECORD_BYTES, recordTooLarge } from './window.ts';

/** What may come next. `objects` is a file of objects with no array around them. */
export type Expected = 'start' | 'first' | 'item' | 'comma' | 'nothing' | 'objects';

const VALUE_STARTS = new Set(Buffer.from('{["-0123456789tfn'));

const isSpace = (byte: number): boolean =>
  byte === SPACE || byte === LINE_FEED || byte === CARRIAGE_RETURN || byte === 0x09;

/** Puts the whole items of a JSON array each on a line. The kernel then checks what is in them. */
export class ItemSplitter {
  readonly out: Uint8Array;
  length = 0;
  /** How much of the input is done with. */
  at = 0;
  /** The line in the file on which each item starts. */
  readonly itemLines: number[] = [];

  constructor(
    private readonly bytes: Uint8Array,
    public expected: Expected,
    public line: number
  ) {
    this.out = new Uint8Array(Math.ceil(bytes.length * 1.5) + 1);
  }

  split(): void {
    for (const { bytes } = this; this.at < bytes.length; ) {
      const byte = bytes[this.at] as number;
      const next = isSpace(byte) ? this.expected : this.afterSign(byte);
      if (next === undefined) {
        if (!this.copyItem()) return;
        if (this.expected !== 'objects') this.expected = 'comma';
      } else if (next !== this.expected && next === 'objects') this.expected = next;
      else {
        this.expected = next;
        if (byte === LINE_FEED) this.line++;
        this.at++;
      }
    }
  }

  fault(what: string): LakegateError {
    return new LakegateError('invalid_json', `${what} at line ${this.line}.`, { line: this.line });
  }

  /** What is expected after this byte. Undefined when it starts an item. */
  private afterSign(byte: number): Expected | undefined {
    switch (this.expected) {
      case 'start':
        return byte === OPEN_ARRAY ? 'first' : 'objects';
      case 'objects':
        if (byte === OPEN_OBJECT) return undefined;
        throw this.fault('Expected an array of records, or one object after another,');
      case 'comma':
        if (byte === COMMA || byte === CLOSE_ARRAY) return byte === COMMA ? 'item' : 'nothing';
        throw this.fault('Expected a comma or the end of the array');
      case 'nothing':
        throw this.fault('Text follows the end of the array');
      default:
        if (byte === CLOSE_ARRAY && this.expected === 'first') return 'nothing';
        // The kernel would pass over a byte order mark at the start of a line.
        if (VALUE_STARTS.has(byte)) return undefined;
        throw this.fault('Expected a value');
    }
  }

  /** False, with nothing copied, when the item does not end in these bytes. */
  private copyItem(): boolean {
    const { bytes, out } = this;
    const stop = Math.min(bytes.length, this.at + MAX_RECORD_BYTES);
    let { at, length, line } = this;
    let depth = 0;
    let hasEnded = false;
    while (at < stop && !hasEnded) {
      let byte = bytes[at] as number;
      hasEnded = depth === 0 && (byte === COMMA || byte === CLOSE_ARRAY || isSpace(byte));
      if (hasEnded) break;
      if (byte === QUOTE) {
        do {
          if (byte < SPACE) throw this.fault('A string is not closed on its line, in the item');
          out[length++] = byte;
          // What a backslash escapes cannot end the string. The kernel refuses any other escape.
          if (byte === BACKSLASH) out[length++] = Math.max(bytes[++at] ?? 0, SPACE);
          byte = bytes[++at] ?? QUOTE;
        } while (byte !== QUOTE);
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) hasEnded = --depth === 0;
      else if (byte === LINE_FEED || byte === CARRIAGE_RETURN) {
        if (byte === LINE_FEED) line++;
        byte = SPACE;
      }
      out[length++] = byte;
      at++;
    }
    if (!hasEnded && stop - this.at < MAX_RECORD_BYTES) return false;
    if (!hasEnded) throw recordTooLarge(this.line, 'Send the records as one array, or as NDJSON.');
    out[length] = LINE_FEED;
    this.itemLines.push(this.line);
    Object.assign(this, { at, line, length: length + 1 });
    return true;
  }
}
