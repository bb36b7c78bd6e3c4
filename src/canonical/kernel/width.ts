import { byteAt, HASH_MULTIPLIER } from './bytes.ts';
import { measureText } from './host.ts';
import { state } from './state.ts';

export const PRINT_WIDTH: usize = 100;
export const TOO_WIDE: usize = PRINT_WIDTH + 1;

const DELETE: u32 = 0x7f;
const ZERO_WIDTH_JOINER: u32 = 0x200d;
const KEYCAP: u32 = 0x20e3;
const EMOJI_SELECTOR: u32 = 0xfe0f;

/** No emoji is longer than 40 bytes or narrower than a column, so this much overflows any line. */
const MAX_CLUSTER_BYTES: usize = 8192;

/** Widths that the host has told us. A slot holds up to 15 bytes of text, then their width. */
const SLOT_BITS = 12;
const knownWidths = memory.data(16 << SLOT_BITS, 16);

/** The columns that the token just written takes. Exact up to PRINT_WIDTH, and more beyond it. */
export function widthOf(start: usize, end: usize): usize {
  return state.asciiFrom <= start ? end - start : measure(start, end);
}

export function measure(start: usize, end: usize): usize {
  let width: usize = 0;
  let deletes: usize = 0;
  let isAscii = true;
  let at = start;
  while (at < end && width <= PRINT_WIDTH) {
    const clusterEnd = inline.always(skipCluster(at, end));
    if (clusterEnd - at > MAX_CLUSTER_BYTES) return TOO_WIDE;
    if (clusterEnd !== at + 1) width += widthOfCluster(at, clusterEnd - at);
    else if (byteAt(at) === DELETE) deletes++;
    else width++;
    isAscii = isAscii && clusterEnd === at + 1;
    at = clusterEnd;
  }
  // Prettier gives U+007F a column only in text that is all ASCII.
  return isAscii ? width + deletes : width;
}

function widthOfCluster(at: usize, size: usize): usize {
  const code = codeAt(at);
  if (size === sizeOf(code)) {
    // The host's first answer costs milliseconds, so Latin, Cyrillic and Han letters do not ask.
    if (code - 0xc0 < 0x240 || code - 0x400 < 0x80) return 1;
    if (code - 0x4e00 < 0x5200) return 2;
  }
  if (size > 15) return measureText(at, at + size);
  const lanes = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const text = v128.and(v128.load(at), i8x16.lt_u(lanes, i8x16.splat(i8(size))));
  const folded = i64x2.extract_lane(text, 0) + i64x2.extract_lane(text, 1);
  const hash = (u32(folded) + u32(folded >> 32)) * HASH_MULTIPLIER;
  const slot = knownWidths + usize(hash >> (32 - SLOT_BITS)) * 16;
  if (v128.any_true(v128.xor(i8x16.replace_lane(v128.load(slot), 15, 0), text))) {
    v128.store(slot, i8x16.replace_lane(text, 15, i8(measureText(at, at + size))));
  }
  return byteAt(slot + 15);
}

/** Skips one character and all that could form an emoji sequence with it. */
function skipCluster(at: usize, end: usize): usize {
  let code = codeAt(at);
  at += sizeOf(code);
  while (at < end) {
    const next = codeAt(at);
    if (!mayJoin(code, next)) break;
    code = next;
    at += sizeOf(code);
  }
  return at;
}

function mayJoin(code: u32, next: u32): bool {
  if (code === ZERO_WIDTH_JOINER) return next > DELETE;
  if (next < ZERO_WIDTH_JOINER || code === KEYCAP) return false;
  if (next === EMOJI_SELECTOR) return code !== EMOJI_SELECTOR;
  const isSkinTone = next - 0x1f3fb < 5;
  const isFlagLetter = next - 0x1f1e6 < 26;
  const isTag = next - 0xe0020 < 96;
  return next === ZERO_WIDTH_JOINER || next === KEYCAP || isSkinTone || isFlagLetter || isTag;
}

function codeAt(at: usize): u32 {
  const lead = byteAt(at);
  if (lead < 0x80) return lead;
  const two = ((lead & 0x1f) << 6) | (byteAt(at + 1) & 0x3f);
  if (lead < 0xe0) return two;
  const three = (two << 6) | (byteAt(at + 2) & 0x3f);
  return lead < 0xf0 ? three : ((three & 0x7fff) << 6) | (byteAt(at + 3) & 0x3f);
}

function sizeOf(code: u32): usize {
  return 1 + usize(code >= 0x80) + usize(code >= 0x800) + usize(code >= 0x10000);
}
