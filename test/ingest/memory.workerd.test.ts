import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import {
  Claim,
  claim,
  restartingForMemory,
  withAllowance,
  withClaim,
  withMemory,
  withScratch,
} from '../../src/base/memory.ts';
import { MemoryBudget } from '../../src/base/memory-budget.ts';

const MIB = 1024 * 1024;

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Claims each size in turn, holding it for `ms`. */
function hold(budget: MemoryBudget, sizes: number[], ms: number, seen = (_change: number) => {}) {
  const work = async () => {
    const buffer = new Claim();
    for (const size of sizes) {
      await buffer.resize(size * MIB);
      seen(size);
      await pause(ms);
      seen(-size);
    }
    return 'done';
  };
  return withMemory(work, budget).catch((error) => error.code);
}

function step(budget: MemoryBudget, size: number, ms: number) {
  const work = () => withAllowance(() => pause(ms).then(() => 'done'), size * MIB);
  return withMemory(work, budget).catch((error) => error.code);
}

/** What has come of each so far, with no time passing. */
const outcomes = (...all: Promise<unknown>[]) =>
  Promise.all(all.map((each) => Promise.race([each, 'pending'])));

it('never admits more than the budget at once', async () => {
  const budget = new MemoryBudget();
  let held = 0;
  let peak = 0;
  const track = (change: number) => {
    held += change;
    peak = Math.max(peak, held);
  };
  const results = Promise.all(Array.from({ length: 8 }, () => hold(budget, [38], 100, track)));
  await vi.advanceTimersByTimeAsync(2000);
  expect(await results).toEqual(Array(8).fill('done'));
  expect(peak).toBe(76);
});

it('keeps room for small payloads beside the largest, and refuses a second large one', async () => {
  const budget = new MemoryBudget();
  const results = Promise.all([[500], [0.5], [50]].map((sizes) => hold(budget, sizes, 15_000)));
  await vi.advanceTimersByTimeAsync(20_000);
  expect(await results).toEqual(['done', 'done', 'overloaded']);
});

it('lets 200 requests wait, and turns the next away at once', async () => {
  const budget = new MemoryBudget();
  const results = Promise.all(Array.from({ length: 82 + 201 }, () => hold(budget, [1], 100)));
  await vi.advanceTimersByTimeAsync(3000);
  expect(await results).toEqual([...Array(82 + 200).fill('done'), 'overloaded']);
});

it.each([
  [9900, 'done'],
  [10_100, 'overloaded'],
])('lets a request wait for 10 seconds: behind %i ms it is %s', async (ms, outcome) => {
  const budget = new MemoryBudget();
  const results = Promise.all([hold(budget, [100], ms), hold(budget, [100], 0)]);
  await vi.advanceTimersByTimeAsync(11_000);
  expect(await results).toEqual(['done', outcome]);
});

it('breaks a deadlock between claims that grow, in favour of the older', async () => {
  const budget = new MemoryBudget();
  const results = Promise.all([hold(budget, [30, 90], 100), hold(budget, [30, 90], 100)]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await results).toEqual(['done', 'overloaded']);
});

it('frees the claim of a request that never ends', async () => {
  const budget = new MemoryBudget();
  hold(budget, [100], 1e9);
  await vi.advanceTimersByTimeAsync(1);
  // The runtime stops the timers of a request that it cancels.
  vi.clearAllTimers();
  await vi.advanceTimersByTimeAsync(200_000);
  const result = hold(budget, [100], 1);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await result).toBe('done');
});

it('does not let a flow of lesser claims starve the largest', async () => {
  const budget = new MemoryBudget();
  const lesser = [hold(budget, [10], 300)];
  const largest = hold(budget, [73], 100);
  for (let count = 0; count < 120; count++) {
    lesser.push(hold(budget, [10], 300));
    await vi.advanceTimersByTimeAsync(100);
  }
  await vi.advanceTimersByTimeAsync(2000);
  expect(new Set(await Promise.all([largest, ...lesser]))).toEqual(new Set(['done']));
});

it('adds claims up, and ends each with its scope', async () => {
  const budget = new MemoryBudget();
  await withMemory(async () => {
    await claim(1000);
    await withClaim(200, () => expect(budget.held).toBe(1200));
    await withScratch(
      () => claim(5000),
      () => 30
    );
    expect(budget.held).toBe(1030);
    await expect(withClaim(9, () => Promise.reject(new Error('Failed')))).rejects.toThrow('Failed');
    expect(budget.held).toBe(1030);
  }, budget);
  expect(budget.held).toBe(0);
});

it('lets a claim outside any scope pass, however large', async () => {
  const both = Promise.all(
    [1, 2].map(() => withClaim(500 * MIB, () => pause(10).then(() => 'done')))
  );
  await vi.advanceTimersByTimeAsync(10);
  expect(await outcomes(both)).toEqual([['done', 'done']]);
});

it('has the parts of one request wait for each other, and not for the request', async () => {
  const budget = new MemoryBudget();
  const peaks: number[] = [];
  const part = () =>
    withClaim(50 * MIB, () => pause(100).then(() => peaks.push(budget.held / MIB)));
  const request = withMemory(
    () => claim(40 * MIB).then(() => Promise.all([part(), part()])),
    budget
  );
  await vi.advanceTimersByTimeAsync(1000);
  await request;
  expect(peaks).toEqual([90, 90]);
});

it('keeps the claim of a request that lasts', async () => {
  const budget = new MemoryBudget();
  hold(budget, [100], 1e9);
  await vi.advanceTimersByTimeAsync(200_000);
  const result = hold(budget, [100], 1);
  await vi.advanceTimersByTimeAsync(11_000);
  expect(await result).toBe('overloaded');
});

it('lets lesser claims pass one that waits, while they leave it room', async () => {
  const budget = new MemoryBudget();
  const waiting = [hold(budget, [30], 5000), hold(budget, [50], 1)];
  await vi.advanceTimersByTimeAsync(1);
  const later = [hold(budget, [0.1], 1), hold(budget, [20], 100), hold(budget, [20], 1)];
  await vi.advanceTimersByTimeAsync(50);
  expect(await outcomes(...later)).toEqual(['done', 'pending', 'pending']);
  await vi.advanceTimersByTimeAsync(200);
  expect(await outcomes(...later, waiting[1])).toEqual(['done', 'done', 'done', 'pending']);
  await vi.advanceTimersByTimeAsync(5000);
  expect(await Promise.all(waiting)).toEqual(['done', 'done']);
});

it.each([
  ['large', 6, 16],
  ['small', 150, 1],
])('leaves requests their room beside slow %s steps', async (_, count, size) => {
  const budget = new MemoryBudget();
  for (let n = 0; n < count; n++) step(budget, size, 60_000);
  await vi.advanceTimersByTimeAsync(1);
  const requests = [hold(budget, [22], 1), hold(budget, [0.1], 1)];
  await vi.advanceTimersByTimeAsync(1000);
  expect(await outcomes(...requests)).toEqual(['done', 'done']);
});

it('starts a small step at once, behind large steps and requests that wait', async () => {
  const budget = new MemoryBudget();
  for (const size of [60, 32, 32]) step(budget, size, 60_000);
  for (const size of [30, 70]) hold(budget, [size], 60_000);
  await vi.advanceTimersByTimeAsync(1);
  const small = step(budget, 0.02, 1);
  await vi.advanceTimersByTimeAsync(1);
  expect(await outcomes(small)).toEqual(['done']);
});

it('starts work again once the memory that it found it needs is free', async () => {
  const budget = new MemoryBudget();
  hold(budget, [60], 500);
  const seen: number[] = [];
  const work = async (claimNow: (bytes: number) => void) => {
    seen.push(budget.held / MIB);
    claimNow(50 * MIB);
    return 'done';
  };
  const result = withMemory(() => restartingForMemory(work), budget);
  await vi.advanceTimersByTimeAsync(1000);
  expect([await result, seen]).toEqual(['done', [60, 50]]);
});
