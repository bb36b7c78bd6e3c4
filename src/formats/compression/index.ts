import { Buffer } from 'node:buffer';
import { brotliDecompressSync, inflateRawSync, inflateSync } from 'node:zlib';
import { inflateFrame } from '#zstd';
import { hasCode } from '../../base/errors/error.ts';
import { tooLarge } from './errors.ts';
import { inflateGzip } from './gzip.ts';
import { inflateNatively, inflateWhole } from './native.ts';
import { hasZlibHeader } from './signature.ts';
import { framesOf } from './zstd-frames.ts';

export type Codec = 'gzip' | 'deflate' | 'deflate-raw' | 'br' | 'zstd';

/**
 * Inflates all of `bytes`, with up to twice the result's size in memory.
 * Throws `payload_too_large` as soon as the result passes `maxBytes`, and `invalid_compression`
 * for data that is damaged, cut short or followed by other bytes.
 *
 * `deflate` is HTTP's, with or without its zlib header. `deflate-raw` is a block of a container, and
 * may end in other bytes: Python's Avro writers leave part of a checksum there.
 */
export function inflate(codec: Codec, bytes: Uint8Array, maxBytes: number): Uint8Array {
  if (codec === 'zstd') return inflateZstd(bytes, maxBytes);
  if (codec === 'gzip') return inflateGzip(bytes, maxBytes);
  const bounds = { maxBytes, expectedBytes: 0 };
  if (codec === 'deflate-raw') return inflateNatively(codec, inflateRawSync, bytes, bounds);
  if (codec === 'br') return inflateWhole(codec, brotliDecompressSync, bytes, bounds);
  return inflateWhole(codec, hasZlibHeader(bytes) ? inflateSync : inflateRawSync, bytes, bounds);
}

function inflateZstd(bytes: Uint8Array, maxBytes: number): Uint8Array {
  const parts: Uint8Array[] = [];
  let room = maxBytes;
  for (const frame of framesOf(bytes)) {
    if ((frame.contentSize ?? 0) > room) throw tooLarge(maxBytes);
    try {
      const part = inflateFrame(frame, room);
      // A small part would otherwise keep its whole chunk alive.
      parts.push(part.length * 2 < part.buffer.byteLength ? part.slice() : part);
      room -= part.length;
    } catch (error) {
      throw hasCode(error, 'payload_too_large') ? tooLarge(maxBytes) : error;
    }
  }
  if (parts.length === 1) return parts[0] as Uint8Array;
  const { buffer, byteOffset, length } = Buffer.concat(parts);
  return new Uint8Array(buffer, byteOffset, length);
}
