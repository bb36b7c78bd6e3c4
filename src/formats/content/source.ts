import { LakegateError } from '../../base/errors/error.ts';
import { unsupported } from '../compression/errors.ts';

/** Enough for a file with a gzip member for each short row. */
const MAX_HEAD_CHUNKS = 500_000;

/** Small enough for the kernel that all requests share, and for the processor's cache. */
export const CHUNK_BYTES = 128 * 1024;

/** Bytes that can be read from any offset. */
export interface Ranges {
  /**
   * Valid until the next call. Fewer bytes come only at the end. `length` is at most 1 MiB.
   * `isScattered` says that it would not pay to fetch far ahead.
   */
  read(offset: number, length: number, isScattered?: boolean): Promise<Uint8Array>;
  /** Unset when only reading to the end would tell. */
  readonly size?: number | undefined;
  /** Set for what another layer of compression holds. */
  readonly isNested?: boolean | undefined;
}

export interface Chunks {
  /** Valid until the next call, and perhaps empty. Undefined once all is read and checked. */
  next(): Promise<Uint8Array | undefined>;
  /** Releases a native decoder. Nothing may be read afterwards. */
  close?(): void;
}

/** A file's content, a chunk at a time. `position` is plain JSON from which another can go on. */
export interface Source<Position = unknown> extends Chunks {
  /** How far into the file it has come. */
  readonly offset: number;
  readonly position: Position;
}

export function rangesOf(bytes: Uint8Array): Ranges {
  return {
    size: bytes.length,
    read: async (offset, length) => bytes.subarray(offset, offset + length),
  };
}

/** The same bytes, as if they ended at `end`. */
export function upTo(file: Ranges, end: number): Ranges {
  return {
    isNested: file.isNested,
    read: (offset, length) => file.read(offset, Math.max(0, Math.min(length, end - offset))),
  };
}

/** Ranges of content that comes only in order. To go back, it starts again from the first byte. */
export class SequentialRanges implements Ranges {
  #chunks: Chunks | undefined;
  #buffer = new Uint8Array();
  /** The offset of the buffer's first byte, and how many it holds. */
  #start = 0;
  #length = 0;
  #hasEnded = false;

  constructor(
    private readonly open: () => Chunks,
    readonly isNested = false,
    private readonly maxBytes = Number.POSITIVE_INFINITY
  ) {}

  async read(offset: number, length: number): Promise<Uint8Array> {
    if (this.#chunks === undefined || offset < this.#start) {
      this.close();
      this.#chunks = this.open();
      [this.#start, this.#length, this.#hasEnded] = [0, 0, false];
    }
    while (!this.#hasEnded && this.#start + this.#length < offset + length) {
      const chunk = await this.#chunks.next();
      if (chunk) this.#append(chunk, offset);
      else this.#hasEnded = true;
    }
    const from = offset - this.#start;
    return this.#buffer.subarray(from, Math.min(from + length, this.#length));
  }

  close(): void {
    this.#chunks?.close?.();
  }

  #append(chunk: Uint8Array, keptFrom: number): void {
    if (this.#length + chunk.length > this.#buffer.length) {
      const kept = this.#buffer.subarray(keptFrom - this.#start, this.#length);
      const needed = kept.length + chunk.length;
      if (needed > this.#buffer.length) this.#buffer = new Uint8Array(2 * needed);
      this.#buffer.set(kept);
      this.#start += this.#length - kept.length;
      this.#length = kept.length;
    }
    this.#buffer.set(chunk, this.#length);
    this.#length += chunk.length;
    if (this.#start + this.#length <= this.maxBytes) return;
    const message = `The file holds compressed data of more than ${this.maxBytes} bytes. Compress it once.`;
    throw new LakegateError('payload_too_large', message);
  }
}

/** At least the first `length` bytes, or all there are. It closes the source. */
export async function headOf(source: Chunks, length: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  try {
    for (let size = 0, count = 0; size < length; count++) {
      if (count === MAX_HEAD_CHUNKS) {
        throw unsupported('The file is nearly all empty gzip members or zstd frames.');
      }
      const chunk = await source.next();
      if (chunk === undefined) break;
      if (chunk.length > 0) chunks.push(new Uint8Array(chunk));
      size += chunk.length;
    }
  } finally {
    source.close?.();
  }
  return Buffer.concat(chunks);
}
