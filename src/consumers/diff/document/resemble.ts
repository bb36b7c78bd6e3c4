import { eachChild, kindAt } from '../../../canonical/walk.ts';
import { hashOf } from '../bytes.ts';
import { commonItems, type Effort, type Gap, gapsOf, type Items, type Partners } from './align.ts';

/** Given how many children two items share and how many the larger has. The strictest is first. */
const LIKENESSES: readonly ((shared: number, size: number) => boolean)[] = [
  (shared, size) => shared >= Math.max(1, size - 1),
  (shared, size) => shared >= size / 2,
];

/** An item is known by so many of its children. */
const MAX_CHILDREN = 1000;
/** A gap whose items resemble nothing must leave effort for the others. */
const READINGS_A_GAP = 8;
const SMALL_GAP_EFFORT = 200_000;

/**
 * Pairs the items of a gap: first objects and arrays that resemble each other, so that an item
 * inserted beside a changed one is told from it, and then the rest by position.
 */
export function pairChanged(
  from: Items,
  to: Items,
  partners: Partners,
  gap: Gap,
  effort: Effort
): void {
  for (const isAlike of LIKENESSES) {
    for (const { a, aEnd, b, bEnd } of gapsOf(partners, gap)) {
      if ((aEnd - a) * (bEnd - b) <= 1) continue;
      const size = spanOf(from, a, aEnd) + spanOf(to, b, bEnd);
      const allowed = Math.min(effort.left, READINGS_A_GAP * size + SMALL_GAP_EFFORT);
      const own = { left: allowed };
      const resembles = (x: number, y: number): boolean => {
        const before = new Set(childrenOf(from, a + x, own));
        const after = childrenOf(to, b + y, own);
        const shared = after.filter((hash) => before.has(hash)).length;
        return shared > 0 && isAlike(shared, Math.max(before.size, after.length));
      };
      commonItems([aEnd - a, bEnd - b], own, resembles, (x, y) => {
        partners[a + x] = b + y;
      });
      effort.left -= allowed - own.left;
    }
  }
  for (const { a, aEnd, b, bEnd } of gapsOf(partners, gap)) {
    for (let step = Math.min(aEnd - a, bEnd - b); step-- > 0; ) partners[a + step] = b + step;
  }
}

function spanOf({ starts, ends }: Items, first: number, end: number): number {
  return (ends[end - 1] as number) - (starts[first] as number);
}

function childrenOf({ text, starts }: Items, item: number, effort: Effort): number[] {
  const { bytes: json, view } = text;
  const hashes: number[] = [];
  const start = starts[item] as number;
  const kind = kindAt(json, start);
  effort.left -= 20;
  if (kind !== 'object' && kind !== 'array') return hashes;
  eachChild(json, start, (keyStart, _keyEnd, valueStart) => {
    const end = text.endOf(valueStart);
    effort.left -= end - keyStart + 10;
    return hashes.push(hashOf(view, keyStart, end)) < MAX_CHILDREN ? end : json.length;
  });
  return hashes;
}
