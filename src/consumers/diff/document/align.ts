import diffSequences from '@jest/diff-sequences';
import { hashOf } from '../bytes.ts';
import type { Text } from './text.ts';

/** Ranges of one text: its lines, or the items of an array. */
export interface Items {
  readonly text: Text;
  readonly starts: ArrayLike<number>;
  readonly ends: ArrayLike<number>;
}

/** For each item of the first side, its partner in the second or `ALONE`. Partners ascend. */
export type Partners = Int32Array;
export const ALONE = -1;

/** Items from `a` to `aEnd` of the first side and from `b` to `bEnd` of the second. */
export interface Gap {
  readonly a: number;
  readonly aEnd: number;
  readonly b: number;
  readonly bEnd: number;
}

/** Work is counted, because the clock stands still in a Worker. */
export interface Effort {
  left: number;
}

const STEPS_A_COMPARISON = 4;
const SPENT = new Error('The effort is spent');

/** Calls `found` for a longest common subsequence, or for as much of it as the effort finds. */
export function commonItems(
  lengths: readonly [number, number],
  effort: Effort,
  isCommon: (a: number, b: number) => boolean,
  found: (a: number, b: number) => void
): void {
  const counted = (a: number, b: number): boolean => {
    effort.left -= STEPS_A_COMPARISON;
    if (effort.left < 0) throw SPENT;
    return isCommon(a, b);
  };
  try {
    diffSequences(lengths[0], lengths[1], counted, (count, a, b) => {
      for (let step = 0; step < count; step++) found(a + step, b + step);
    });
  } catch (thrown) {
    if (thrown !== SPENT) throw thrown;
  }
}

/** Pairs items that are the same bytes. Those at both ends are paired whatever effort is left. */
export function alignEqual(from: Items, to: Items, effort: Effort): Partners {
  const partners = new Int32Array(from.starts.length).fill(ALONE);
  const isEqual = (a: number, b: number): boolean => {
    const i = from.starts[a] as number;
    const j = to.starts[b] as number;
    const length = (from.ends[a] as number) - i;
    if (length !== (to.ends[b] as number) - j) return false;
    return from.text.agrees(i, to.text, j, length);
  };
  let first = 0;
  let aEnd = partners.length;
  let bEnd = to.starts.length;
  for (; first < aEnd && first < bEnd && isEqual(first, first); first++) partners[first] = first;
  while (first < aEnd && first < bEnd && isEqual(aEnd - 1, bEnd - 1)) partners[--aEnd] = --bEnd;
  if (first === aEnd || first === bEnd || aEnd + bEnd === 2 * first + 2) return partners;

  const fromHashes = hashesOf(from, first, aEnd);
  const toHashes = hashesOf(to, first, bEnd);
  const left = alsoIn(toHashes, fromHashes);
  const right = alsoIn(fromHashes, toHashes);
  commonItems(
    [left.length, right.length],
    effort,
    (a, b) => fromHashes[left[a] as number] === toHashes[right[b] as number],
    (x, y) => {
      const a = first + (left[x] as number);
      const b = first + (right[y] as number);
      if (isEqual(a, b)) partners[a] = b;
    }
  );
  return partners;
}

/** The stretches between partners that hold an item of either side. */
export function* gapsOf(partners: Partners, within: Gap): Generator<Gap> {
  let { a, b } = within;
  for (let aEnd = a; aEnd <= within.aEnd; aEnd++) {
    const bEnd = aEnd === within.aEnd ? within.bEnd : (partners[aEnd] as number);
    if (bEnd === ALONE) continue;
    if (aEnd > a || bEnd > b) yield { a, aEnd, b, bEnd };
    a = aEnd + 1;
    b = bEnd + 1;
  }
}

export function allOf(from: Items, to: Items): Gap {
  return { a: 0, aEnd: from.starts.length, b: 0, bEnd: to.starts.length };
}

function hashesOf({ text: { view }, starts, ends }: Items, first: number, end: number): Int32Array {
  const hashes = new Int32Array(end - first);
  for (let item = first; item < end; item++) {
    hashes[item - first] = hashOf(view, starts[item] as number, ends[item] as number);
  }
  return hashes;
}

/**
 * The indexes in `own` whose hash may be in `other`. The search costs the square of the edits that
 * it sees, and this hides from it nearly every item that is new, gone or changed.
 */
function alsoIn(other: Int32Array, own: Int32Array): Uint32Array {
  const words = new Int32Array(other.length);
  const wordOf = (hash: number): number => (hash >>> 5) % words.length;
  for (const hash of other) words[wordOf(hash)] = (words[wordOf(hash)] as number) | (1 << hash);
  const kept = new Uint32Array(own.length);
  let count = 0;
  own.forEach((hash, index) => {
    if ((words[wordOf(hash)] as number) & (1 << hash)) kept[count++] = index;
  });
  return kept.subarray(0, count);
}
