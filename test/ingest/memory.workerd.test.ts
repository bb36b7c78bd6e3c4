import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Claim, MemoryBudget } from '../../src/base/memory.ts';

const MIB = 1024 * 1024;

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Claims each size in turn, holding it for `ms`. */
function hold(budget: MemoryBudget, sizes: number[], ms: number, seen = (_change: number) => {}) {
  return budget
    .open(async () => {
      const claim = new Claim();
      for (const size of sizes) {
        await claim.resize(size * MIB);
        seen(size);
        await pause(ms);
        seen(-size);
      }
      return 'done';
    })
    .catch((error) => error.code);
}

it('never admits more than the budget at once', async () => {
  const budget = new MemoryBudget();
  let held = 0;
  let peak = 0;
  const track = (change: number) => {
    held += change;
    peak = Math.max(peak, held);
  };
  const results = Promise.all(Array.from({ length: 8 }, () => hold(budget, [45], 100, track)));
  await vi.advanceTimersByTimeAsync(2000);
  expect(await results).toEqual(Array(8).fill('done'));
  expect(peak).toBe(90);
});

it('keeps room for small payloads beside the largest, and refuses a second large one', async () => {
  const budget = new MemoryBudget();
  const results = Promise.all([[500], [0.5], [50]].map((sizes) => hold(budget, sizes, 15_000)));
  await vi.advanceTimersByTimeAsync(20_000);
  expect(await results).toEqual(['done', 'done', 'overloaded']);
});

it('lets 200 requests wait, and turns the next away at once', async () => {
  const budget = new MemoryBudget();
  const results = Promise.all(Array.from({ length: 98 + 201 }, () => hold(budget, [1], 100)));
  await vi.advanceTimersByTimeAsync(1000);
  expect(await results).toEqual([...Array(98 + 200).fill('done'), 'overloaded']);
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
  const largest = hold(budget, [89], 100);
  for (let count = 0; count < 120; count++) {
    lesser.push(hold(budget, [10], 300));
    await vi.advanceTimersByTimeAsync(100);
  }
  await vi.advanceTimersByTimeAsync(2000);
  expect(new Set(await Promise.all([largest, ...lesser]))).toEqual(new Set(['done']));
});
