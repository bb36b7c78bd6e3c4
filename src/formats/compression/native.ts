import type { ZlibOptions } from 'node:zlib';
import { hasCode } from '../../base/errors/error.ts';
import { damaged, tooLarge } from './errors.ts';

export type NativeCodec = (bytes: Uint8Array, options: ZlibOptions) => Uint8Array;

interface Bounds {
  readonly maxBytes: number;
  /** What the data says of its own size. It only sizes the buffer, so it may be wrong. */
  readonly expectedBytes: number;
}

const MIN_CHUNK_BYTES = 1024;
const MAX_CHUNK_BYTES = 2 ** 28;
/** workerd grows its buffer by 40 KiB or more, and may refuse a result that close to the limit. */
const MARGIN_BYTES = 2 ** 16;

/**
 * Runs one of node:zlib's decoders so that it behaves alike in Node and in workerd. It may stop
 * silently before the end of `bytes`. The `info` option would tell where, but with it workerd keeps
 * the decoder and its output in memory after the request.
 */
export function inflateNatively(
  name: string,
  codec: NativeCodec,
  bytes: Uint8Array,
  { maxBytes, expectedBytes }: Bounds
): Uint8Array {
  // A result that fits one chunk, with a byte to spare, is not copied again.
  const likelyBytes = Math.max(expectedBytes, Math.min(bytes.length * 2, 2 ** 20));
  const chunkSize = Math.max(MIN_CHUNK_BYTES, Math.min(likelyBytes, maxBytes, MAX_CHUNK_BYTES) + 1);
  let inflated: Uint8Array;
  try {
    inflated = codec(bytes, { chunkSize, maxOutputLength: maxBytes + MARGIN_BYTES });
  } catch (cause) {
    const error = cause as Error;
    if (error.name === 'RangeError') throw tooLarge(maxBytes);
    throw damaged(name, error.message.toLowerCase(), cause);
  }
  if (inflated.length > maxBytes) throw tooLarge(maxBytes);
  return new Uint8Array(inflated.buffer, inflated.byteOffset, inflated.length);
}

/** The same for data that must fill `bytes`. Zeros after it are padding; anything else may be data. */
export function inflateWhole(
  name: string,
  codec: NativeCodec,
  bytes: Uint8Array,
  bounds: Bounds
): Uint8Array {
  const last = bytes.findLastIndex((byte) => byte !== 0);
  if (
    last > 0 &&
    unlessDamaged(() => inflateNatively(name, codec, bytes.subarray(0, last), bounds))
  ) {
    throw damaged(name, 'other bytes follow its end');
  }
  return inflateNatively(name, codec, bytes, bounds);
}

export function unlessDamaged(attempt: () => Uint8Array): Uint8Array | undefined {
  try {
    return attempt();
  } catch (error) {
    if (hasCode(error, 'invalid_compression')) return undefined;
    throw error;
  }
}
