import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Lake } from '../../src/lake/lake.ts';
import type { Flush } from '../../src/operations/metrics/meter.ts';
import { readMetrics } from '../../src/operations/metrics/read.ts';
import {
  MAX_STREAMS_AN_HOUR,
  removeOldMinutes,
  storeFlushes,
} from '../../src/operations/metrics/store.ts';
import { freshLake, lakeAt, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const MIDNIGHT = Date.parse('2026-05-05T00:00:00Z');

function flushOf(isolate: string, sequence: number, minute: number, streams = ['a/b']): Flush {
  const began = MIDNIGHT + minute * 60_000;
  const tallies = Object.fromEntries(streams.map((stream) => [stream, { created: [9, 1] }]));
  return { isolate, sequence, began, ended: began, streams: tallies };
}

async function created(lake: Lake, step: 'minute' | 'hour' | 'day', stream = 'a/b') {
  const query = { stream, step, since: '2026-05-04T23:00:00Z', until: '2026-05-05T01:00:00Z' };
  const runtime = { lake, now: () => new Date(MIDNIGHT) };
  const { series } = await readMetrics(runtime, query, (each) => each === stream);
  return series[0].points.map((point) => point.created);
}

test('flushes that are repeated, shuffled and raced count once', async () => {
  const { lake } = await freshLake();
  const flushes = ['a', 'b', 'c'].flatMap((isolate) =>
    Array.from({ length: 8 }, (_, n) => flushOf(isolate, n, (n >> 1) - 2))
  );
  const orders = fc.sample(fc.shuffledSubarray(flushes, { minLength: 24 }), {
    seed: 1,
    numRuns: 3,
  });
  await Promise.all(
    orders.map(async (order) => {
      while (order.length > 0) await storeFlushes(lake, order.splice(0, 5));
    })
  );
  expect(await created(lake, 'minute')).toEqual([6, 6, 6, 6]);
  expect(await created(lake, 'hour')).toEqual([12, 12]);
  expect(await created(lake, 'day')).toEqual([12, 12]);
});

test('flushes whose store failed halfway count once when they come again', async () => {
  const proxy = await startProxy((await freshLake()).sasUrl);
  const lake = lakeAt(proxy.sasUrl);
  const flushes = [flushOf('a', 0, 0)];
  try {
    proxy.fault = ({ path }) => (path.includes('days') ? { status: 403, code: 'No' } : undefined);
    await expect(storeFlushes(lake, flushes)).rejects.toMatchObject({ code: 'lake_denied' });
    proxy.fault = () => undefined;
    await storeFlushes(lake, flushes);
    expect([await created(lake, 'minute'), await created(lake, 'hour')]).toEqual([[1], [1]]);
  } finally {
    proxy.stop();
  }
});

test('streams past the limit of an hour are counted together', async () => {
  const { lake } = await freshLake();
  const streams = Array.from({ length: MAX_STREAMS_AN_HOUR + 7 }, (_, n) => `a/${n}`);
  await storeFlushes(lake, [flushOf('a', 0, 0, streams), flushOf('a', 1, 1, ['a/0'])]);
  expect([await created(lake, 'hour', '*'), await created(lake, 'hour', 'a/0')]).toEqual([
    [7],
    [2],
  ]);
});

test('old minutes go, and their hours keep every count', async () => {
  const { lake } = await freshLake();
  await storeFlushes(lake, [flushOf('a', 0, -1), flushOf('a', 1, 0), flushOf('a', 2, 1)]);
  await lake.remove('system/metrics/days/2026-05-04.json');
  const later = new Date(MIDNIGHT + 31 * 86_400_000);
  const runtime = { lake, now: () => later };
  await removeOldMinutes(runtime, later);
  expect(await pathsIn(lake, 'system/metrics/hours/')).toEqual([
    'system/metrics/hours/2026-05-05T00.json',
  ]);

  const read = async (query) => readMetrics(runtime, query, () => true);
  const range = { since: '2026-05-04T23:00:00Z', until: '2026-05-05T01:00:00Z' };
  expect(await read(range)).toMatchObject({
    step: 'hour',
    series: [{ points: [{ created: 1 }, { created: 2 }] }],
  });
  await expect(read({ ...range, step: 'minute' })).rejects.toThrow('kept for 31 days');
  expect((await read({ ...range, since: '2026-05-05T00:00:00Z' })).step).toBe('minute');
});
