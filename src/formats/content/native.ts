// zstd, Brotli and Deflate outside gzip and zip are read by the runtime's own decoders. These hold
// only a window of the content, but cannot save their state. So to go on from a position, the frame
// is inflated again from its start, and what was given before is passed over.

import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { LakegateError } from '../../base/errors/error.ts';
import { Claim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { damaged, unsupported } from '../compression/errors.ts';
import { hasZlibHeader } from '../compression/signature.ts';
import { CHUNK_BYTES, type Ranges, type Source } from './source.ts';

export interface NativePosition {
  readonly kind: 'native';
  readonly codec: 'zstd' | 'br' | 'deflate';
  /** Where the frame starts in the file. Only zstd has more than one. */
  readonly start: number;
  /** How much of the frame's content has been given. */
  readonly given: number;
  /** How far the file had been read by then. */
  readonly offset: number;
  /** Set once a whole frame has been read, after which the data may end. */
  readonly isAfterFrame?: boolean;
}

type Decoder = Transform & zlib.Zlib;

/** Passing over more would take most of the CPU time that a step has. */
export const MAX_FRAME_BYTES = 4096 * MIB;
const SLICE_BYTES = 64 * 1024;
/** zstd's levels up to 20 stay within the first, and those up to 19 within the second. */
const WINDOW_LOG = { outermost: 25, nested: 23 };
const BROTLI_WINDOW_BYTES = 16 * MIB;
const ZSTD_D_WINDOW_LOG_MAX = 100;

export const startOfNative = (codec: NativePosition['codec'], start = 0): NativePosition => ({
  kind: 'native',
  codec,
  start,
  given: 0,
  offset: start,
});

/** Gives chunks of one size, so that they do not depend on where a decoder was started. */
export class NativeSource implements Source<NativePosition> {
  position: NativePosition;
  #frame: Frame | undefined;
  readonly #claim = new Claim();
  readonly #chunk = new Uint8Array(CHUNK_BYTES);

  constructor(
    private readonly file: Ranges,
    position: NativePosition
  ) {
    this.position = position;
  }

  get offset(): number {
    return this.position.offset;
  }

  async next(): Promise<Uint8Array | undefined> {
    const { codec, start, given, isAfterFrame } = this.position;
    if (this.#frame === undefined) {
      const head = await this.file.read(start, SLICE_BYTES);
      if (isAfterFrame && head.length === 0) return undefined;
      if (isAfterFrame && codec !== 'zstd') return this.#padding(head);
      this.#frame = new Frame(codec, await this.#decoderFor(head), this.file, start);
      await this.#frame.take(given);
    }
    const length = await this.#frame.take(CHUNK_BYTES, this.#chunk);
    if (given + length > MAX_FRAME_BYTES) {
      const message = `The ${codec} data inflates to more than ${MAX_FRAME_BYTES} bytes in one frame. Use gzip, or several zstd frames as pzstd writes them.`;
      throw new LakegateError('payload_too_large', message);
    }
    const { offset } = this.#frame;
    if (length === CHUNK_BYTES) this.position = { ...this.position, given: given + length, offset };
    else {
      this.close();
      this.position = { ...startOfNative(codec, offset), isAfterFrame: true };
    }
    return this.#chunk.subarray(0, length);
  }

  close(): void {
    this.#frame?.close();
    this.#frame = undefined;
    this.#claim.shrinkTo(0);
  }

  #padding(bytes: Uint8Array): Uint8Array {
    const { codec, start } = this.position;
    if (bytes.some((byte) => byte !== 0)) throw damaged(codec, 'other bytes follow its end');
    this.position = { ...startOfNative(codec, start + bytes.length), isAfterFrame: true };
    return new Uint8Array();
  }

  async #decoderFor(head: Uint8Array): Promise<Decoder> {
    const options = { chunkSize: SLICE_BYTES };
    if (this.position.codec === 'deflate') {
      return hasZlibHeader(head) ? zlib.createInflate(options) : zlib.createInflateRaw(options);
    }
    if (this.position.codec === 'br') {
      await this.#claim.resize(BROTLI_WINDOW_BYTES);
      return zlib.createBrotliDecompress(options);
    }
    const create = (zlib as { createZstdDecompress?: (options: object) => Decoder })
      .createZstdDecompress;
    if (create === undefined) throw unsupported('To read zstd in parts takes Node 22.15 or later.');
    const windowLog = WINDOW_LOG[this.file.isNested ? 'nested' : 'outermost'];
    // RFC 8878, 3.1.1.1. A frame in a single segment states no window.
    const [flags = 0, window = 0] = head.subarray(4);
    const statedLog = flags & 0x20 ? windowLog : 10 + Math.ceil(window / 8);
    await this.#claim.resize(2 ** Math.min(statedLog, windowLog));
    return create({ ...options, params: { [ZSTD_D_WINDOW_LOG_MAX]: windowLog } });
  }
}

/** Feeds a decoder only when it has nothing left to give, which bounds what it holds. */
class Frame {
  #pending: Uint8Array = new Uint8Array();
  #fed = 0;
  #isWriting = false;
  #isAllFed = false;
  #hasEnded = false;
  #error: Error | undefined;
  #wake: (() => void) | undefined;

  constructor(
    private readonly codec: string,
    private readonly decoder: Decoder,
    private readonly file: Ranges,
    private readonly start: number
  ) {
    const wake = (): void => this.#wake?.();
    decoder.on('readable', wake).on('end', wake);
    decoder.on('error', (error) => {
      this.#error = error;
      wake();
    });
  }

  /** Where the frame ends in the file, once it has. Until then, how far the file has been read. */
  get offset(): number {
    return this.start + (this.#hasEnded ? this.decoder.bytesWritten : this.#fed);
  }

  /** Takes so many bytes, and keeps them only if there is a `target`. Fewer come only at the end. */
  async take(length: number, target?: Uint8Array): Promise<number> {
    let taken = 0;
    while (taken < length && !this.#hasEnded) {
      if (this.#pending.length === 0) await this.#advance();
      const bytes = this.#pending.subarray(0, length - taken);
      target?.set(bytes, taken);
      this.#pending = this.#pending.subarray(bytes.length);
      taken += bytes.length;
    }
    return taken;
  }

  close(): void {
    this.decoder.destroy();
  }

  async #advance(): Promise<void> {
    const { decoder, codec } = this;
    if (this.#error) throw refusalOf(codec, this.#error);
    const output: Uint8Array | null = decoder.read();
    if (output) this.#pending = output;
    else if (this.#isWriting && !decoder.readableEnded) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    } else if (decoder.bytesWritten < this.#fed + Number(this.#isAllFed)) this.#hasEnded = true;
    else if (this.#isAllFed) throw damaged(codec, 'unexpected end of file');
    else await this.#feed();
  }

  /**
   * A decoder shows that its frame has ended by leaving input over, so one byte is put after the
   * last of the file. If it takes that too, the frame is cut short.
   */
  async #feed(): Promise<void> {
    const bytes = await this.file.read(this.start + this.#fed, SLICE_BYTES + 1);
    const slice = bytes.subarray(0, SLICE_BYTES);
    this.#isAllFed = bytes.length === slice.length;
    this.#fed += slice.length;
    this.#isWriting = true;
    this.decoder.write(this.#isAllFed ? Buffer.concat([slice, Buffer.of(0)]) : slice, (error) => {
      this.#error ??= error ?? undefined;
      this.#isWriting = false;
      this.#wake?.();
    });
  }
}

function refusalOf(codec: string, error: Error): LakegateError {
  if (!/too much memory/i.test(error.message)) {
    return damaged(codec, error.message.toLowerCase(), error);
  }
  return unsupported(
    'The zstd data needs too large a window. Compress it without --long and --ultra.'
  );
}
