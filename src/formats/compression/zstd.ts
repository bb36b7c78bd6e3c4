import { Buffer } from 'node:buffer';
import { inflateFrame } from '#zstd';
import { hasCode } from '../../base/errors/error.ts';
import { tooLarge } from './errors.ts';
import { framesOf } from './zstd-frames.ts';

export function inflateZstd(bytes: Uint8Array, maxBytes: number): Uint8Array {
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
