// Node 20 has no zstd of its own, so the command line reads it in JavaScript. The Worker does not.

import { Buffer } from 'node:buffer';
import { Decompress } from 'fzstd';
import { hasCode } from '../../base/errors/error.ts';
import { damaged, tooLarge } from './errors.ts';
import type { Frame } from './zstd-frames.ts';

/**
 * fzstd checks neither the size nor the checksum that a frame states. zstddec is faster, but it
 * reports no damage at all.
 */
export function inflateFrame(frame: Frame, maxBytes: number): Uint8Array {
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
  const content = Buffer.concat(blocks);
  if (frame.checksum !== undefined && frame.checksum !== Number(xxh64(content) & 0xffffffffn)) {
    throw damaged('zstd', 'the checksum does not match');
  }
  return new Uint8Array(content.buffer, content.byteOffset, size);
}

const PRIME_1 = 0x9e3779b185ebca87n;
const PRIME_2 = 0xc2b2ae3d27d4eb4fn;
const PRIME_3 = 0x165667b19e3779f9n;
const PRIME_4 = 0x85ebca77c2b2ae63n;
const PRIME_5 = 0x27d4eb2f165667c5n;

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate = (value: bigint, bits: bigint): bigint =>
  wrap(value << bits) | (value >> (64n - bits));

// Spelled out, because V8 keeps a BigInt in a register only when it sees each wrap and shift.
function round(accumulator: bigint, word: bigint): bigint {
  const sum = BigInt.asUintN(64, accumulator + word * 0xc2b2ae3d27d4eb4fn);
  return BigInt.asUintN(64, ((sum << 31n) | (sum >> 33n)) * 0x9e3779b185ebca87n);
}

/** XXH64 with seed 0: zstd's checksum. The fast libraries for it all start asynchronously. */
export function xxh64(bytes: Uint8Array): bigint {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = bytes.length - (bytes.length % 32);
  let hash = wrap((at === 0 ? PRIME_5 : hashStripes(view, at)) + BigInt(bytes.length));
  for (; at + 8 <= bytes.length; at += 8) {
    hash = wrap(rotate(hash ^ round(0n, view.getBigUint64(at, true)), 27n) * PRIME_1 + PRIME_4);
  }
  for (; at + 4 <= bytes.length; at += 4) {
    const word = wrap(BigInt(view.getUint32(at, true)) * PRIME_1);
    hash = wrap(rotate(hash ^ word, 23n) * PRIME_2 + PRIME_3);
  }
  for (; at < bytes.length; at++) {
    hash = wrap(rotate(hash ^ wrap(BigInt(view.getUint8(at)) * PRIME_5), 11n) * PRIME_1);
  }
  hash = wrap((hash ^ (hash >> 33n)) * PRIME_2);
  hash = wrap((hash ^ (hash >> 29n)) * PRIME_3);
  return hash ^ (hash >> 32n);
}

function hashStripes(view: DataView, end: number): bigint {
  const accumulators = BigUint64Array.of(PRIME_1 + PRIME_2, PRIME_2, 0n, -PRIME_1);
  for (let at = 0; at < end; at += 8) {
    const accumulator = (at >> 3) & 3;
    accumulators[accumulator] = round(
      accumulators[accumulator] as bigint,
      view.getBigUint64(at, true)
    );
  }
  const [a = 0n, b = 0n, c = 0n, d = 0n] = accumulators;
  const sum = wrap(rotate(a, 1n) + rotate(b, 7n) + rotate(c, 12n) + rotate(d, 18n));
  return accumulators.reduce(
    (hash, accumulator) => wrap((hash ^ round(0n, accumulator)) * PRIME_1 + PRIME_4),
    sum
  );
}
