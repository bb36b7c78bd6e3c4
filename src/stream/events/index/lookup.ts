// Looks for a batch of ids. A tag only names a segment to read: all 128 bits there decide.

import { ID_WORDS, WORDS } from '../kernel/protocol.ts';
import type { Filter } from './filter.ts';
import type { Memtable } from './memtable.ts';
import { decodeSegment, hasTag, offsetOf, positionOf, type Run, readPage } from './rows.ts';
import type { Blobs } from './storage.ts';

export const NEW = 0;
export const DUPLICATE = 1;
/** The id is known with another value. */
export const CONFLICT = 2;

export interface Place {
  readonly number: number;
  /** Counted from 0. */
  readonly ordinal: number;
}

export class Lookup {
  /** Where the id that was found last is. */
  place: Place | undefined;
  readonly #blobs: Blobs;
  readonly #sought: Uint32Array;
  readonly #verdicts: Uint8Array;
  /** A hash table of the first occurrence of each id, as its position from 1. */
  readonly #slots: Int32Array;
  readonly #repeats: [repeat: number, first: number][] = [];
  readonly #segmentsRead = new Set<number>();
  /** For each id that was found, the value that it is stored with. */
  readonly #values: Uint32Array;

  constructor(blobs: Blobs, sought: Uint32Array) {
    const count = sought.length / WORDS;
    this.#blobs = blobs;
    this.#sought = sought;
    this.#verdicts = new Uint8Array(count);
    this.#values = sought.slice();
    this.#slots = new Int32Array(4 << (32 - Math.clz32(count)));
    for (let event = 0; event < count; event++) {
      const slot = this.#slotOf(sought, event * WORDS);
      const first = (this.#slots[slot] as number) - 1;
      if (first < 0) this.#slots[slot] = event + 1;
      else {
        this.#repeats.push([event, first]);
        this.#verdicts[event] = DUPLICATE;
      }
    }
  }

  searchMemtable(memtable: Memtable): void {
    const sought = this.#sought;
    for (let at = 0; ; at += WORDS) {
      at = memtable.skipAbsent(sought, at);
      if (at === sought.length) return;
      if (this.#verdicts[at / WORDS] !== NEW) continue;
      for (const number of memtable.segmentsOf(sought, at)) this.#readSegment(number);
    }
  }

  searchRun(run: Run, filter: Filter): void {
    const sought = this.#sought;
    for (let at = 0; ; at += WORDS) {
      at = filter.skipAbsent(sought, at);
      if (at === sought.length) return;
      if (this.#verdicts[at / WORDS] !== NEW) continue;
      const page = positionOf(sought[at] as number, run.pages) | 0;
      const entries = readPage(this.#blobs, run, page);
      filter.learn(page, entries);
      this.#searchPage(run, entries, at);
    }
  }

  /** A repeat is compared with the stored value, or else with that of its first occurrence. */
  verdicts(): Uint8Array {
    for (const [repeat, first] of this.#repeats) {
      this.#verdicts[repeat] = compare(this.#sought, repeat * WORDS, this.#values, first * WORDS);
    }
    return this.#verdicts;
  }

  /** The same, but an id that is not stored is new each time. */
  storedVerdicts(): Uint8Array {
    const verdicts = this.verdicts();
    for (const [repeat, first] of this.#repeats)
      if (verdicts[first] === NEW) verdicts[repeat] = NEW;
    return verdicts;
  }

  #searchPage({ base }: Run, entries: Uint32Array, soughtAt: number): void {
    const sought = this.#sought;
    const first = sought[soughtAt];
    for (let at = 0; at < entries.length; at += 2) {
      if (entries[at] !== first || !hasTag(entries, at, sought, soughtAt)) continue;
      this.#readSegment(base + offsetOf(entries, at));
    }
  }

  /** Ids that were sent together are sent again together, so one read settles all that are there. */
  #readSegment(number: number): void {
    if (this.#segmentsRead.has(number)) return;
    this.#segmentsRead.add(number);
    const row = this.#blobs.get(number);
    if (!row) throw new Error(`The index of ids has lost segment ${number}`);
    const stored = decodeSegment(row).fingerprints;
    for (let at = 0; at < stored.length; at += WORDS) {
      const event = (this.#slots[this.#slotOf(stored, at)] as number) - 1;
      if (event < 0 || this.#verdicts[event] !== NEW) continue;
      this.#verdicts[event] = compare(this.#sought, event * WORDS, stored, at);
      for (let word = ID_WORDS; word < WORDS; word++) {
        this.#values[event * WORDS + word] = stored[at + word] as number;
      }
      this.place = { number, ordinal: at / WORDS };
    }
  }

  /** The slot that has this id, or the free one where it would be. */
  #slotOf(fingerprints: Uint32Array, at: number): number {
    const slots = this.#slots;
    const sought = this.#sought;
    const mask = slots.length - 1;
    for (let slot = (fingerprints[at] as number) & mask; ; slot = (slot + 1) & mask) {
      const other = ((slots[slot] as number) - 1) * WORDS;
      if (other < 0) return slot;
      let word = 0;
      while (word < ID_WORDS && sought[other + word] === fingerprints[at + word]) word++;
      if (word === ID_WORDS) return slot;
    }
  }
}

function compare(a: Uint32Array, atA: number, b: Uint32Array, atB: number): number {
  for (let word = ID_WORDS; word < WORDS; word++) {
    if (a[atA + word] !== b[atB + word]) return CONFLICT;
  }
  return DUPLICATE;
}
