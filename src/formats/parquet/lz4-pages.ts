// The library fills a page that is too short with zeros, and never ends on a frame of negative
// length. So each block is measured before it is inflated.

import { decompressLz4Raw } from 'hyparquet-compressors/src/lz4.js';

/** What a block inflates to, or NaN if it is cut short. */
function sizeOf(block: Uint8Array): number {
  let [at, size] = [0, 0];
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let byte = nibble + 240; byte === 255; length += byte) byte = block[at++] ?? Number.NaN;
    return length;
  };
  while (at < block.length) {
    const token = block[at++] as number;
    const literals = lengthFrom(token >> 4);
    at += literals;
    size += literals;
    if (at >= block.length) break;
    at += 2;
    size += lengthFrom(token & 15) + 4;
  }
  return at === block.length ? size : Number.NaN;
}

export function inflateLz4Block(block: Uint8Array, size: number): Uint8Array {
  if (sizeOf(block) !== size) throw new RangeError('The block has another size');
  return size === 0 ? new Uint8Array() : decompressLz4Raw(block, size);
}

/** Hadoop puts two lengths before each block. Other writers give one bare block the same name. */
export function inflateHadoopLz4(page: Uint8Array, size: number): Uint8Array {
  const view = new DataView(page.buffer, page.byteOffset, page.length);
  const output = new Uint8Array(size);
  let [at, filled] = [0, 0];
  while (at + 8 < page.length) {
    const [length, end] = [view.getUint32(at), at + 8 + view.getUint32(at + 4)];
    const block = page.subarray(at + 8, end);
    if (end > page.length || filled + length > size || sizeOf(block) !== length) break;
    if (length > 0) output.set(decompressLz4Raw(block, length), filled);
    [at, filled] = [end, filled + length];
  }
  return at === page.length && filled === size ? output : inflateLz4Block(page, size);
}
