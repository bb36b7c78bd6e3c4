// The entries of the segments that are in no run yet, as a hash table with linear probing.

import { WORDS } from '../kernel/protocol.ts';
import { type Cached, IdleCache } from './cache.ts';
import { hasTag, type IndexedSegment, MAX_OFFSET, offsetOf, type Span } from './rows.ts';

const FIRST_SLOTS = 64;
const MAX_LOAD = 0.6;

export const memtables = new IdleCache<Memtable>();

export class Memtable implements Span, Cached {
  base: number;
  last: number;
  segments = 0;
  count = 0;
  time = 0;
  /** Two words a slot. Offsets start at 1, so a second word of 0 marks a free one. */
  entries = new Uint32Array(2 * FIRST_SLOTS);

  /** For the segments after this one. */
  constructor(last: number) {
    this.base = last;
    this.last = last;
  }

  get bytes(): number {
    return this.entries.byteLength;
  }

  add(number: number, { time, fingerprints }: IndexedSegment): void {
    if (this.segments++ === 0) this.base = number - 1;
    this.last = number;
    this.time = Math.max(this.time, time);
    this.count += fingerprints.length / WORDS;
    this.reserve(this.count);
    const { entries } = this;
    const offset = number - this.base;
    for (let at = 0; at < fingerprints.length; at += WORDS) {
      const second = ((fingerprints[at + 1] as number) & ~MAX_OFFSET) | offset;
      insert(entries, fingerprints[at] as number, second);
    }
  }

  /** Makes room for so many ids in all. */
  reserve(count: number): void {
    const old = this.entries;
    let words = old.length;
    while (2 * count > words * MAX_LOAD) words *= 2;
    if (words === old.length) return;
    this.entries = new Uint32Array(words);
    for (let at = 0; at < old.length; at += 2) {
      if (old[at + 1] !== 0) insert(this.entries, old[at] as number, old[at + 1] as number);
    }
  }

  /** Skips the fingerprints whose first word is not here. Takes and gives an offset in words. */
  skipAbsent(fingerprints: Uint32Array, from: number): number {
    const { entries } = this;
    const mask = entries.length - 1;
    for (let at = from; at < fingerprints.length; at += WORDS) {
      const first = fingerprints[at] as number;
      for (let slot = (first << 1) & mask; entries[slot + 1] !== 0; slot = (slot + 2) & mask) {
        if (entries[slot] === first) return at;
      }
    }
    return fingerprints.length;
  }

  /** The numbers of the segments that have the tag of the fingerprint at this offset. */
  segmentsOf(fingerprints: Uint32Array, at: number): number[] {
    const { entries } = this;
    const mask = entries.length - 1;
    const first = fingerprints[at] as number;
    const numbers = [];
    for (let slot = (first << 1) & mask; entries[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (hasTag(entries, slot, fingerprints, at))
        numbers.push(this.base + offsetOf(entries, slot));
    }
    return numbers;
  }

  release(): void {
    this.entries = new Uint32Array(0);
  }
}

function insert(entries: Uint32Array, first: number, second: number): void {
  const mask = entries.length - 1;
  let at = (first << 1) & mask;
  while (entries[at + 1] !== 0) at = (at + 2) & mask;
  entries[at] = first;
  entries[at + 1] = second;
}
