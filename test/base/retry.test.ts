import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import {
  backoffMs,
  CONFLICT,
  type RetryPolicy,
  retry,
  retryConflicts,
} from '../../src/base/retry.ts';

test.each([
  [1, 100],
  [2, 200],
  [4, 800],
  [5, 1000],
  [5000, 1000],
])('after %i failures the pause is spread over the upper half of %i ms', (failures, fullMs) => {
  const pauses = Array.from({ length: 500 }, () =>
    backoffMs(failures, { firstMs: 100, longestMs: 1000 })
  );
  expect(Math.min(...pauses)).toBeGreaterThanOrEqual(fullMs / 2);
  expect(Math.min(...pauses)).toBeLessThan(fullMs * 0.6);
  expect(Math.max(...pauses)).toBeGreaterThan(fullMs * 0.9);
  expect(Math.max(...pauses)).toBeLessThanOrEqual(fullMs);
});

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

async function outcomeOf(call: Promise<unknown>) {
  const outcome = call.catch((error) => error);
  await vi.runAllTimersAsync();
  return outcome;
}

/** The times of the attempts of a call that always fails. */
async function attemptsOf(policy: Partial<RetryPolicy>, error: object = new Error('Down')) {
  const times: number[] = [];
  const call = retry({ attempts: 4, firstMs: 100, longestMs: 100, ...policy }, async () => {
    times.push(Date.now());
    throw error;
  });
  expect(await outcomeOf(call)).toBe(error);
  return times;
}

test.each<[string, Partial<RetryPolicy>, number]>([
  ['its attempts', {}, 4],
  ['its budget', { budgetMs: 50 }, 1],
  ['an error that will not pass', { isTransient: () => false }, 1],
])('a call ends with %s, and throws the last error', async (_, policy, count) => {
  expect(await attemptsOf(policy)).toHaveLength(count);
});

test('Retry-After comes before the backoff', async () => {
  const [, second] = await attemptsOf({}, { retryAfter: 2 });
  expect(second).toBeGreaterThanOrEqual(2050);
  expect(second).toBeLessThanOrEqual(2100);
});

test.each([{ longestRetryAfterMs: 1999 }, { budgetMs: 2000 }])(
  'a Retry-After beyond %j is not waited for',
  async (policy) => {
    expect(await attemptsOf(policy, { retryAfter: 2 })).toEqual([0]);
    expect(Date.now()).toBe(0);
  }
);

test('a compare-and-swap goes on after a conflict, but not after an error', async () => {
  const attempt = vi.fn().mockResolvedValueOnce(CONFLICT).mockResolvedValueOnce(undefined);
  expect(await outcomeOf(retryConflicts(attempt))).toBeUndefined();
  const outage = new Error('Down');
  expect(await outcomeOf(retryConflicts(attempt.mockRejectedValue(outage)))).toBe(outage);
  expect(attempt).toHaveBeenCalledTimes(3);
});

test('a compare-and-swap that always loses gives up', async () => {
  const error = await outcomeOf(retryConflicts(async () => CONFLICT));
  expect(error.code).toBe('lake_unavailable');
  expect(Date.now()).toBeLessThan(25_000);
});
