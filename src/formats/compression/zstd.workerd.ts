import zlib from 'node:zlib';
import { inflateNatively, type NativeCodec } from './native.ts';
import type { Frame } from './zstd-frames.ts';

// Node 20's types lack it.
const { zstdDecompressSync } = zlib as unknown as { zstdDecompressSync: NativeCodec };

export function inflateFrame({ bytes, contentSize = 0 }: Frame, maxBytes: number): Uint8Array {
  return inflateNatively('zstd', zstdDecompressSync, bytes, {
    maxBytes,
    expectedBytes: contentSize,
  });
}
