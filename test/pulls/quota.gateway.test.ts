import { expect, test } from 'vitest';
import { pauseSecondsOf } from '../../src/sources/pulls/api/quota.ts';
import { pullsOn, startApi, status } from '../support/pulls.ts';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const SOON = NOW / 1000 + 90;

test.each([
  [{ 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': SOON }, 90],
  [{ 'x-ratelimit-reset': SOON }, 90],
  [{ 'x-rate-limit-remaining': 0, 'x-rate-limit-reset': SOON * 1000 }, 90],
  [{ 'ratelimit-remaining': 0, 'ratelimit-reset': 90 }, 90],
  [{ 'x-ratelimit-reset-after': 90.5 }, 90.5],
  [{ 'x-ratelimit-reset': '2026-03-01T12:01:30Z' }, 90],
  [
    {
      'x-ratelimit-reset-requests': '1m30s',
      'x-ratelimit-reset-tokens': '1h',
      'x-ratelimit-remaining-tokens': 5,
    },
    90,
  ],
  [{ ratelimit: '"day";r=7;t=9000, "minute";r=0;t=90' }, 90],
  [{ ratelimit: 'limit=100, remaining=0, reset=90' }, 90],
  [{ 'x-ratelimit-reset': SOON, date: 'Sun, 01 Mar 2026 11:59:00 GMT' }, 150],
  [{ 'x-ratelimit-reset': SOON - 600 }, 1],
  [{ 'retry-after': 5, 'x-ratelimit-reset': SOON }, 5],
  [{ 'x-ratelimit-remaining': 4999, 'x-ratelimit-reset': SOON }, undefined],
  [{ 'x-ratelimit-reset': 'soon' }, undefined],
])('a 403 or a 429 with %j asks for a pause of %s s', (headers, seconds) => {
  const pauses = [403, 429].map((code) => pauseSecondsOf(status(code, headers), NOW));
  expect(pauses).toEqual([seconds, seconds]);
});

test('a run waits for a quota that comes as 403', async () => {
  const headers = {
    'x-ratelimit-remaining': 0,
    'x-ratelimit-reset': SOON + 510,
    date: new Date(NOW).toUTCString(),
  };
  const api = await startApi(() => (api.seen.length === 1 ? status(403, headers) : [{ id: 1 }]));
  const pulls = await pullsOn({ orders: { url: api.url, records: '' } });
  const run = await pulls.run('orders');
  expect(run).toMatchObject({ state: 'done', lastError: { code: 'pull_throttled' } });
  expect(Date.parse(run.finished) - Date.parse(run.started)).toBeGreaterThanOrEqual(600_000);
});
