// SipHash (Aumasson and Bernstein, 2012) of each line of a text, without its line feed. It is
// compiled into the canonical kernel, and ../fingerprints.ts is its host.

import { LF, leadingZeroBytes, markByte } from '../../../canonical/kernel/bytes.ts';
import { HASH_BYTES, HASHES, KEY, MAX_LINES, STRETCH } from './protocol.ts';

// A line can go on in the next stretch, so its state outlasts a call.
let v0: u64 = 0;
let v1: u64 = 0;
let v2: u64 = 0;
let v3: u64 = 0;
let absorbed: usize = 0;
let lines: usize = 0;

/** SipHash-2-4 with 128 bits of output if `isWide`, or else SipHash-1-3 with 64. */
export function hashLines(size: usize, isWide: bool): usize {
  return isWide ? inline.always(hashStretch(size, true)) : inline.always(hashStretch(size, false));
}

export function hashedLines(): usize {
  return lines;
}

/** Gives the number of bytes that it is done with. The next stretch must start there. */
function hashStretch(size: usize, isWide: bool): usize {
  const end = size + STRETCH;
  store<u8>(end, LF);
  let at: usize = STRETCH;
  for (lines = 0; lines < usize(MAX_LINES); lines++) {
    if (absorbed === 0) inline.always(begin(isWide));
    const start = at;
    let word = load<u64>(at);
    while (markByte(word, LF) === 0) {
      inline.always(absorb(word, isWide));
      at += 8;
      word = load<u64>(at);
    }
    absorbed += at - start;
    const rest = leadingZeroBytes(markByte(word, LF));
    if (at + rest === end) break;
    const tail = word & ((u64(1) << (u64(rest) * 8)) - 1);
    inline.always(absorb(tail | (u64(absorbed + rest) << 56), isWide));
    inline.always(finish(lines * HASH_BYTES + HASHES, isWide));
    absorbed = 0;
    at += rest + 1;
  }
  return at - STRETCH;
}

function begin(isWide: bool): void {
  const k0 = load<u64>(KEY);
  const k1 = load<u64>(KEY, 8);
  v0 = k0 ^ wordFrom(0x736f6d65, 0x70736575);
  v1 = k1 ^ wordFrom(0x646f7261, 0x6e646f6d) ^ (isWide ? 0xee : 0);
  v2 = k0 ^ wordFrom(0x6c796765, 0x6e657261);
  v3 = k1 ^ wordFrom(0x74656462, 0x79746573);
}

function absorb(word: u64, isWide: bool): void {
  v3 ^= word;
  inline.always(round());
  if (isWide) inline.always(round());
  v0 ^= word;
}

function finish(out: usize, isWide: bool): void {
  v2 ^= isWide ? 0xee : 0xff;
  store<u64>(out, inline.always(squeeze(isWide)));
  if (!isWide) return;
  v1 ^= 0xdd;
  store<u64>(out, inline.always(squeeze(isWide)), 8);
}

function squeeze(isWide: bool): u64 {
  inline.always(round());
  inline.always(round());
  inline.always(round());
  if (isWide) inline.always(round());
  return v0 ^ v1 ^ v2 ^ v3;
}

function round(): void {
  const a = v0 + v1;
  const b = rotl<u64>(v1, 13) ^ a;
  const c = v2 + v3;
  const d = rotl<u64>(v3, 16) ^ c;
  const e = rotl<u64>(a, 32) + d;
  const f = c + b;
  v0 = e;
  v1 = rotl<u64>(b, 17) ^ f;
  v2 = rotl<u64>(f, 32);
  v3 = rotl<u64>(d, 21) ^ e;
}

function wordFrom(high: u32, low: u32): u64 {
  return (u64(high) << 32) | u64(low);
}
