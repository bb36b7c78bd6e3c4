import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Throttle } from '../../src/operations/jobs/throttle.ts';

const DONE = { done: true } as const;
const endless = () => new Promise<never>(() => {});

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function busyWith(count: number) {
  const throttle = new Throttle();
  for (let n = 0; n < count; n++) void throttle.run(endless);
  return throttle;
}

test('puts off the steps past the fourth, each to a time of its own within five minutes', async () => {
  const throttle = busyWith(4);
  const step = vi.fn(async () => DONE);
  const waits: number[] = [];
  for (let n = 0; n < 4000; n++) waits.push((await throttle.run(step)).waitMs);
  expect(step).not.toHaveBeenCalled();
  expect(waits.slice(0, 3)).toEqual([100, 200, 300]);
  expect(Math.max(...waits)).toBe(300_000);
});

test('a step makes room when it ends, and when it fails', async () => {
  const throttle = busyWith(3);
  await expect(throttle.run(() => Promise.reject(new Error('down')))).rejects.toThrow('down');
  expect(await throttle.run(async () => DONE)).toBe(DONE);
  expect(await throttle.run(async () => DONE)).toBe(DONE);
});

test('steps that never end hold up others for ten seconds', async () => {
  const throttle = busyWith(4);
  vi.advanceTimersByTime(10_001);
  expect(await throttle.run(async () => DONE)).toBe(DONE);
});
