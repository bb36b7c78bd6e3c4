import { decodeText } from '../text.ts';
import type { Source } from './source.ts';

export interface Utf8Position<Inner> {
  readonly kind: 'utf8';
  readonly encoding: string;
  readonly inner: Inner;
  /** Bytes that are read and not yet converted, in base64. */
  readonly held: string;
}

/** A text with no place to cut in so many bytes is converted whole, and fails if it must. */
const MAX_HELD_BYTES = 4 * 2 ** 20;

/** Converts to UTF-8. A decoder's state cannot be stored, so it cuts only between characters. */
export class Utf8Source<Inner> implements Source<Utf8Position<Inner>> {
  #held: Buffer;

  constructor(
    private readonly inner: Source<Inner>,
    private readonly encoding: string,
    held: string
  ) {
    this.#held = Buffer.from(held, 'base64');
  }

  get offset(): number {
    return this.inner.offset;
  }

  get position(): Utf8Position<Inner> {
    const { encoding, inner } = this;
    return { kind: 'utf8', encoding, inner: inner.position, held: this.#held.toString('base64') };
  }

  async next(): Promise<Uint8Array | undefined> {
    const chunk = await this.inner.next();
    if (chunk === undefined && this.#held.length === 0) return undefined;
    const bytes = chunk ? Buffer.concat([this.#held, chunk]) : this.#held;
    const cut = chunk && bytes.length < MAX_HELD_BYTES ? this.#lastCut(bytes) : bytes.length;
    this.#held = bytes.subarray(cut);
    return Buffer.from(decodeText(bytes.subarray(0, cut), this.encoding));
  }

  close(): void {
    this.inner.close?.();
  }

  #lastCut(bytes: Buffer): number {
    if (this.encoding.startsWith('utf-16')) {
      const unitAt = (at: number): number =>
        this.encoding === 'utf-16be' ? bytes.readUInt16BE(at) : bytes.readUInt16LE(at);
      // Not inside a surrogate pair, nor before U+FEFF, which would be taken for a byte order mark.
      let cut = (bytes.length & ~1) - 2;
      while (cut > 0 && (unitAt(cut) >> 10 === 0x37 || unitAt(cut) === 0xfeff)) cut -= 2;
      return Math.max(cut, 0);
    }
    // No byte below "0" is part of a longer character, but ISO-2022-JP shifts until its line ends.
    const below = this.encoding === 'iso-2022-jp' ? 0x0e : 0x30;
    return bytes.findLastIndex((byte) => byte < below) + 1;
  }
}
