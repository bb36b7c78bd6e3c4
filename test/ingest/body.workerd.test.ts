import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { readBody } from '../../src/apps/http/body.ts';
import { MemoryBudget } from '../../src/base/memory.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** Gives the length or the error code of a body that comes in pieces, one every `ms`. */
function send(budget: MemoryBudget, pieces: number, size: number, ms: number, headers = {}) {
  let sent = 0;
  const body = new ReadableStream({
    type: 'bytes',
    async pull(controller) {
      await new Promise((resolve) => setTimeout(resolve, ms));
      if (sent++ < pieces) return controller.enqueue(new Uint8Array(size));
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
  const request = new Request('http://gateway.test', { method: 'POST', body, headers });
  return budget.open(async () => (await readBody(request)).length).catch((error) => error.code);
}

const LARGEST = { 'content-length': '26000000' };

it('takes several bodies of unknown length in turn, and refuses none', async () => {
  const budget = new MemoryBudget();
  const results = Promise.all([1, 2, 3].map(() => send(budget, 8, 100_000, 10)));
  await vi.advanceTimersByTimeAsync(3000);
  expect(await results).toEqual([800_000, 800_000, 800_000]);
});

it('ends a body that trickles', async () => {
  const result = send(new MemoryBudget(), 1000, 1, 5000, LARGEST);
  await vi.advanceTimersByTimeAsync(30_000);
  expect(await Promise.race([result, 'still reading'])).toBe('incomplete_body');
});

it.each([
  ['a silence of 19.9 s', 1, 1_000_000, 19_900, 1_000_000],
  ['a silence of 20.1 s', 1, 1_000_000, 20_100, 'incomplete_body'],
  ['32 kB a second', 40, 320_000, 10_000, 12_800_000],
  ['30 kB a second', 40, 300_000, 10_000, 'incomplete_body'],
])('judges %s', async (_, pieces, size, ms, outcome) => {
  const result = send(new MemoryBudget(), pieces, size, ms, LARGEST);
  await vi.advanceTimersByTimeAsync(450_000);
  expect(await result).toBe(outcome);
});

it('counts a slow upload for as long as it lasts', async () => {
  const budget = new MemoryBudget();
  const slow = send(budget, 260, 100_000, 1000, LARGEST);
  await vi.advanceTimersByTimeAsync(200_000);
  const second = send(budget, 1, 1, 1, LARGEST);
  await vi.advanceTimersByTimeAsync(70_000);
  expect([await slow, await second]).toEqual([26_000_000, 'overloaded']);
});
