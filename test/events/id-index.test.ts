import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { MemoryBudget, Scope } from '../../src/base/memory-budget.ts';
import { MIB } from '../../src/base/units.ts';
import { WORDS } from '../../src/stream/events/fingerprints.ts';
import { bitsAnId, FILTER_BYTES, Filter, filters } from '../../src/stream/events/index/filter.ts';
import { DUPLICATE, IdIndex, NEW } from '../../src/stream/events/index/id-index.ts';
import { memtables } from '../../src/stream/events/index/memtable.ts';
import { indexStorage } from '../support/index-storage.ts';
import { checkAgainstModel, randomWords } from './index-model.ts';

const HOUR = 3_600_000;
const WEEK = 168 * HOUR;

const word = randomWords(1);
const newIds = (count: number) => new Uint32Array(count * WORDS).map(word);
const heldBytes = () => filters.calculatedSize + memtables.calculatedSize;

beforeEach(() => void vi.useFakeTimers({ now: Date.now() }));
afterEach(() => {
  vi.advanceTimersByTime(61_000);
  heldBytes();
  vi.useRealTimers();
});

function countedStorage() {
  const storage = indexStorage();
  const { blobs, kv } = storage;
  const counts = { reads: 0, writes: 0 };
  const [{ get, put, deleteRange }, save] = [blobs, kv.put];
  const count = <Result>(kind: keyof typeof counts, rows: number, result: Result) => {
    counts[kind] += rows;
    return result;
  };
  blobs.get = (key) => count('reads', 1, get(key));
  blobs.put = (key, value) => count('writes', 1, put(key, value));
  kv.put = (key, value) => count('writes', 1, save(key, value));
  blobs.deleteRange = (...range) => {
    const rows = deleteRange(...range);
    return count('writes', rows, rows);
  };
  return { storage, counts };
}

describe('the index of ids', () => {
  it.each([1, 2, 3, 4])('answers as a map would, with seed %i', (seed) => {
    const storage = indexStorage();
    checkAgainstModel(storage, seed, 600);
    expect(storage.rows.size).toBe(0);
  });

  it('writes and reads few rows for a million ids, with no help from maintain', () => {
    const { storage, counts } = countedStorage();
    const index = new IdIndex(storage);
    for (let number = 1; number <= 200; number++) index.add(number, 0, newIds(5000));
    expect(counts.writes).toBeLessThan(5000);

    counts.reads = 0;
    expect([...new IdIndex(storage).classify(newIds(1))]).toEqual([NEW]);
    expect(counts.reads).toBeLessThan(8);

    index.classify(newIds(10_000));
    counts.reads = 0;
    expect(new Set(index.classify(newIds(10_000)))).toEqual(new Set([NEW]));
    expect(counts.reads).toBeLessThan(100);

    const repeats = index.segment(7)?.fingerprints ?? newIds(1);
    counts.reads = 0;
    expect(new Set(index.classify(repeats))).toEqual(new Set([DUPLICATE]));
    expect(counts.reads).toBeLessThan(50);
  });

  it('holds an id for the window and at most a quarter more, if maintained when it says', () => {
    const index = new IdIndex(indexStorage());
    const start = Date.now();
    let due = index.maintain(start, WEEK);
    expect(due).toBe(Infinity);
    for (let hour = 1; hour <= 600; hour++) {
      const now = start + hour * HOUR;
      index.add(hour, now, newIds(1));
      if (due === Infinity) due = now;
      while (due <= now) due = index.maintain(now, WEEK);
      expect(index.count).toBeGreaterThanOrEqual(Math.min(hour, 169));
      expect(index.count).toBeLessThanOrEqual(169 + 42);
    }
  });

  it('refuses a segment out of order, and a part of a fingerprint', () => {
    const index = new IdIndex(indexStorage());
    index.add(5, 0, newIds(1));
    expect(() => index.add(5, 0, newIds(1))).toThrow('cannot follow segment 5');
    expect(() => index.add(6, 0, new Uint32Array(7))).toThrow('6 words');
    expect(() => index.classify(new Uint32Array(7))).toThrow('6 words');
    expect([index.last, index.count]).toEqual([5, 1]);
  });

  it('holds no memory once it is idle or cleared, and answers the same', () => {
    const storage = indexStorage();
    const index = new IdIndex(storage);
    const segments = Array.from({ length: 8 }, () => newIds(10_000));
    for (const [at, ids] of segments.entries()) index.add(at + 1, 0, ids);
    const verdicts = () => new Set(segments.flatMap((ids) => [...index.classify(ids)]));
    expect(verdicts()).toEqual(new Set([DUPLICATE]));
    expect(heldBytes()).toBeGreaterThan(MIB);
    vi.advanceTimersByTime(61_000);
    expect(heldBytes()).toBe(0);
    expect(verdicts()).toEqual(new Set([DUPLICATE]));
    index.clear();
    expect([heldBytes(), storage.rows.size, storage.values.size]).toEqual([0, 0, 0]);
    expect(verdicts()).toEqual(new Set([NEW]));
  });
});

describe("an isolate's filters", () => {
  function fill(filter: Filter, pages: number) {
    filters.use(filter);
    for (let page = 0; page < pages; page += 32) filter.learn(page, new Uint32Array());
    return filter;
  }
  const runOf = (pages: number) => ({
    id: 0,
    base: 0,
    last: 1,
    segments: 1,
    time: 0,
    count: 1000 * pages,
    pages,
  });
  const filled = (pages: number, all = [runOf(pages)]) =>
    fill(new Filter(runOf(pages), bitsAnId(runOf(pages), all)), pages);

  it.each([3, 4, 5, 6])('cover all of an index of %i large runs, with fewer bits', (count) => {
    const all = [...Array(count).fill(6500), 400, 400, 66, 66].map(runOf);
    for (const [filter, run] of all.map((it) => [filled(it.pages, all), it] as const)) {
      expect(8 * filter.bytes).toBeGreaterThanOrEqual(filter.bitsAnId * run.count);
    }
  });

  it('share one budget, in which a small run goes before a large one', () => {
    const large = filled(60_000);
    expect(large.bytes).toBeGreaterThan(FILTER_BYTES - MIB);
    expect(filled(64_000).bytes).toBe(0);
    const small = filled(500);
    fill(large, 60_000);
    expect(small.bytes).toBeGreaterThanOrEqual(1_000_000);
    expect(filters.calculatedSize).toBeLessThanOrEqual(FILTER_BYTES);
  });

  it("give the room of a shard that has restarted to the new one's", () => {
    const old = filled(60_000);
    vi.advanceTimersByTime(6000);
    expect(filled(60_000).bytes).toBeGreaterThan(FILTER_BYTES - MIB);
    expect(old.bytes).toBe(0);
  });

  it('leave less for requests', () => {
    const admitsTwo = () => {
      const budget = new MemoryBudget();
      return [1, 2].every(() => budget.tryTake({ scope: new Scope(budget), bytes: 36 * MIB }));
    };
    expect(admitsTwo()).toBe(true);
    filled(60_000);
    expect(admitsTwo()).toBe(false);
  });
});
