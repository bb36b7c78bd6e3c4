// The stored runs of an index, from their writing through merges to their deletion.

import { bitsAnId, Filter, filters } from './filter.ts';
import type { Memtable } from './memtable.ts';
import { dueForMerge, isInput, type Merge, writeNextPages } from './merges.ts';
import { pageKey, type Run, type Span, writePages } from './rows.ts';
import type { IndexStorage } from './storage.ts';

export const MANIFEST_KEY = 'index';

/** Ids are held for up to one period longer than the window. */
const PERIODS_A_WINDOW = 4;
/** Until the window is told. One that is too short only puts merges off. */
const FIRST_WINDOW_MS = 86_400_000;
/** A step deletes up to so many rows, and segments with about so many ids. */
const DELETED_ROWS = 512;
const DELETED_IDS = 200_000;

export interface RunSizes {
  readonly pageIds: number;
  /** A step of a merge writes so many pages. */
  readonly stepPages: number;
}

interface Manifest {
  windowMs: number;
  nextId: number;
  /** The last segment that was put in a run, and the last that has expired. */
  flushed: number;
  expired: number;
  /** Oldest first. */
  runs: Run[];
  merges: Merge[];
  /** Ranges of keys that nothing refers to, with the rows to delete in a step. */
  garbage: [from: number, to: number, limit: number][];
}

/** Each change must be made in a transaction. If that fails, this object is of no more use. */
export class Runs {
  readonly #storage: IndexStorage;
  readonly #sizes: RunSizes;
  readonly #manifest: Manifest;
  readonly #filters = new Map<Run, Filter>();

  constructor(storage: IndexStorage, sizes: RunSizes) {
    this.#storage = storage;
    this.#sizes = sizes;
    this.#manifest = storage.kv.get<Manifest>(MANIFEST_KEY) ?? {
      windowMs: FIRST_WINDOW_MS,
      nextId: 0,
      flushed: 0,
      expired: 0,
      runs: [],
      merges: [],
      garbage: [],
    };
  }

  get all(): readonly Run[] {
    return this.#manifest.runs;
  }

  get flushed(): number {
    return this.#manifest.flushed;
  }

  get expired(): number {
    return this.#manifest.expired;
  }

  get hasWork(): boolean {
    return this.#manifest.merges.length + this.#manifest.garbage.length > 0;
  }

  /** When the period ends that this time is in. */
  readonly periodEnd = (time: number): number => {
    const periodMs = Math.ceil(this.#manifest.windowMs / PERIODS_A_WINDOW);
    return (Math.floor(time / periodMs) + 1) * periodMs;
  };

  filterOf(run: Run): Filter {
    const bits = bitsAnId(run, this.all);
    let filter = this.#filters.get(run);
    if (filter?.bitsAnId !== bits) {
      if (filter) filters.delete(filter);
      filter = new Filter(run, bits);
      this.#filters.set(run, filter);
    }
    filters.use(filter);
    return filter;
  }

  setWindow(windowMs: number): void {
    if (windowMs === this.#manifest.windowMs) return;
    this.#manifest.windowMs = windowMs;
    this.#save();
  }

  append(memtable: Memtable, now: number): void {
    const run = this.#runOf([memtable]);
    writePages(this.#storage.blobs, run, 0, run.pages, [memtable]);
    this.#manifest.runs.push(run);
    this.#manifest.flushed = run.last;
    this.#planMerges(now);
    this.#save();
  }

  /** Drops the runs that are older than the window, and starts the merges that are due. */
  review(now: number): void {
    const manifest = this.#manifest;
    const before = manifest.runs.length;
    while (this.#expiry() <= now) {
      const run = manifest.runs.shift() as Run;
      const merge = manifest.merges.find((it) => isInput(run, it));
      if (merge) this.#endMerge(merge, [merge.output]);
      this.#discard(run);
      const limit = Math.ceil((DELETED_IDS * run.segments) / (run.count + 1));
      manifest.garbage.push([run.base + 1, run.last + 1, Math.min(limit, DELETED_ROWS)]);
      manifest.expired = run.last;
    }
    if (this.#planMerges(now) || manifest.runs.length < before) this.#save();
  }

  /** When `review` next has something to do, if nothing is added. */
  nextReview(now: number): number {
    const ends = this.all.map(({ time }) => this.periodEnd(time));
    const shared = ends.filter((end, at) => end > now && end === ends[at + 1]);
    return Math.min(this.#expiry(), ...shared);
  }

  /** Does a few milliseconds of deleting or merging. */
  step(now: number): void {
    const { garbage, merges } = this.#manifest;
    // Both take their turn, so that a long deletion does not let small runs pile up.
    const [range] = garbage;
    const isDeleted = range && this.#storage.blobs.deleteRange(...range) < range[2];
    if (isDeleted) garbage.shift();
    const [merge] = merges.toSorted((a, b) => a.output.count - b.output.count);
    if (merge) this.#advance(merge, now);
    if (merge || isDeleted) this.#save();
  }

  release(): void {
    for (const filter of this.#filters.values()) filters.delete(filter);
  }

  #expiry(): number {
    const { runs, windowMs } = this.#manifest;
    return (runs[0]?.time ?? Infinity) + windowMs + 1;
  }

  #planMerges(now: number): boolean {
    const { runs, merges } = this.#manifest;
    for (let isChanged = false; ; isChanged = true) {
      const inputs = dueForMerge(runs, merges, this.periodEnd, now);
      if (!inputs) return isChanged;
      merges.push({ output: this.#runOf(inputs), page: 0 });
    }
  }

  #advance(merge: Merge, now: number): void {
    const { runs } = this.#manifest;
    const inputs = runs.filter((run) => isInput(run, merge));
    writeNextPages(this.#storage.blobs, merge, inputs, this.#sizes.stepPages);
    if (merge.page < merge.output.pages) return;
    runs.splice(runs.indexOf(inputs[0] as Run), inputs.length, merge.output);
    this.#endMerge(merge, inputs);
    this.#planMerges(now);
  }

  #endMerge(merge: Merge, unused: readonly Run[]): void {
    const { merges } = this.#manifest;
    merges.splice(merges.indexOf(merge), 1);
    for (const run of unused) this.#discard(run);
  }

  #discard(run: Run): void {
    const filter = this.#filters.get(run);
    if (filter) filters.delete(filter);
    this.#filters.delete(run);
    this.#manifest.garbage.push([pageKey(run, 0), pageKey(run, run.pages), DELETED_ROWS]);
  }

  #runOf(spans: readonly Span[]): Run {
    const count = spans.reduce((sum, span) => sum + span.count, 0);
    return {
      id: this.#manifest.nextId++,
      pages: Math.max(1, Math.ceil(count / this.#sizes.pageIds)),
      base: (spans[0] as Span).base,
      last: (spans.at(-1) as Span).last,
      segments: spans.reduce((sum, span) => sum + span.segments, 0),
      count,
      time: Math.max(...spans.map(({ time }) => time)),
    };
  }

  #save(): void {
    this.#storage.kv.put(MANIFEST_KEY, this.#manifest);
  }
}
