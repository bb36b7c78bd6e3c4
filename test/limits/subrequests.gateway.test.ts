import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { seededOperations } from '../access/operations.ts';
import { CONFIG, ENV } from '../access/route-cases.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { exchange, startProxy } from '../support/proxy.ts';
import { registerSchema } from '../support/registry.ts';
import { github } from '../webhooks/senders.ts';
import { MIB, times } from './edges.ts';

/** Of one request on the Paid plan, unless wrangler.toml raises it. */
const SUBREQUEST_LIMIT = 10_000;

const IDLE = 'JobRunner.prototype.alarm = async () => {};';

type Proxy = Awaited<ReturnType<typeof startProxy>>;
let proxy: Proxy;
/** Prepares the lake past the proxy, so the counted gateway has cached none of it. */
let helper: Gateway;
let gateway: Gateway;

beforeAll(async () => {
  const { sasUrl } = await freshLake();
  proxy = await startProxy(sasUrl);
  const options = {
    config: { ...CONFIG, streams: { 'many/*': { key: 'id' } } },
    env: { ...ENV, LAKE_ACCOUNT_KEY: inject('azurite').accountKey },
    // Jobs have counts of their own, so none may get under way.
    beside: IDLE,
  };
  [helper, gateway] = await Promise.all(
    [sasUrl, proxy.sasUrl].map((sasUrl) => startGateway({ ...options, sasUrl }))
  );
});
afterAll(() => Promise.all([helper.stop(), gateway.stop(), proxy.stop()]));

async function counted(method: string, path: string, body?: string | Buffer, headers = {}) {
  proxy.requests.length = 0;
  const response = await gateway.fetch(path, {
    method,
    body,
    headers: { 'content-type': 'application/json', ...headers },
  });
  const text = await response.text();
  return { status: response.status, text, count: proxy.requests.length };
}

test('on a small stream, no route asks the lake more than 20 times', async () => {
  const operations = await seededOperations(helper);
  expect(operations.length).toBeGreaterThan(70);
  for (const { name, method, aimed } of operations) {
    const { count } = await counted(method, aimed.url, aimed.body);
    expect.soft(count, name).toBeLessThanOrEqual(20);
  }
});

test('a payload and a webhook each take one write', async () => {
  await counted('POST', '/ingest/one/write?id=first', '{}');
  const { headers } = await github('1', 'push', '{}', ENV.VAULT_SECRET);
  await counted('POST', '/ingest/one/write?id=second', '{}');
  // The coordinator commits after the answer, and has a count of its own.
  const own = () => proxy.requests.filter(({ path }) => !path.startsWith('system/journal/'));
  const methods = own().map(({ method }) => method);
  await counted('POST', '/webhooks/vault', '{}', headers);
  methods.push(...own().map(({ method }) => method));
  // A read may come between, when the registry's copy is due to be checked.
  expect(methods.filter((method) => method !== 'GET')).toEqual(['PUT', 'PUT']);
});

/** Routes whose count grows with their input are given this many items, and scaled to their most. */
const SOME = 20;

const each = async <Item>(make: (n: number) => Promise<Item>) => Promise.all(times(SOME, make));
const payloads = (stream: string) =>
  each((n) => helper.ingest(stream, `${n}`, `{"id":1,"n":${n}}`));

const GROWING: [string, most: number, () => Promise<Parameters<typeof counted>>][] = [
  [
    'POST /quarantine/replay',
    500,
    async () => {
      const headers = { 'content-type': 'text/csv', 'x-contract-version': '1' };
      await registerSchema(helper, 'again.rows-value', { type: 'object', required: ['z'] });
      await registerSchema(helper, 'again.rows-value', { type: 'object' });
      // The dearest entry: CSV keeps its original, and a bad row makes a new entry.
      const refused = await each((n) =>
        helper.ingest('again/rows', `${n}`, 'a,b\n1,2\n3\n', headers)
      );
      const paths = refused.map(({ body }) => body.quarantine);
      return ['POST', '/quarantine/replay', JSON.stringify({ paths })];
    },
  ],
  [
    'POST /uploads/events',
    100,
    async () => {
      const events = await each(async (n) => {
        const { url } = (await helper.json('POST', '/uploads/many/uploads', { name: `${n}` })).body;
        await exchange(url, {
          method: 'PUT',
          body: '{}',
          headers: { 'x-ms-blob-type': 'BlockBlob' },
        });
        const path = new URL(url).pathname.split('/').slice(3).join('/');
        const subject = `/blobServices/default/containers/lake/blobs/${path}`;
        return { eventType: 'Microsoft.Storage.BlobCreated', subject, data: { api: 'PutBlob' } };
      });
      return ['POST', `/uploads/events?secret=${ENV.LAKE_EVENT_SECRET}`, JSON.stringify(events)];
    },
  ],
  [
    'PUT /files, by the MiB',
    1024,
    async () => ['PUT', '/files/many/bytes/a', Buffer.alloc(SOME * MIB, 'x')],
  ],
  [
    'GET /batches',
    200,
    async () => {
      await each((n) => helper.json('PUT', `/files/many/batches/${n}.json`, { n }));
      return ['GET', '/batches?stream=many/batches'];
    },
  ],
  [
    'GET /history',
    300,
    () => payloads('many/versions').then(() => ['GET', '/history/many/versions?key=1']),
  ],
  [
    'GET /inventories',
    500,
    () => payloads('many/checked').then(() => ['GET', '/inventories/many/checked?of=raw']),
  ],
  [
    'GET /streams, by the source',
    2000,
    async () => {
      await each((n) => helper.ingest(`source${n}/type`, '1', '{}'));
      return ['GET', '/streams'];
    },
  ],
  [
    'GET /registry/schemas',
    1000,
    async () => {
      for (let n = 0; n < SOME; n++) await registerSchema(helper, `listed${n}`, { const: n });
      return ['GET', '/registry/schemas?subjectPrefix=listed'];
    },
  ],
  [
    'GET /metrics, by the day',
    92,
    async () => {
      const since = new Date(Date.now() - SOME * 86_400_000).toISOString();
      return ['GET', `/metrics?step=day&since=${since}`];
    },
  ],
];

describe('at its largest, a request stays within the limit', () => {
  test.each(GROWING)('%s with %i', async (_, most, prepare) => {
    const { status, text, count } = await counted(...(await prepare()));
    expect(status, text).toBeLessThan(300);
    expect((count * most) / SOME).toBeLessThan(SUBREQUEST_LIMIT);
  });
});
