import { expect, test } from 'vitest';
import { backoffMs } from '../../src/base/retry.ts';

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
