import { BACKSLASH, QUOTE } from '../../../canonical/ascii.ts';
import { pointerTo } from '../../../canonical/pointer.ts';
import { eachChild, endOfString, kindAt } from '../../../canonical/walk.ts';
import { ALONE, alignEqual, allOf, type Effort, gapsOf, type Items } from './align.ts';
import { type DiffLimits, resultLimit } from './limits.ts';
import { type Frame, Operations } from './operations.ts';
import { OutputFull } from './output.ts';
import { pairChanged } from './resemble.ts';
import { Text } from './text.ts';

const SHORT_KEY = 12;

export interface Difference {
  readonly bytes: Uint8Array;
  /** A limit was reached, so the result is correct but may be longer than it need be. */
  readonly isCoarse: boolean;
}

/**
 * The RFC 6902 operations that turn one canonical value into another, as a JSON array on one line.
 * Both are indented, or both on one line.
 */
export function patchOf(
  from: Uint8Array,
  to: Uint8Array,
  limits: DiffLimits,
  frame: Frame = ['', '']
): Difference {
  const room = Math.min(limits.bytes, resultLimit(from.length + to.length));
  const walk = new Walk(new Text(from), new Text(to), new Operations(room, frame), limits);
  try {
    walk.unequal(0, 0, '');
    return { bytes: walk.operations.finish(), isCoarse: walk.isCoarse };
  } catch (thrown) {
    if (!(thrown instanceof OutputFull)) throw thrown;
    const whole = new Operations(Infinity, frame);
    whole.write('replace', '', to.subarray(0, walk.to.endOf(0)));
    return { bytes: whole.finish(), isCoarse: true };
  }
}

/** Goes through both values at once: `i` is a place in the first, and `j` one in the second. */
class Walk {
  isCoarse = false;
  readonly #effort: Effort;
  #itemsLeft: number;

  constructor(
    readonly from: Text,
    readonly to: Text,
    readonly operations: Operations,
    limits: DiffLimits
  ) {
    this.#effort = { left: limits.effort };
    this.#itemsLeft = limits.lines / 2;
  }

  /** Writes the changes between two values whose bytes may differ. Gives the end of the second. */
  unequal(i: number, j: number, path: string): number {
    const { from, to } = this;
    const kind = kindAt(from.bytes, i);
    if (kind === kindAt(to.bytes, j) && (kind === 'object' || kind === 'array')) {
      if (this.#effort.left >= 0) {
        const end = kind === 'object' ? this.#object(i, j, path) : this.#array(i, j, path);
        if (end !== undefined) return end;
      }
      this.isCoarse = true;
    }
    const end = to.endOf(j);
    if (!this.#isEqual(i, from.endOf(i), j)) {
      this.operations.write('replace', path, to.bytes.subarray(j, end));
    }
    return end;
  }

  #isEqual(i: number, end: number, j: number): boolean {
    if (!this.from.agrees(i, this.to, j, end - i)) return false;
    // Only a number can be the start of another value.
    return kindAt(this.from.bytes, i) !== 'number' || this.to.endOf(j) === j + end - i;
  }

  /** Both sides' keys are sorted, so one pass meets every pair. */
  #object(fromStart: number, toStart: number, path: string): number {
    const { from, to, operations } = this;
    let i = from.nextToken(fromStart + 1);
    let j = to.nextToken(toStart + 1);
    for (;;) {
      const hasOld = from.bytes[i] === QUOTE;
      const hasNew = to.bytes[j] === QUOTE;
      if (!hasOld && !hasNew) return j + 1;
      const keyLength = hasOld ? endOfString(from.bytes, i) - i : 0;
      const isShared = hasOld && from.agrees(i, to, j, keyLength);
      if (!isShared && hasNew && (!hasOld || keyAt(to, j) < keyAt(from, i))) {
        const start = to.nextToken(endOfString(to.bytes, j) + 1);
        const end = to.endOf(start);
        operations.write('add', memberPath(path, to, j), to.bytes.subarray(start, end));
        j = to.nextToken(end);
        continue;
      }
      const start = from.nextToken(i + keyLength + 1);
      const end = from.endOf(start);
      if (isShared) {
        j = to.nextToken(j + keyLength + 1);
        if (this.#isEqual(start, end, j)) j += end - start;
        else {
          this.#effort.left -= end - start;
          j = this.unequal(start, j, memberPath(path, from, i));
        }
        j = to.nextToken(j);
      } else operations.write('remove', memberPath(path, from, i));
      i = from.nextToken(end);
    }
  }

  /** Undefined when there are too many items to line up. */
  #array(i: number, j: number, path: string): number | undefined {
    const room = this.#itemsLeft;
    const from = itemsOf(this.from, i, room);
    const to = from && itemsOf(this.to, j, room - from.starts.length);
    if (!from || !to) return undefined;
    this.#itemsLeft -= from.starts.length + to.starts.length;
    // Half, so that one shuffled list does not make the rest of the patch coarse.
    const half = Math.floor(this.#effort.left / 2);
    const search = { left: half };
    const partners = alignEqual(from, to, search);
    this.#effort.left -= half - search.left + (from.end - i) + (to.end - j);
    this.isCoarse ||= search.left < 0;
    for (const gap of gapsOf(partners, allOf(from, to))) {
      pairChanged(from, to, partners, gap, this.#effort);
      // Items before `b` are already as they should be, so `b` is also the index to change.
      for (let { a, b } = gap; a < gap.aEnd || b < gap.bEnd; ) {
        const partner = a < gap.aEnd ? (partners[a] as number) : gap.bEnd;
        const [start, place] = [to.starts[b] as number, `${path}/${b}`];
        if (partner === ALONE) this.operations.write('remove', place);
        else if (partner === b) this.unequal(from.starts[a] as number, start, place);
        else this.operations.write('add', place, this.to.bytes.subarray(start, to.ends[b]));
        if (partner <= b) a++;
        if (partner >= b) b++;
      }
    }
    this.#itemsLeft = room;
    return to.end;
  }
}

function itemsOf(text: Text, start: number, most: number): (Items & { end: number }) | undefined {
  const starts: number[] = [];
  const ends: number[] = [];
  const end = eachChild(text.bytes, start, (itemStart) => {
    if (starts.push(itemStart) > most) return text.bytes.length;
    const itemEnd = text.endOf(itemStart);
    ends.push(itemEnd);
    return itemEnd;
  });
  return starts.length > most ? undefined : { text, starts, ends, end };
}

function keyAt(text: Text, start: number): string {
  const { bytes } = text;
  const end = endOfString(bytes, start);
  let key = '';
  // Most keys are short and plain, and a loop reads those sooner than a native call.
  for (let at = start + 1; at < end - 1; at++) {
    const byte = bytes[at] as number;
    if (byte > 0x7f || byte === BACKSLASH || at > start + SHORT_KEY) {
      return JSON.parse(text.buffer.toString('utf8', start, end));
    }
    key += String.fromCharCode(byte);
  }
  return key;
}

function memberPath(path: string, text: Text, keyStart: number): string {
  return path + pointerTo(keyAt(text, keyStart));
}
