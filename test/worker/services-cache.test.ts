import { expect, test, vi } from 'vitest';
import { cachedByEnv } from '../../src/apps/worker/services-cache.ts';

test('new binding objects reach the services without a build', () => {
  const servicesOf = cachedByEnv((env) => ({ env }));
  const first = servicesOf({ KEY: 'a', LOADER: {} });
  const LOADER = {};
  expect(servicesOf({ KEY: 'a', LOADER })).toBe(first);
  expect(first.env.LOADER).toBe(LOADER);
  for (const env of [{ KEY: 'b', LOADER }, { KEY: 'a' }, { KEY: 'a', SPOOL: {} }, { LOADER }]) {
    expect(servicesOf(env)).not.toBe(first);
  }
  expect(first.env).toEqual({ KEY: 'a', LOADER });
});

test('services of replaced secrets are kept only while they are used', ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const servicesOf = cachedByEnv(() => ({}));
  const old = servicesOf({ KEY: 'a' });
  servicesOf({ KEY: 'b' });
  expect(servicesOf({ KEY: 'a' })).toBe(old);
  vi.advanceTimersByTime(60_000);
  servicesOf({ KEY: 'b' });
  expect(servicesOf({ KEY: 'a' })).not.toBe(old);
});
