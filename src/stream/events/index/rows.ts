// The two kinds of row. A segment's row has its time and its fingerprints, and is the truth. A page
// has entries that tell which segments are worth reading for an id.
//
// An entry is two words: the id's first word, and then the top byte of its second word above the
// offset of its segment's number. Those 40 bits of the id are its tag.

import type { Blobs } from './storage.ts';

export const OFFSET_BITS = 24;
export const MAX_OFFSET = 2 ** OFFSET_BITS - 1;
/** Segments are kept under their numbers, and pages from here on. */
export const FIRST_PAGE_KEY = 2 ** 40;

const MAX_PAGES = 2 ** 20;
const TIME_BYTES = 8;
const NO_ENTRIES = new Uint32Array(0);

export interface IndexedSegment {
  readonly time: number;
  readonly fingerprints: Uint32Array;
}

/** Consecutive segments. */
export interface Span {
  /** Offsets count from this number, which is before the first segment's. */
  readonly base: number;
  readonly last: number;
  readonly segments: number;
  /** Of ids. */
  readonly count: number;
  /** The latest time of a segment. */
  readonly time: number;
}

/** The entries of a span, split evenly into pages by their first words. It never changes. */
export interface Run extends Span {
  readonly id: number;
  readonly pages: number;
}

export function encodeSegment({ time, fingerprints }: IndexedSegment): Uint8Array {
  const row = new Uint8Array(TIME_BYTES + fingerprints.byteLength);
  new DataView(row.buffer).setFloat64(0, time, true);
  new Uint32Array(row.buffer, TIME_BYTES).set(fingerprints);
  return row;
}

export function decodeSegment({ buffer, length }: Uint8Array): IndexedSegment {
  return {
    time: new DataView(buffer).getFloat64(0, true),
    fingerprints: new Uint32Array(buffer, TIME_BYTES, (length - TIME_BYTES) / 4),
  };
}

/** Whether an entry has the tag of a fingerprint. */
export function hasTag(
  entries: Uint32Array,
  at: number,
  sought: Uint32Array,
  soughtAt: number
): boolean {
  const difference = (entries[at + 1] as number) ^ (sought[soughtAt + 1] as number);
  return entries[at] === sought[soughtAt] && difference >>> OFFSET_BITS === 0;
}

export function offsetOf(entries: Uint32Array, at: number): number {
  return (entries[at + 1] as number) & MAX_OFFSET;
}

/** The whole part is the page of an id with this first word. */
export function positionOf(word: number, pages: number): number {
  return word * pages * 2 ** -32;
}

export function pageKey(run: Run, page: number): number {
  return FIRST_PAGE_KEY + run.id * MAX_PAGES + page;
}

export function entriesOf({ buffer, length }: Uint8Array): Uint32Array {
  return new Uint32Array(buffer, 0, length / 4);
}

export function readPage(blobs: Blobs, run: Run, page: number): Uint32Array {
  const row = blobs.get(pageKey(run, page));
  return row ? entriesOf(row) : NO_ENTRIES;
}

export interface Entries {
  readonly base: number;
  /** Those whose second word is 0 are left out. */
  readonly entries: Uint32Array;
}

/** Writes the pages `from` up to `to`, with those of the entries that belong there. */
export function writePages(
  blobs: Blobs,
  run: Run,
  from: number,
  to: number,
  sources: readonly Entries[]
): void {
  // A counting sort by page. To scan a page costs far less than to read it, so it has no order.
  const ends = new Int32Array(to - from + 1);
  for (const { entries } of sources) countByPage(entries, run.pages, from, ends.subarray(1));
  for (let page = 1; page < ends.length; page++) {
    ends[page] = (ends[page] as number) + (ends[page - 1] as number);
  }
  const sorted = new Uint32Array(ends.at(-1) as number);
  for (const { base, entries } of sources) {
    placeByPage(entries, run.pages, from, ends.subarray(0, -1), base - run.base, sorted);
  }
  for (let page = from, start = 0; page < to; page++) {
    const end = ends[page - from] as number;
    if (end === start) continue;
    blobs.put(pageKey(run, page), new Uint8Array(sorted.buffer, 4 * start, 4 * (end - start)));
    start = end;
  }
}

function countByPage(entries: Uint32Array, pages: number, from: number, words: Int32Array): void {
  for (let at = 0; at < entries.length; at += 2) {
    const page = (positionOf(entries[at] as number, pages) | 0) - from;
    if (page < 0 || page >= words.length || entries[at + 1] === 0) continue;
    words[page] = (words[page] as number) + 2;
  }
}

function placeByPage(
  entries: Uint32Array,
  pages: number,
  from: number,
  next: Int32Array,
  shift: number,
  sorted: Uint32Array
): void {
  for (let at = 0; at < entries.length; at += 2) {
    const page = (positionOf(entries[at] as number, pages) | 0) - from;
    if (page < 0 || page >= next.length || entries[at + 1] === 0) continue;
    const place = next[page] as number;
    sorted[place] = entries[at] as number;
    sorted[place + 1] = (entries[at + 1] as number) + shift;
    next[page] = place + 2;
  }
}
