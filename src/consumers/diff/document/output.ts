const FIRST_BYTES = 256;
/** Up to here, a loop is quicker than two native calls. */
const SHORT_TEXT = 64;
const MAX_CHUNK_BYTES = 2 ** 20;

export class OutputFull extends Error {}

/** Gathers a result in few buffers, since an object for each small piece would outweigh it. */
export class Output {
  readonly #full: Uint8Array[] = [];
  #chunk = Buffer.allocUnsafe(FIRST_BYTES);
  #used = 0;
  #size = 0;

  constructor(readonly limit: number) {}

  text(text: string): void {
    if (text.length <= SHORT_TEXT && this.#ascii(text)) return;
    const length = Buffer.byteLength(text);
    const at = this.#take(length);
    this.#chunk.write(text, at, length);
  }

  bytes(bytes: Uint8Array): void {
    const at = this.#take(bytes.length);
    this.#chunk.set(bytes, at);
  }

  finish(): Uint8Array {
    const last = this.#chunk.subarray(0, this.#used);
    return this.#full.length === 0 ? last : Buffer.concat([...this.#full, last]);
  }

  #ascii(text: string): boolean {
    const chunk = this.#chunk;
    const used = this.#used;
    if (used + text.length > chunk.length) return false;
    for (let at = 0; at < text.length; at++) {
      const unit = text.charCodeAt(at);
      if (unit > 0x7f) return false;
      chunk[used + at] = unit;
    }
    this.#take(text.length);
    return true;
  }

  #take(length: number): number {
    this.#size += length;
    if (this.#size > this.limit) throw new OutputFull();
    if (this.#used + length > this.#chunk.length) {
      this.#full.push(this.#chunk.subarray(0, this.#used));
      this.#chunk = Buffer.allocUnsafe(Math.max(length, Math.min(this.#size, MAX_CHUNK_BYTES)));
      this.#used = 0;
    }
    this.#used += length;
    return this.#used - length;
  }
}
