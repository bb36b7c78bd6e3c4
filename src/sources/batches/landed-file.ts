import { LakegateError } from '../../base/errors/error.ts';
import { type FileContext, firstCheckpoint } from '../../formats/records/open.ts';
import type { Checkpoint } from '../../formats/records/reader.ts';
import { BlobChanged } from '../../lake/errors.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import {
  FRAME_BYTES,
  SEALED_FRAME_BYTES,
  Seal,
  unsealedSize,
} from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { BufferPool } from './buffer-pool.ts';
import { FileHash, STRETCH_BYTES } from './file-hash.ts';

/** Few enough requests for a step that hashes a whole stretch. */
const RANGE_FRAMES = (8 * 2 ** 20) / FRAME_BYTES;
/** Enough for the longest read, wherever it starts. */
const SCATTERED_FRAMES = 2 ** 20 / FRAME_BYTES + 1;

const pool = new BufferPool();

/** One version of a file in `landing/`, read by ranges and unsealed where it is sealed. */
export class LandedFile {
  readonly size: number;
  #start = 0;
  #length = 0;
  /** Reused: a response that is kept for a while waits for a full garbage collection. */
  readonly #range: Uint8Array;

  static async open(runtime: Runtime, path: string, etag?: string): Promise<LandedFile> {
    const blob = await runtime.lake.head(path);
    if (blob === undefined || (etag !== undefined && blob.etag !== etag)) throw changed(path);
    return new LandedFile(runtime.lake, blob, Seal.on(runtime, blob.metadata));
  }

  private constructor(
    private readonly lake: Lake,
    readonly blob: BlobInfo,
    private readonly seal: Seal | undefined
  ) {
    this.size = seal ? unsealedSize(blob.size) : blob.size;
    this.#range = pool.take(Math.min(RANGE_FRAMES * SEALED_FRAME_BYTES, blob.size));
  }

  /** Valid until the next call. Fewer bytes come only at the end of the file. `length` is at most 1 MiB. */
  async read(offset: number, length: number, isScattered = false): Promise<Uint8Array> {
    const end = Math.min(offset + length, this.size);
    if (offset >= end) return new Uint8Array();
    if (offset < this.#start || end > this.#start + this.#length) {
      await this.#load(offset, isScattered ? SCATTERED_FRAMES : RANGE_FRAMES);
    }
    return this.#range.subarray(offset - this.#start, end - this.#start);
  }

  /**
   * Where its rows begin. A file that an erasure has written anew says what it now is, and how many
   * lines were put above those that were sent, so that every row keeps its number.
   */
  async firstCheckpoint(context: FileContext): Promise<Checkpoint> {
    const { content_encoding, rewritten_as, added_lines = '0' } = this.blob.metadata;
    const settings = { ...context.settings, format: undefined };
    const first = await firstCheckpoint(this, {
      ...context,
      ...(rewritten_as && { contentType: rewritten_as, settings }),
      contentEncoding: content_encoding,
    });
    return { ...first, cursor: { ...first.cursor, line: first.cursor.line - Number(added_lines) } };
  }

  /**
   * Hashes the stretch that follows those given. After the last, there is a digest. That of a sealed
   * file is keyed, unless `isKnown` says that the lake has the plain one already.
   */
  async hashOn(
    earlier: readonly string[] = [],
    isKnown?: (digest: string) => Promise<boolean>
  ): Promise<{ hashed: string[]; digest?: string }> {
    const hash = new FileHash(earlier);
    const start = earlier.length * STRETCH_BYTES;
    const end = Math.min(start + STRETCH_BYTES, this.size);
    for (let offset = start; offset < end; offset += 2 ** 20) {
      hash.update(await this.read(offset, 2 ** 20));
    }
    if (end < this.size) return { hashed: hash.stretches };
    const digest = hash.digest();
    if (this.seal === undefined || (await isKnown?.(digest))) return { hashed: [], digest };
    return { hashed: [], digest: `keyed:${this.seal.fingerprint(digest)}` };
  }

  /** Nothing may be read afterwards. */
  close(): void {
    pool.give(this.#range);
  }

  async #load(offset: number, frames: number): Promise<void> {
    const { blob, seal } = this;
    const frame = Math.floor(offset / FRAME_BYTES);
    const stride = seal ? SEALED_FRAME_BYTES : FRAME_BYTES;
    const length = Math.min(frames * stride, blob.size - frame * stride);
    const range = this.#range.subarray(0, length);
    await this.lake.readInto(blob, frame * stride, range).catch((error) => {
      throw error instanceof BlobChanged ? changed(blob.path) : error;
    });
    this.#start = frame * FRAME_BYTES;
    // A seal opens in place.
    this.#length = (seal?.open(range, this.#start) ?? range).length;
  }
}

function changed(path: string): LakegateError {
  const message = `${path} has been changed or removed. Send the file again.`;
  return new LakegateError('landed_file_changed', message);
}
