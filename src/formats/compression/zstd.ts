import { Buffer } from 'node:buffer';
import zlib from 'node:zlib';
import { Decompress } from 'fzstd';
import { hasCode } from '../../base/errors/error.ts';
import { damaged, tooLarge } from './errors.ts';
import { inflateNatively, type NativeCodec } from './native.ts';
import { xxh64 } from './xxh64.ts';
import { type Frame, framesOf } from './zstd-frames.ts';

// workerd has libzstd, and so has Node from 22.15 on.
const libzstd = (zlib as { zstdDecompressSync?: NativeCodec }).zstdDecompressSync;

export function inflateZstd(bytes: Uint8Array, maxBytes: number): Uint8Array {
  const parts: Uint8Array[] = [];
  let room = maxBytes;
  for (const frame of framesOf(bytes)) {
    const expectedBytes = frame.contentSize ?? 0;
    if (expectedBytes > room) throw tooLarge(maxBytes);
    try {
      const part = libzstd
        ? inflateNatively('zstd', libzstd, frame.bytes, {
            maxBytes: room,
            expectedBytes,
          })
        : inflateInJavaScript(frame, room);
      // A small part would otherwise keep its whole chunk alive.
      parts.push(part.length * 2 < part.buffer.byteLength ? part.slice() : part);
      room -= part.length;
    } catch (error) {
      throw hasCode(error, 'payload_too_large') ? tooLarge(maxBytes) : error;
    }
  }
  return joined(parts);
}

/**
 * fzstd checks neither the size nor the checksum that a frame states. zstddec is faster, but it
 * reports no damage at all.
 */
function inflateInJavaScript(frame: Frame, maxBytes: number): Uint8Array {
  const blocks: Uint8Array[] = [];
  let size = 0;
  try {
    new Decompress((block) => {
      size += block.length;
      if (size > maxBytes) throw tooLarge(maxBytes);
      blocks.push(block);
    }).push(frame.bytes, true);
  } catch (error) {
    if (hasCode(error, 'payload_too_large')) throw error;
    throw damaged('zstd', 'a block cannot be decoded', error);
  }
  if (size !== (frame.contentSize ?? size)) throw damaged('zstd', 'a frame has the wrong size');
  const content = joined(blocks);
  if (frame.checksum !== undefined && frame.checksum !== Number(xxh64(content) & 0xffffffffn)) {
    throw damaged('zstd', 'the checksum does not match');
  }
  return content;
}

function joined(parts: readonly Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0] as Uint8Array;
  const { buffer, byteOffset, length } = Buffer.concat(parts);
  return new Uint8Array(buffer, byteOffset, length);
}
