import { LakegateError } from '../../base/errors/error.ts';
import { CLOSE_ARRAY, COMMA, LINE_FEED, OPEN_ARRAY, OPEN_OBJECT } from '../../canonical/ascii.ts';
import { isSpace, Minifier } from '../../canonical/minify.ts';
import { MAX_RECORD_BYTES, recordTooLarge } from './window.ts';

/** What may come next. `objects` is a file of objects with no array around them. */
export type Expected = 'start' | 'first' | 'item' | 'comma' | 'nothing' | 'objects';

const VALUE_STARTS = new Set(Buffer.from('{["-0123456789tfn'));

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
        if (byte === CLOSE_ARRAY) throw this.fault('JSON does not allow a trailing comma');
        throw this.fault('Expected a value');
    }
  }

  /** False, with nothing copied, when the item does not end in these bytes. */
  private copyItem(): boolean {
    const { bytes, out, at } = this;
    const minifier = new Minifier(out, this.length);
    const end = minifier.copy(bytes, at);
    if (minifier.hasBrokenString)
      throw this.fault('A string is not closed on its line, in the item');
    if (end === undefined ? bytes.length - at >= MAX_RECORD_BYTES : end - at > MAX_RECORD_BYTES) {
      throw recordTooLarge(this.line, 'Send the records as one array, or as NDJSON.');
    }
    if (end === undefined) return false;
    out[minifier.length] = LINE_FEED;
    this.itemLines.push(this.line);
    this.at = end;
    this.line += minifier.lineFeeds;
    this.length = minifier.length + 1;
    return true;
  }
}
