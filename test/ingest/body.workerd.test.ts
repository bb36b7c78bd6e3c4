import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { readBody } from '../../src/apps/http/body.ts';
import { withMemory } from '../../src/base/memory.ts';
import { MemoryBudget } from '../../src/base/memory-budget.ts';
import { decode } from '../../src/formats/decode.ts';
import { WORKER_DECODE_LIMITS } from '../../src/formats/payload.ts';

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
  const limits = { ...WORKER_DECODE_LIMITS, mayStayCompact: true };
  const work = async () => {
    const bytes = await readBody(request);
    bytes.fill(0x20)[0] = 0x30;
    await decode(bytes, {
      settings: { format: 'json' },
      findSchema: async () => undefined,
      limits,
    });
    return bytes.length;
  };
  return withMemory(work, budget).catch((error) => error.code);
}

const sized = (bytes: number) => ({ 'content-length': String(bytes) });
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

it('holds at most twice what a slow upload has sent, for as long as it lasts', async () => {
  const budget = new MemoryBudget();
  const slow = send(budget, 260, 100_000, 1000, LARGEST);
  for (let seconds = 20; seconds <= 240; seconds += 20) {
    await vi.advanceTimersByTimeAsync(20_000);
    expect(budget.held).toBeGreaterThanOrEqual((seconds - 1) * 100_000);
    expect(budget.held).toBeLessThanOrEqual(2 * seconds * 100_000);
  }
  await vi.advanceTimersByTimeAsync(30_000);
  expect([await slow, budget.held]).toEqual([26_000_000, 0]);
});

it('takes bodies of 3 to 10 MB beside the largest slow upload', async () => {
  const budget = new MemoryBudget();
  send(budget, 260, 100_000, 1000, LARGEST);
  await vi.advanceTimersByTimeAsync(200_000);
  const sizes = [3, 4, 5, 6, 8, 9, 10];
  const results = Promise.all(sizes.map((mb) => send(budget, mb, 1e6, 5, sized(mb * 1e6))));
  await vi.advanceTimersByTimeAsync(3000);
  expect(await results).toEqual(sizes.map((mb) => mb * 1e6));
});

it.each([
  ['known', LARGEST],
  ['unknown', {}],
])('never lets the largest bodies of %s length block each other', async (_, headers) => {
  const budget = new MemoryBudget();
  const results = Promise.all([1, 2, 3, 4].map(() => send(budget, 26, 1e6, 5, headers)));
  await vi.advanceTimersByTimeAsync(5000);
  expect(await results).toEqual(Array(4).fill(26e6));
});
