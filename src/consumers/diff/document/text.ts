import { COMMA, LINE_FEED, SPACE } from '../../../canonical/ascii.ts';
import { bufferOf } from '../../../canonical/bytes.ts';
import { endOfValue } from '../../../canonical/walk.ts';
import { viewOf } from '../bytes.ts';

/** From here on, a native call is quicker than a loop. */
const NATIVE_BYTES = 96;

const closingLines: Buffer[] = [];

/** Canonical bytes, and the quick ways to move through them. */
export class Text {
  #buffer: Buffer | undefined;
  #view: DataView | undefined;

  constructor(readonly bytes: Uint8Array) {}

  get buffer(): Buffer {
    this.#buffer ??= bufferOf(this.bytes);
    return this.#buffer;
  }

  get view(): DataView {
    this.#view ??= viewOf(this.bytes);
    return this.#view;
  }

  /** Past white space and commas. */
  nextToken(start: number): number {
    const { bytes } = this;
    let at = start;
    for (let byte = bytes[at]; byte === SPACE || byte === LINE_FEED || byte === COMMA; ) {
      byte = bytes[++at];
    }
    return at;
  }

  /**
   * As `endOfValue`. No string holds a line feed, so an object or array that spans lines ends at
   * the first closing bracket of its own indentation, and a native search finds that.
   */
  endOf(start: number): number {
    const { bytes } = this;
    const opener = bytes[start] as number;
    // Braces differ from brackets by this one bit, and each closes with the byte after next.
    const spansLines = (opener | 0x20) === 0x7b && bytes[start + 1] === LINE_FEED;
    if (!spansLines || bytes.length - start < 2 * NATIVE_BYTES) return endOfValue(bytes, start);
    const indent = this.nextToken(start + 2) - start - 4;
    const kind = indent + (opener === 0x7b ? 1 : 0);
    closingLines[kind] ??= Buffer.from(`\n${' '.repeat(indent)}${String.fromCharCode(opener + 2)}`);
    const found = this.buffer.indexOf(closingLines[kind], start);
    return found < 0 ? bytes.length : found + indent + 2;
  }

  /** Whether so many bytes from `start` are those of `other` from `otherStart`. */
  agrees(start: number, other: Text, otherStart: number, length: number): boolean {
    const { bytes } = this;
    const otherBytes = other.bytes;
    const otherEnd = otherStart + length;
    if (otherEnd > otherBytes.length) return false;
    if (length >= NATIVE_BYTES) {
      return this.buffer.compare(otherBytes, otherStart, otherEnd, start, start + length) === 0;
    }
    for (let at = 0; at < length; at++) {
      if (bytes[start + at] !== otherBytes[otherStart + at]) return false;
    }
    return true;
  }
}
