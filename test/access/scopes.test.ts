import { expect, test, vi } from 'vitest';
import { Caller } from '../../src/operations/access/caller.ts';
import { RateLimiter } from '../../src/operations/access/rate-limiter.ts';
import { accessSettings } from '../../src/operations/config/settings/access.ts';

const pairsOf = (names: string[]) => names.flatMap((a) => names.map((b) => `${a}/${b}`));

test('a pattern lies inside another exactly when all its streams do', () => {
  const patterns = ['*', ...pairsOf(['*', 'a', 'a*', 'ab', 'ab*', 'b'])];
  const streams = pairsOf(['a', 'ab', 'abz', 'az', 'b', 'bz', 'z']);
  const streamsOf = (pattern: string) =>
    streams.filter((stream) => new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(stream));
  for (const own of patterns) {
    const caller = new Caller('key', ['admin'], [own]);
    const covered = streamsOf(own);
    expect(streams.filter((stream) => caller.may('write', stream))).toEqual(covered);
    for (const other of patterns) {
      const isInside = streamsOf(other).every((stream) => covered.includes(stream));
      expect(caller.may('admin', other), `${other} in ${own}`).toBe(isInside);
    }
  }
});

test('a limited key may send again exactly when Retry-After says', async () => {
  vi.useFakeTimers();
  const limiter = new RateLimiter(6);
  const waitOf = (id: string) => limiter.admit({ id }).catch(({ details }) => details.retryAfter);
  for (let count = 0; count < 6; count++) expect(await waitOf('a')).toBeUndefined();
  expect([await waitOf('a'), await waitOf('b')]).toEqual([10, undefined]);
  vi.advanceTimersByTime(9000);
  expect(await waitOf('a')).toBe(1);
  vi.advanceTimersByTime(1000);
  expect([await waitOf('a'), await waitOf('a')]).toEqual([undefined, 10]);
  vi.useRealTimers();
});

test.each([
  ['https://App.Example.com:443/', 'https://app.example.com'],
  ['http://localhost:5173', 'http://localhost:5173'],
  ['capacitor://localhost', 'capacitor://localhost'],
  ['app.example.com', undefined],
  ['https://*.example.com', undefined],
  ['https://example.com/app', undefined],
  ['null', undefined],
])('the origin %s is read as %s', (written, read) => {
  expect(accessSettings.safeParse({ cors: { origins: [written] } }).data?.cors?.origins[0]).toBe(
    read
  );
});
