// biome-ignore-all lint/style/useConst: the linter does not see assignments through a namespace.

// Finds the order of an object's members as a list of 64-bit words, one for each. While sorting, a
// word holds the next few ranks of the key above the member's index; afterwards, the index alone.

import { byteAt } from './bytes.ts';
import { keyPrecedes, readRanks, sizeOfRanks } from './key.ts';
import { moveMembers } from './move.ts';
import { Problem } from './protocol.ts';
import { sortWords } from './sort.ts';
import { freeStart, isFull, pushed, state } from './state.ts';

export namespace ordering {
  /** Where the member that sorts last stood before it was moved. */
  export let lastMember: usize = 0;
  /** The index of the first member whose key came before. */
  export let repeated: usize = 0;
  /** Where the object that has it opens in the input. */
  export let repeatedIn: usize = 0;
}

const NONE: usize = usize.MAX_VALUE;

// Real data repeats a few shapes, so the order last found for a hash of the keys is tried first.
// It is only a guess, and is checked in full. A slot holds the count, then the indexes.
const SLOT_BITS = 9;
const SLOT_BYTES: usize = 256;
const knownOrders = memory.data(i32(SLOT_BYTES) << SLOT_BITS);

/** Sorts the members whose starts, and then whose end, were pushed since `base`. */
export function orderMembers(base: usize, count: usize, keyOffset: usize, shape: u32): Problem {
  const free = freeStart();
  if (count > (state.top - free) >> 3 || isFull(free + count * 8)) return Problem.NoRoom;
  const end = state.top & ~7;
  const words = end - count * 8;
  const slot = knownOrders + usize(shape >> (32 - SLOT_BITS)) * SLOT_BYTES;
  if (byteAt(slot) !== u32(count) || !followGuess(slot + 1, words, end, base, keyOffset)) {
    for (let index: usize = 0; index < count; index++) store<u64>(words + index * 8, index);
    const rankCount: usize = 4 + usize(clz(u32(count - 1)) >> 3);
    ordering.repeated = NONE;
    sortByKey(words, end, base, keyOffset, rankCount);
    if (ordering.repeated !== NONE) return Problem.DuplicateKey;
    const indexMask = u64.MAX_VALUE >> u64(rankCount * 8);
    for (let at = words; at < end; at += 8) store<u64>(at, load<u64>(at) & indexMask);
    if (count < SLOT_BYTES) remember(slot, words, count);
  }
  ordering.lastMember = pushed(base, load<u32>(end - 8));
  return moveMembers(base, count, words) ? Problem.None : Problem.NoRoom;
}

function followGuess(guess: usize, words: usize, end: usize, base: usize, keyOffset: usize): bool {
  store<u64>(words, byteAt(guess));
  let previous = pushed(base, byteAt(guess)) + keyOffset;
  for (let at = words + 8; at < end; at += 8) {
    const index = byteAt(++guess);
    const key = pushed(base, index) + keyOffset;
    if (!inline.always(keyPrecedes(previous, key))) return false;
    store<u64>(at, index);
    previous = key;
  }
  return true;
}

function remember(slot: usize, words: usize, count: usize): void {
  store<u8>(slot, count);
  for (let index: usize = 0; index < count; index++) {
    store<u8>(slot + 1 + index, byteAt(words + index * 8));
  }
}

/** Sorts by the `rankCount` ranks at `offset` into each member, then each tie by those after. */
function sortByKey(start: usize, end: usize, base: usize, offset: usize, rankCount: usize): void {
  const indexMask = u64.MAX_VALUE >> u64(rankCount * 8);
  while (start < end) {
    for (let at = start; at < end; at += 8) {
      const index = load<u64>(at) & indexMask;
      const key = pushed(base, usize(index)) + offset;
      store<u64>(at, inline.always(readRanks(key, rankCount)) | index);
    }
    sortWords(start, end);

    // A tie of more than half is left to the loop, which keeps the recursion shallow.
    let majorStart: usize = 0;
    let majorEnd: usize = 0;
    let majorOffset: usize = 0;
    for (let tie = start, at = start; tie < end; tie = at) {
      const word = load<u64>(tie);
      do at += 8;
      while (at < end && (load<u64>(at) ^ word) <= indexMask);
      if (at - tie === 8) continue;
      const keyHasEnded = (word & ((indexMask + 1) * 0xff)) === 0;
      if (keyHasEnded) {
        ordering.repeated = min(ordering.repeated, usize(load<u64>(tie + 8) & indexMask));
        continue;
      }
      const next = offset + sizeOfRanks(pushed(base, usize(word & indexMask)) + offset, rankCount);
      if ((at - tie) * 2 > end - start) {
        majorStart = tie;
        majorEnd = at;
        majorOffset = next;
      } else sortByKey(tie, at, base, next, rankCount);
    }
    start = majorStart;
    end = majorEnd;
    offset = majorOffset;
  }
}
