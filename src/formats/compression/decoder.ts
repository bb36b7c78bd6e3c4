// The runtime's decompressors, a buffer at a time.
//
// workerd 1.20260426 never frees a zlib stream or its window (cloudflare/workerd#6741), so a stream
// for each frame would fill the isolate. Decoders are therefore kept and used again. A stream cannot
// be once it has ended or failed, so they are driven through its handle, as zlib's `*Sync` calls are.

import zlib from 'node:zlib';
import { damaged, unsupported } from './errors.ts';

/** Each zstd decoder refuses a window of more than two to that power. */
export type DecoderKind = 'deflate' | 'deflate-raw' | 'br' | `zstd ${number}`;

interface Engine {
  readonly _handle: {
    writeSync(flush: 0, ...ranges: [Uint8Array, 0, number, Uint8Array, 0, number]): void;
  };
  /** What the last write has left of its output and of its input. */
  readonly _writeState: readonly [number, number];
  reset(): void;
  destroy(error: Error): void;
}

const ZSTD_D_WINDOW_LOG_MAX = 100;
/** libzstd gives up a large window only after so many frames that need none (RFC 8878, 3.1.1). */
const FRAMES_TO_SHRINK = 129;
const EMPTY_FRAME = Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, 0, 0, 1, 0, 0);
const SKIPPABLE_FRAME = Uint8Array.of(0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0);

const idle: Decoder[] = [];

export class Decoder {
  readonly #engine: Engine;
  #error: Error | undefined;

  /** Call `release` when done. */
  static take(kind: DecoderKind): Decoder {
    const index = idle.findIndex((each) => each.kind === kind);
    return (index >= 0 && idle.splice(index, 1)[0]) || new Decoder(kind);
  }

  private constructor(private readonly kind: DecoderKind) {
    this.#engine = engineOf(kind) as Engine;
    // zlib reports bad data so, and would close the handle.
    this.#engine.destroy = (error): void => {
      this.#error = error;
    };
  }

  /** Stops when the input is used up, the output is full, or a frame has ended. */
  inflate(input: Uint8Array, output: Uint8Array): { consumed: number; produced: number } {
    this.#engine._handle.writeSync(0, input, 0, input.length, output, 0, output.length);
    if (this.#error) throw this.#refusal(this.#error);
    const [outputLeft, inputLeft] = this.#engine._writeState;
    return { consumed: input.length - inputLeft, produced: output.length - outputLeft };
  }

  /** For when there is no more input or output. Only inside a frame would it take another byte. */
  refuseIfCutShort(): void {
    const frame = this.kind.startsWith('zstd') ? SKIPPABLE_FRAME : [];
    const { consumed, produced } = this.inflate(Uint8Array.of(...frame, 0), new Uint8Array(1));
    if (consumed !== frame.length || produced > 0) {
      throw this.#refusal(new Error('unexpected end of file'));
    }
  }

  release(): void {
    this.#engine.reset();
    // workerd's Brotli decoder has freed its window by now, but remembers its error.
    if (this.#error && this.kind === 'br') return;
    this.#error = undefined;
    if (this.kind.startsWith('zstd')) {
      const output = new Uint8Array(1);
      for (let count = 0; count < FRAMES_TO_SHRINK; count++) this.inflate(EMPTY_FRAME, output);
    }
    idle.push(this);
  }

  #refusal(error: Error): Error {
    if (/too much memory/i.test(error.message)) {
      return unsupported(
        'The zstd data needs too large a window. Compress it without --long and --ultra.'
      );
    }
    return damaged(this.kind.replace(/[ -].*/, ''), error.message.toLowerCase(), error);
  }
}

function engineOf(kind: DecoderKind): unknown {
  if (kind === 'deflate') return zlib.createInflate();
  if (kind === 'deflate-raw') return zlib.createInflateRaw();
  if (kind === 'br') return zlib.createBrotliDecompress();
  const { createZstdDecompress } = zlib as { createZstdDecompress?: (options: object) => unknown };
  if (!createZstdDecompress) throw unsupported('To read zstd in parts takes Node 22.15 or later.');
  return createZstdDecompress({ params: { [ZSTD_D_WINDOW_LOG_MAX]: Number(kind.split(' ')[1]) } });
}
