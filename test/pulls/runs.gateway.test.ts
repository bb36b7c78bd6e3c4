import { expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { listRuns } from '../../src/sources/pulls/history.ts';
import type { Run } from '../../src/sources/pulls/run.ts';
import { blobsUnder, failWrite, pullsOn, startApi, status } from '../support/pulls.ts';

const day = (n: number) => `2026-03-0${n}T00:00:00Z`;

async function feed(others?: object) {
  const source = { records: [1, 2].map((id) => ({ id, at: day(id) })), isDown: false };
  const api = await startApi(({ url: { searchParams: query } }) => {
    const offset = Number(query.get('offset'));
    if (source.isDown && offset > 0) return status(500);
    return source.records
      .filter(({ at }) => at >= (query.get('since') ?? ''))
      .slice(offset, offset + 1);
  });
  const incremental = { param: 'since', field: '/at' };
  const pulls = await pullsOn({ orders: { url: api.url, paging: 'offset', incremental } }, others);
  const ids = async (request = {}) =>
    (await pulls.rows(await pulls.run('orders', request))).map(({ id }) => id);
  return { ...pulls, source, api, ids };
}

test('a cursor takes each record once, and a dry run or a backfill does not move it', async () => {
  const { source, ids, run, lake } = await feed();
  expect(await run('orders', { dryRun: true })).toMatchObject({
    counts: { requests: 1, records: 1 },
  });
  expect(await blobsUnder(lake, 'landing/')).toEqual({});
  expect(await ids()).toEqual([1, 2]);
  source.records.push({ id: 3, at: day(2) }, { id: 4, at: day(4) });
  expect(await ids({ from: '2026-03-01', to: '2026-03-04' })).toEqual([3]);
  expect(await ids()).toEqual([4]);
  expect(await ids()).toEqual([]);
});

test('a failed run publishes nothing, and leaves a dead letter and a notice', async () => {
  const { source, ids, run, lake } = await feed();
  source.isDown = true;
  const failed = await run('orders');
  expect(failed).toMatchObject({ state: 'failed', counts: { retries: 3 }, batches: [] });
  expect(Object.values(await blobsUnder(lake, 'system/journal/')).join()).toContain('pull.failed');
  const letters = async () => (await listRuns(lake, 'orders', 'dead-letters', {})).items;
  expect(await letters()).toEqual([failed]);
  source.isDown = false;
  expect(await ids({ retry: failed.id })).toEqual([1, 2]);
  expect(await letters()).toEqual([]);
  const { items } = await listRuns(lake, 'orders', 'runs', {});
  expect(items.map(({ state }) => state)).toEqual(['done', 'failed']);
});

test('a failed batch fails the run, and its records are not fetched again', async () => {
  const { run, ids } = await feed({ streams: { 'shop/orders': { key: 'none', maxRejected: 0 } } });
  expect((await run('orders')).error?.code).toBe('pull_batch_failed');
  expect(await ids()).toEqual([]);
});

test('with no field, each run starts at the time where the last one ended', async () => {
  const { url, seen } = await startApi(() => []);
  const incremental = { param: 'a', until: 'b', start: 5, format: 'milliseconds' };
  const { run } = await pullsOn({ orders: { url, records: '', incremental } });
  const [first, second] = [await run('orders'), await run('orders')].map((r) =>
    Date.parse(r.started)
  );
  expect(seen.map(({ url }) => url.search)).toEqual([`?a=5&b=${first}`, `?a=${first}&b=${second}`]);
});

test('a value that comes back is published again', async () => {
  const values = ['A', 'B', 'A'];
  const { url, seen } = await startApi(() => [{ value: values[seen.length - 1] }]);
  const { run, rows } = await pullsOn({ orders: { url, records: '' } });
  for (const value of values) expect(await rows(await run('orders'))).toEqual([{ value }]);
});

test('runs do not overlap, and two runners of one run take each record once', async () => {
  const { source, start, complete, rows } = await feed();
  source.records = Array.from({ length: 20 }, (_, id) => ({ id, at: day(1) }));
  const [run, again] = await Promise.all([start('orders'), start('orders')]);
  expect(again.id).toBe(run.id);
  await expect(start('orders', { from: '2026-03-01' })).rejects.toMatchObject({
    code: 'pull_running',
  });
  const [ended] = await Promise.all([complete(run), complete(run)]);
  expect(await rows(ended)).toEqual(source.records);
});

test('each record lands once, whichever write to the lake is the last', async () => {
  const { source, start, complete, rows, lake } = await feed();
  for (let fatal = 0, hasFailed = true; hasFailed; fatal++) {
    const records = [0, 1].map((n) => ({
      id: 2 * fatal + n,
      at: `2026-04-01T00:00:${10 + fatal}Z`,
    }));
    source.records = records;
    const run = await start('orders');
    const fault = failWrite(lake, fatal);
    expect(await rows(await complete(run).catch(() => complete(run)))).toEqual(records);
    fault.restore();
    hasFailed = fault.hasFailed();
  }
});

test('a run waits out a Durable Object that cannot be reached, and its job is woken all the same', async () => {
  const { runtime, start, active, complete, rows, source } = await feed();
  const { startJob } = runtime;
  const unreachable = new LakegateError('coordinator_unavailable', 'Down');
  runtime.startJob = (kind, id, at) => (at ? startJob(kind, id) : Promise.reject(unreachable));
  await expect(start('orders')).rejects.toBe(unreachable);
  expect(runtime.started).toEqual(['orders']);
  const run = await active('orders');
  await expect(complete(run)).rejects.toBe(unreachable);
  runtime.startJob = startJob;
  expect(await rows(await complete(run))).toEqual(source.records);
});

test("a quota and a pause hold across a provider's pulls", async () => {
  const api = await startApi(() =>
    api.seen.length === 1 ? status(429, { 'retry-after': 600 }) : []
  );
  const pull = { url: api.url, records: '', provider: 'shop' };
  const providers = { shop: { perDay: 2, timeZone: 'Asia/Kolkata' } };
  const pulls = await pullsOn({ a: pull, b: pull }, { providers });
  pulls.runtime.clock.ahead = Date.parse('2099-01-01T00:00Z') - Date.now();
  const [a, b] = [await pulls.start('a'), await pulls.start('b')];
  await pulls.step(a);
  await pulls.step(b);
  expect([(await pulls.active('b'))?.waitsUntil, api.seen.length]).toEqual([
    expect.stringContaining('T00:10:'),
    1,
  ]);
  await pulls.complete(b);
  await pulls.step(a);
  expect((await pulls.active('a'))?.waitsUntil).toBe('2099-01-01T18:30:00.000Z');
  expect([(await pulls.complete(a)).state, api.seen.length]).toEqual(['done', 3]);
});

test("a pull takes its parameters from every run of another's", async () => {
  const lists = [[{ id: 'a/b?c' }, { id: 'a/b?c' }, { id: '..' }], [{ id: 7 }], [{ id: 8 }]];
  const api = await startApi(({ url }) => (url.pathname === '/' ? lists.shift() : { url }));
  const details = { stream: 'shop/details', url: `${api.url}/x/{id}`, query: { q: 'is {id}' } };
  const pulls = await pullsOn({
    orders: { url: api.url, records: '' },
    details: { ...details, after: 'orders', parameters: { id: '/id' }, records: '' },
  });
  for (const _ of [1, 2, 3]) await pulls.run('orders');
  const paths = async () => {
    const rows = await pulls.rows(await pulls.complete((await pulls.active('details')) as Run));
    return rows.map(({ url }) => url.slice(api.url.length));
  };
  expect(await paths()).toEqual(['/x/a%2Fb%3Fc?q=is%20a%2Fb%3Fc']);
  expect(await paths()).toEqual(['/x/7?q=is%207', '/x/8?q=is%208']);
  expect(await pulls.active('details')).toBeUndefined();
});

test('a schedule keeps its time zone, and a missed minute skips no run', async () => {
  const { url } = await startApi(() => []);
  const settings = { url, records: '', schedule: '06:00', timeZone: 'Europe/Paris' };
  const { runtime, active, complete, step } = await pullsOn({ orders: settings });
  const ran: string[] = [];
  for (const time of ['01T03:59', '01T04:07', '01T04:08', '02T03:59', '02T04:00', '02T04:00']) {
    runtime.clock.ahead = Date.parse(`2099-07-${time}Z`) - Date.now();
    await step({ pull: 'orders' });
    const run = await active('orders');
    if (run && (await complete(run))) ran.push(time);
  }
  expect(ran).toEqual(['01T04:07', '02T04:00']);
  const { waitMs } = await step({ pull: 'orders' });
  expect(new Date(+runtime.now() + waitMs).toISOString()).toMatch(/^2099-07-03T04:00/);
});

test.each([
  [{ field: '/at' }, { field: '/id' }, '0'],
  [{ format: 'milliseconds' }, { format: 'seconds' }, '0'],
  [{ field: '/at' }, { field: '/at', format: 'seconds' }, '1800000000'],
])('after a change from %j to %j, a pull asks from %s', async (before, after, since) => {
  const api = await startApi(() => [{ id: 1, at: 1_800_000_000 }]);
  const common = { param: 'since', start: 0 };
  const pulls = await pullsOn({
    orders: { url: api.url, records: '', incremental: { ...common, ...before } },
  });
  await pulls.run('orders');
  pulls.runtime.config.pulls.orders.incremental = { ...common, ...after };
  await pulls.run('orders');
  expect(api.seen[1].url.searchParams.get('since')).toBe(since);
});
