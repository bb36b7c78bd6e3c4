import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const config = {
  streams: { 'planned/stream': {}, 'planned/*': {} },
  sources: { github: { webhook: { preset: 'github', secrets: ['HOOK'] } } },
};
let first: Gateway;
let second: Gateway;

beforeAll(async () => {
  first = await startGateway({ config, env: { HOOK: 'hook-secret' } });
  second = await startGateway({ sasUrl: first.sasUrl });
});
afterAll(() => Promise.all([first.stop(), second.stop()]));

async function keyFor(streams: string[], rights: string[]) {
  const { body } = await first.json('POST', '/keys', { name: rights.join(), streams, rights });
  return { authorization: `Bearer ${body.key}` };
}

/** Each stream's created, duplicate, quarantined and failed. */
async function totals(query: string, headers = {}) {
  const { body } = await first.json('GET', `/metrics?${query}`, undefined, headers);
  return Object.fromEntries(
    body.series.map(({ stream, points }: { stream: string; points: Record<string, number>[] }) => [
      stream,
      ['created', 'duplicate', 'quarantined', 'failed'].map((name) =>
        points.reduce((sum, point) => sum + point[name], 0)
      ),
    ])
  );
}

function hook(event: string, secret: string) {
  const signature = createHmac('sha256', secret).update('{}').digest('hex');
  const headers = {
    'content-type': 'application/json',
    'x-github-event': event,
    'x-github-delivery': '1',
    'x-hub-signature-256': `sha256=${signature}`,
  };
  return fetch(`${first.url}/webhooks/github`, { method: 'POST', body: '{}', headers });
}

test('two gateways add up, and only a sender with the right makes a series', async () => {
  const writer = await keyFor(['shop/*'], ['write']);
  const reader = await keyFor(['shop/*'], ['read']);
  expect((await first.ingest('no/key', '1', '{}', { authorization: 'Bearer x' })).status).toBe(401);
  expect((await first.ingest('not/mine', '1', '{}', writer)).status).toBe(403);
  expect((await hook('forged', 'another')).status).toBe(401);
  await hook('push', 'hook-secret');
  await first.ingest('shop/orders', '1', '{"a":1}', writer);
  await second.ingest('shop/orders', '2', '{"a":2}');
  await second.ingest('shop/orders', '1', '{ "a": 1 }');
  await first.ingest('shop/orders', '1', '{"a":3}');
  await first.ingest('shop/orders', '', '{}', writer);
  await second.ingest('crm/broken', '1', '{');

  const all = {
    'crm/broken': [0, 0, 1, 0],
    'github/push': [1, 0, 0, 0],
    'shop/orders': [2, 1, 1, 1],
  };
  await vi.waitFor(
    async () => {
      for (const step of ['minute', 'hour', 'day'])
        expect(await totals(`step=${step}`)).toEqual(all);
    },
    { timeout: 60_000, interval: 1000 }
  );
  expect(Object.keys(await totals('stream=crm/*'))).toEqual(['crm/broken']);
  expect(Object.keys(await totals('', reader))).toEqual(['shop/orders']);
  const status = async (path: string, key: Record<string, string>) =>
    (await first.json('GET', path, undefined, key)).status;
  expect(await status('/metrics?stream=crm/broken', reader)).toBe(403);
  expect(await status('/metrics', writer)).toBe(403);
  expect(await status('/streams', writer)).toBe(403);

  const streams = async (key = {}) => (await first.json('GET', '/streams', undefined, key)).body;
  expect(await streams(reader)).toEqual({ items: [{ stream: 'shop/orders' }] });
  expect((await streams()).items).toEqual(
    ['crm/broken', 'github/push', 'planned/stream', 'shop/orders'].map((stream) => ({ stream }))
  );
});

test.each([
  ['since=yesterday', 'since: Write a date'],
  ['since=2026-02-01&until=2026-01-01', 'before until'],
  ['since=2026-01-01&until=2026-01-08&step=minute', 'at most 24 hours'],
  ['since=1970-01-01', 'at most'],
])('%s is refused', async (query, message) => {
  const { status, body } = await first.json('GET', `/metrics?${query}`);
  expect([status, body.detail]).toEqual([400, expect.stringContaining(message)]);
});

test('counting adds no lake request to /ingest, and a week is read in eight', async () => {
  const proxy = await startProxy((await freshLake()).sasUrl);
  // With no job under way, the lake sees only what the requests cause.
  const beside = 'JobRunner.prototype.alarm = async () => {};';
  const gateway = await startGateway({ sasUrl: proxy.sasUrl, beside });
  const seen = (part: string) => proxy.requests.filter(({ path }) => path.includes(part));
  try {
    await gateway.ingest('shop/orders', 'warm', '{}');
    // A new coordinator lists its stream once.
    await expect
      .poll(() => proxy.requests.map(({ query }) => query.get('prefix')))
      .toContain('raw/shop/orders/');
    proxy.requests.length = 0;
    await gateway.ingest('shop/orders', '1', '{}');
    await new Promise((resolve) => setTimeout(resolve, 3000));
    // The registry is refreshed by the clock, and the stream's log is written, whatever is counted.
    const paths = proxy.requests
      .map(({ path, query }) => path || query.get('prefix'))
      .filter((path) => !/^system\/(registry\/log|journal)\//.test(path));
    expect(paths).toEqual(['raw/shop/orders/1.json']);
    await gateway.json('GET', '/metrics?since=2026-01-01T12:00:00Z&until=2026-01-08T12:00:00Z');
    expect(seen('metrics')).toHaveLength(8);
  } finally {
    await gateway.stop();
    proxy.stop();
  }
});
