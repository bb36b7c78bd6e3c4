import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { endOf, rowsOf, runIn, SECRET, startApi, status } from '../support/pulls.ts';

const RECORDS = Number(process.env.PULL_RECORDS ?? 3000);
const PAGE = RECORDS > 10_000 ? 500 : 100;
const PER_SECOND = 8;

test('an API that throttles and fails, and a Worker that is killed: each record once', async () => {
  const dice = fc.sample(fc.noBias(fc.nat(99)), { seed: 8, numRuns: 10_000 });
  const pauses: [from: number, until: number][] = [];
  let served = 0;
  const api = await startApi(({ url, headers, at }) => {
    const roll = dice[api.seen.length] as number;
    if (headers.authorization !== `Bearer ${SECRET}`) return status(401);
    if (roll < 6) pauses.push([at, at + 1000]);
    if (roll < 6) return status(429, { 'retry-after': 1 });
    if (roll < 10) return status(503);
    if (roll < 13) return 'hang up';
    if (roll < 16) return new Response('<html>Bad gateway</html>');
    const start = Number(url.searchParams.get('start'));
    served = Math.min(start + PAGE, RECORDS);
    const items = Array.from({ length: served - start }, (_, n) => ({ id: start + n, sku: 'A-1' }));
    const link = served < RECORDS ? `</?start=${served}>; rel="next"` : '';
    return Response.json({ items }, { headers: { link } });
  });
  const orders = {
    ...{ stream: 'shop/orders', url: api.url, records: '/items', paging: 'link' },
    ...{ auth: { type: 'bearer', secret: 'KEY' }, provider: 'shop', retrySeconds: 0.05 },
  };
  const config = { pulls: { orders }, providers: { shop: { perSecond: PER_SECOND } } };
  const first = await startGateway({ config, env: { KEY: SECRET } });
  const started = await first.json('POST', '/pulls/orders/runs', {});
  expect(started.status).toBe(202);
  while (served < RECORDS / 2) await setTimeout(5);
  // Miniflare ends workerd with SIGKILL.
  await first.stop();
  const servedAtKill = served;

  const second = await startGateway({ config, env: { KEY: SECRET }, sasUrl: first.sasUrl });
  onTestFinished(second.stop);
  await second.tick();
  const run = await endOf(second, started.body);

  expect(servedAtKill).toBeLessThan(RECORDS);
  expect(run).toMatchObject({ state: 'done', rows: { accepted: RECORDS, rejected: 0 } });
  expect(run.counts.retries).toBeGreaterThan(1);
  const ids = (await rowsOf(second.lake, run)).map(({ id }) => id);
  expect(ids).toEqual(Array.from({ length: RECORDS }, (_, id) => id));
  const times = api.seen.map(({ at }) => at);
  const busiest = Math.max(...times.map((a) => times.filter((b) => b >= a && b < a + 1000).length));
  expect(busiest).toBeLessThanOrEqual(PER_SECOND);
  expect(pauses.length).toBeGreaterThan(0);
  expect(times.filter((at) => pauses.some(([from, until]) => at > from && at < until))).toEqual([]);
  expect([...first.logs, ...second.logs].join()).not.toContain('the-source');
  if (process.env.PULL_RECORDS) console.log({ requests: times.length, busiest, servedAtKill, run });
}, 600_000);

test('in workerd, a second run lands only what has changed', async () => {
  const items = Array.from({ length: 250 }, (_, id) => ({ id, status: 'new' }));
  const { url } = await startApi(({ url }) =>
    items.slice(Number(url.searchParams.get('offset'))).slice(0, 100)
  );
  const pulls = { orders: { stream: 'shop/orders', url, paging: 'offset' } };
  const gateway = await startGateway({ config: { pulls } });
  onTestFinished(gateway.stop);
  expect((await runIn(gateway, 'orders')).rows.accepted).toBe(250);
  items[7] = { id: 7, status: 'paid' };
  expect(await rowsOf(gateway.lake, await runIn(gateway, 'orders'))).toEqual([items[7]]);
});

test('the schedule starts a pull, and the command runs and lists it', async () => {
  const { url, seen } = await startApi(({ url }) =>
    url.pathname === '/' ? [{ id: 1 }] : status(403)
  );
  const pulls = {
    orders: { stream: 'shop/orders', url, schedule: '* * * * *' },
    locked: { stream: 'shop/locked', url: `${url}/locked` },
  };
  const gateway = await startGateway({ config: { pulls } });
  onTestFinished(gateway.stop);
  const env = { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY };
  const pull = (...words: string[]) => lakegate(['pull', ...words], { env });

  await gateway.tick();
  const runs = async () => (await gateway.json('GET', '/pulls/orders/runs')).body.items;
  await expect.poll(runs).not.toEqual([]);
  const scheduled = (await runs()).at(-1);
  expect(await endOf(gateway, scheduled)).toMatchObject({
    trigger: 'schedule',
    rows: { accepted: 1 },
  });
  // What workerd makes of `cache: 'no-store'`.
  expect(seen[0]?.headers).toMatchObject({ 'cache-control': 'no-cache', pragma: 'no-cache' });
  const [dry, locked] = await Promise.all([
    pull('run', 'orders', '--dry-run'),
    pull('run', 'locked'),
  ]);
  expect(dry).toMatchObject({ code: 0, stdout: expect.stringContaining('done (dry run)') });
  expect(locked).toMatchObject({ code: 1, stdout: expect.stringContaining('answered 403') });
  const [list, letters] = await Promise.all([
    pull('list'),
    pull('history', 'locked', '--dead-letters', '--json'),
  ]);
  expect(list.stdout).toMatch(/^orders .* next .*\nlocked .* failed/);
  expect(JSON.parse(letters.stdout).error.code).toBe('pull_refused');
  expect((await gateway.json('POST', '/pulls/constructor/runs')).status).toBe(404);
});
