// Moves an object's members into their order, by way of the free space after the output.

import { copyOver } from './bytes.ts';
import { addGap, closeGaps, gaps, MIN_GAP, takeGap, wantsGap } from './gaps.ts';
import { freeStart, pushed, roomBefore, setPushed, state } from './state.ts';

/** Keeps the overshoot of a copy off what lies next to it. */
const OVERSHOOT: usize = 64;
/** Above this size it pays to look for one member that makes up most of the object. */
const SMALL_OBJECT: usize = 2048;
/** With less free space than one part in this many, moving would take too many rounds. */
const MAX_ROUNDS: usize = 64;
/** A new gap is one part in this many of the bytes that had to slide for it. */
const GAP_PARTS: usize = 8;
/** Marks a start on the stack. Addresses stay below 2 GiB. */
const TAKEN: usize = 0x80000000;

/** `words` lists the members' indexes in order. False if there is too little room. */
export function moveMembers(base: usize, count: usize, words: usize): bool {
  let settled: usize = 0;
  while (settled < count && load<u32>(words + settled * 8) === u32(settled)) settled++;
  if (settled === count) return true;

  const start = pushed(base, settled);
  const size = state.out - start;
  const spare = freeStart() + OVERSHOOT;
  const spareSize = words - OVERSHOOT - spare;
  const first = words + settled * 8;
  const end = words + count * 8;
  if (size > SMALL_OBJECT || size > spareSize) {
    return moveLarge(base, count, first, end, start, spareSize);
  }
  inline.always(copyOver(spare, start, size));
  inline.always(gather(start, base, first, end, spare - start));
  return true;
}

function sizeOfMember(base: usize, index: usize): usize {
  return pushed(base, index + 1) - pushed(base, index);
}

/** Copies the listed members, which now stand `shift` bytes further on, one after another. */
function gather(to: usize, base: usize, first: usize, end: usize, shift: usize): usize {
  for (let at = first; at < end; at += 8) {
    const index = load<u32>(at);
    const size = inline.always(sizeOfMember(base, index));
    inline.always(copyOver(to, pushed(base, index) + shift, size));
    to += size;
  }
  return to;
}

/** Slides the largest member to its place, so that only the others need free space. */
function moveLarge(
  base: usize,
  count: usize,
  first: usize,
  end: usize,
  start: usize,
  spareSize: usize
): bool {
  let largest = first;
  let largestSize: usize = 0;
  for (let at = first; at < end; at += 8) {
    const size = inline.always(sizeOfMember(base, load<u32>(at)));
    largest = select<usize>(at, largest, size > largestSize);
    largestSize = max(size, largestSize);
  }

  // The core is the largest member, or its part after a gap. All gaps join in one before it.
  const index = load<u32>(largest);
  const coreEnd = pushed(base, index + 1);
  let core = pushed(base, index);
  let headEnd = core;
  if (gaps.last >= start) {
    state.out = closeGaps(coreEnd, state.out, base, count + 1);
    if (gaps.last > core) {
      headEnd = gaps.last;
      core = takeGap();
    }
    headEnd = closeGaps(start, headEnd, base, count + 1);
  }
  const coreSize = coreEnd - core;
  const otherSize = headEnd - start + (state.out - coreEnd);
  if (otherSize > spareSize) {
    if (spareSize < (coreSize + otherSize) / MAX_ROUNDS) return false;
    if (headEnd !== core) {
      memory.copy(headEnd, core, state.out - core);
      for (let after = index + 1; after <= u32(count); after++) {
        setPushed(base, after, pushed(base, after) - (core - headEnd));
      }
      state.out -= core - headEnd;
    }
    moveInRounds(base, count, first, end, start, spareSize);
    return true;
  }

  // In place, a gap takes at most half of the lead, since numbers may need some too.
  const gapRoom = roomBefore(state.unread) / 2 - isize(otherSize + MIN_GAP);
  const newGap = min(coreSize / GAP_PARTS, usize(gapRoom)) + MIN_GAP;
  const growth = otherSize + newGap;
  const leavesGap =
    wantsGap() &&
    gapRoom >= 0 &&
    coreSize > otherSize &&
    coreSize > SMALL_OBJECT &&
    growth + otherSize <= spareSize;
  const spare = freeStart() + OVERSHOOT + (leavesGap ? growth : 0);
  const head = pushed(base, index);
  const middle = gather(spare, base, first, largest, 0) + (headEnd - head);
  memory.copy(middle - (headEnd - head), head, headEnd - head);
  const spareEnd = gather(middle, base, largest + 8, end, 0);

  const frontSize = middle - spare;
  let place = start + frontSize;
  if (leavesGap) place = place + MIN_GAP <= core ? core : place + newGap;
  if (place !== core) {
    memory.copy(place, core, coreSize);
    gaps.slidBytes += coreSize;
  }
  memory.copy(place - frontSize, spare, frontSize);
  memory.copy(place + coreSize, middle, spareEnd - middle);
  if (leavesGap) addGap(start, place - frontSize);
  state.out = place + coreSize + (spareEnd - middle);
  return true;
}

/** Each round lifts out the next spareful in order, packs the rest behind it, and puts it back. */
function moveInRounds(
  base: usize,
  count: usize,
  next: usize,
  end: usize,
  start: usize,
  spareSize: usize
): void {
  const spare = freeStart() + OVERSHOOT;
  const settled = count - ((end - next) >> 3);
  while (next < end) {
    let lifted: usize = 0;
    let splitIndex = count;
    let splitSize: usize = 0;
    for (; next < end; next += 8) {
      const index = usize(load<u32>(next));
      const from = pushed(base, index);
      const size = (pushed(base, index + 1) & ~TAKEN) - from;
      const part = min(size, spareSize - lifted);
      copyOver(spare + lifted, from, part);
      lifted += part;
      if (part < size) {
        splitIndex = index;
        splitSize = part;
        break;
      }
      setPushed(base, index, from | TAKEN);
    }
    packRest(base, settled, count, splitIndex, splitSize);
    memory.copy(start, spare, lifted);
    start += lifted;
  }
}

/** Closes the gaps toward the end of the output. Members that are gone are left with no size. */
function packRest(
  base: usize,
  settled: usize,
  count: usize,
  splitIndex: usize,
  splitSize: usize
): void {
  let shift: usize = 0;
  let memberEnd = state.out;
  let runEnd = memberEnd;
  for (let index = count; index-- > settled; ) {
    const marked = pushed(base, index);
    const from = marked & ~TAKEN;
    const gone = marked !== from ? memberEnd - from : index === splitIndex ? splitSize : 0;
    if (gone !== 0) {
      const kept = from + gone;
      if (shift !== 0 && runEnd > kept) memory.copy(kept + shift, kept, runEnd - kept);
      shift += gone;
      runEnd = from;
    }
    setPushed(base, index, from + shift);
    memberEnd = from;
  }
  memory.copy(memberEnd + shift, memberEnd, runEnd - memberEnd);
}
