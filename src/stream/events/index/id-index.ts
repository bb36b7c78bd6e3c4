// An exact index of the ids in a shard's segments. A row an id would cost too much, so it is a
// log-structured merge tree with many ids to a row: the newest segments are indexed in memory, and
// the others by stored runs.

import { WORDS } from '../kernel/protocol.ts';
import { Lookup, type Place } from './lookup.ts';
import { Memtable, memtables } from './memtable.ts';
import {
  decodeSegment,
  encodeSegment,
  FIRST_PAGE_KEY,
  type IndexedSegment,
  MAX_OFFSET,
} from './rows.ts';
import { MANIFEST_KEY, type RunSizes, Runs } from './runs.ts';
import type { IndexStorage } from './storage.ts';

export { CONFLICT, DUPLICATE, NEW } from './lookup.ts';
export { type Blobs, type IndexStorage, sqlBlobs, sqlIndexStorage } from './storage.ts';

export interface IndexSizes extends RunSizes {
  /** The memtable becomes a run at either of these. They bound what a cold start reads. */
  readonly memtableIds: number;
  readonly memtableSegments: number;
}

const SIZES: IndexSizes = {
  memtableIds: 65_536,
  memtableSegments: 256,
  pageIds: 1000,
  stepPages: 64,
};

/** `add` merges so many entries for each id, which is more than the id will ever need. */
const MERGED_AN_ID = 16;

/** It keeps state in memory, so use one for a storage, and not inside a transaction that may fail. */
export class IdIndex {
  readonly #storage: IndexStorage;
  readonly #sizes: IndexSizes;
  #loadedRuns: Runs | undefined;
  #loadedMemtable: Memtable | undefined;

  constructor(storage: IndexStorage, sizes = SIZES) {
    this.#storage = storage;
    this.#sizes = sizes;
  }

  /** The newest segment that was added, or 0. */
  get last(): number {
    return this.#memtable().last;
  }

  /** Of the ids that are held. */
  get count(): number {
    return this.#runs().all.reduce((sum, { count }) => sum + count, this.#memtable().count);
  }

  /** Adds a segment that is later than `last`, wholly or not at all. */
  add(number: number, time: number, fingerprints: Uint32Array): void {
    if (!Number.isInteger(number) || number <= this.last || number >= FIRST_PAGE_KEY) {
      throw new RangeError(`Segment ${number} cannot follow segment ${this.last}`);
    }
    const ids = countOf(fingerprints);
    const { memtableIds, memtableSegments, pageIds, stepPages } = this.#sizes;
    this.#change((runs) => {
      const { base, time: latest } = this.#memtable();
      if (number - base > MAX_OFFSET || time >= runs.periodEnd(latest)) this.#flush(time);
      this.#storage.blobs.put(number, encodeSegment({ time, fingerprints }));
      const memtable = this.#memtable();
      memtable.add(number, { time, fingerprints });
      if (memtable.count >= memtableIds || memtable.segments >= memtableSegments) this.#flush(time);
      const steps = Math.max(1, (ids * MERGED_AN_ID) / (pageIds * stepPages));
      for (let step = 0; step < steps && runs.hasWork; step++) runs.step(time);
    });
  }

  segment(number: number): IndexedSegment | undefined {
    const isHeld = number > this.#runs().expired && number < FIRST_PAGE_KEY;
    const row = isHeld ? this.#storage.blobs.get(number) : undefined;
    return row && decodeSegment(row);
  }

  /**
   * `NEW`, `DUPLICATE` or `CONFLICT` for each. When an id that is not held occurs again in the
   * argument, it is compared with its first occurrence.
   */
  classify(fingerprints: Uint32Array): Uint8Array {
    countOf(fingerprints);
    return this.#lookUp(fingerprints).verdicts();
  }

  /** The same, but an id that is not held is `NEW` each time, since another index may hold it. */
  classifyHeld(fingerprints: Uint32Array): Uint8Array {
    countOf(fingerprints);
    return this.#lookUp(fingerprints).storedVerdicts();
  }

  /** Only the id's words count. */
  find(fingerprint: Uint32Array): Place | undefined {
    const sought = new Uint32Array(WORDS);
    sought.set(fingerprint.subarray(0, WORDS));
    return this.#lookUp(sought).place;
  }

  /**
   * Does a few milliseconds of merging, and of dropping what is older than the window. Gives the
   * time when more is due if nothing is added, which can be `now` or `Infinity`.
   */
  maintain(now: number, windowMs: number): number {
    return this.#change((runs) => {
      runs.setWindow(windowMs);
      const flushAt = (): number => {
        const { segments, time } = this.#memtable();
        return segments > 0 ? runs.periodEnd(time) : Infinity;
      };
      if (flushAt() <= now) this.#flush(now);
      runs.review(now);
      runs.step(now);
      return runs.hasWork ? now : Math.min(flushAt(), runs.nextReview(now));
    });
  }

  /** Also needed after the storage's `deleteAll`. */
  clear(): void {
    this.#unload();
    this.#storage.transaction(() => {
      this.#storage.blobs.clear();
      this.#storage.kv.delete(MANIFEST_KEY);
    });
  }

  #lookUp(fingerprints: Uint32Array): Lookup {
    const lookup = new Lookup(this.#storage.blobs, fingerprints);
    lookup.searchMemtable(this.#memtable());
    const runs = this.#runs();
    for (const run of runs.all.toReversed()) {
      if (run.count > 0) lookup.searchRun(run, runs.filterOf(run));
    }
    return lookup;
  }

  #flush(now: number): void {
    const full = this.#memtable();
    if (full.segments === 0) return;
    this.#runs().append(full, now);
    memtables.delete(full);
    this.#loadedMemtable = new Memtable(full.last);
    this.#loadedMemtable.reserve(Math.min(full.count, this.#sizes.memtableIds));
    memtables.use(this.#loadedMemtable);
  }

  #change<Result>(work: (runs: Runs) => Result): Result {
    // The first read makes the table, which a failure must not undo.
    this.#memtable();
    try {
      return this.#storage.transaction(() => work(this.#runs()));
    } catch (error) {
      this.#unload();
      throw error;
    }
  }

  #runs(): Runs {
    this.#loadedRuns ??= new Runs(this.#storage, this.#sizes);
    return this.#loadedRuns;
  }

  #memtable(): Memtable {
    let memtable = this.#loadedMemtable;
    if (!memtable || !memtables.has(memtable)) {
      memtable = new Memtable(this.#runs().flushed);
      const rows = [...this.#storage.blobs.range(memtable.last + 1, FIRST_PAGE_KEY)];
      memtable.reserve(rows.reduce((bytes, [, row]) => bytes + row.length, 0) / (4 * WORDS));
      for (const [number, row] of rows) memtable.add(number, decodeSegment(row));
      this.#loadedMemtable = memtable;
    }
    memtables.use(memtable);
    return memtable;
  }

  #unload(): void {
    this.#loadedRuns?.release();
    if (this.#loadedMemtable) memtables.delete(this.#loadedMemtable);
    this.#loadedRuns = undefined;
    this.#loadedMemtable = undefined;
  }
}

function countOf({ length }: Uint32Array): number {
  if (length % WORDS !== 0) throw new RangeError(`A fingerprint has ${WORDS} words`);
  return length / WORDS;
}
