// zstd, Brotli and Deflate outside gzip and zip are read by the runtime's own decoders. These hold
// only a window of the content, but cannot save their state. So to go on from a position, the frame
// is inflated again from its start, and what was given before is passed over.

import { LakegateError } from '../../base/errors/error.ts';
import { Claim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { Decoder, type DecoderKind } from '../compression/decoder.ts';
import { damaged } from '../compression/errors.ts';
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

/** Passing over more would take most of the CPU time that a step has. */
const MAX_FRAME_BYTES = 4096 * MIB;
/** Frames often hold a power of two, and the end of one that just fills a chunk goes unnoticed. */
const ODD_CHUNK_BYTES = CHUNK_BYTES - 1;
const SLICE_BYTES = 64 * 1024;
/** zstd's levels up to 20 stay within the first, and those up to 19 within the second. */
const WINDOW_LOG = { outermost: 25, nested: 23 };
const BROTLI_WINDOW_BYTES = 16 * MIB;

export const startOfNative = (codec: NativePosition['codec'], start = 0): NativePosition => ({
  kind: 'native',
  codec,
  start,
  given: 0,
  offset: start,
});

/** Gives chunks of one size, so that they do not depend on where it was last stopped. */
export class NativeSource implements Source<NativePosition> {
  position: NativePosition;
  #decoder: Decoder | undefined;
  /** Of the decoder's next input. Unset until it has started on the frame. */
  #at: number | undefined;
  readonly #claim = new Claim();
  readonly #chunk = new Uint8Array(ODD_CHUNK_BYTES);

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
    if (this.#at === undefined) {
      const head = await this.file.read(start, SLICE_BYTES);
      if (isAfterFrame && head.length === 0) return undefined;
      if (isAfterFrame && codec !== 'zstd') return this.#padding(head);
      const { kind, windowBytes } = decoderFor(codec, head, this.file.isNested);
      await this.#claim.growTo(windowBytes);
      this.#decoder ??= Decoder.take(kind);
      this.#at = start;
      for (let passed = 0; passed < given; passed += ODD_CHUNK_BYTES) await this.#fill();
    }
    const length = await this.#fill();
    if (given + length > MAX_FRAME_BYTES) {
      const message = `The ${codec} data inflates to more than ${MAX_FRAME_BYTES} bytes in one frame. Use gzip, or several zstd frames as pzstd writes them.`;
      throw new LakegateError('payload_too_large', message);
    }
    if (length < ODD_CHUNK_BYTES) this.#endFrame(this.#at);
    else this.position = { ...this.position, given: given + length, offset: this.#at };
    return this.#chunk.subarray(0, length);
  }

  close(): void {
    this.#decoder?.release();
    this.#decoder = undefined;
    this.#claim.shrinkTo(0);
  }

  /** Gives less than a whole chunk only at the end of the frame. */
  async #fill(): Promise<number> {
    const decoder = this.#decoder as Decoder;
    for (let length = 0; ; ) {
      const at = this.#at as number;
      const input = await this.file.read(at, SLICE_BYTES);
      const { consumed, produced } = decoder.inflate(input, this.#chunk.subarray(length));
      this.#at = at + consumed;
      length += produced;
      if (length === ODD_CHUNK_BYTES || consumed < input.length) return length;
      if (input.length === SLICE_BYTES) continue;
      decoder.refuseIfCutShort();
      return length;
    }
  }

  #padding(bytes: Uint8Array): Uint8Array {
    const { codec, start } = this.position;
    if (bytes.some((byte) => byte !== 0)) throw damaged(codec, 'other bytes follow its end');
    this.#endFrame(start + bytes.length);
    return new Uint8Array();
  }

  #endFrame(end: number): void {
    this.position = { ...startOfNative(this.position.codec, end), isAfterFrame: true };
    this.#at = undefined;
  }
}

function decoderFor(
  codec: NativePosition['codec'],
  head: Uint8Array,
  isNested = false
): { kind: DecoderKind; windowBytes: number } {
  if (codec === 'br') return { kind: codec, windowBytes: BROTLI_WINDOW_BYTES };
  if (codec === 'deflate') {
    return { kind: hasZlibHeader(head) ? 'deflate' : 'deflate-raw', windowBytes: 0 };
  }
  const maxLog = isNested ? WINDOW_LOG.nested : WINDOW_LOG.outermost;
  // RFC 8878, 3.1.1.1. A frame in a single segment states no window.
  const [flags = 0, window = 0] = head.subarray(4, 6);
  const statedLog = flags & 0x20 ? maxLog : 10 + Math.ceil(window / 8);
  return { kind: `zstd ${maxLog}`, windowBytes: 2 ** Math.min(statedLog, maxLog) };
}
