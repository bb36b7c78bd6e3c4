import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { digestOf } from '../../src/lake/digest.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { query, rowsInZone } from './duckdb.ts';
import { range, rowsInRaw } from './support.ts';

const schema = {
  type: 'object',
  properties: { n: { type: 'integer' }, price: { type: 'number' }, note: { type: 'string' } },
};
const inMinutes = (minutes: number) => new Date(Date.now() + minutes * 60_000);

let gateway: Gateway;
let proxy: Awaited<ReturnType<typeof startProxy>>;
const cli = (...args: string[]) =>
  lakegate([...args, '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

beforeAll(async () => {
  proxy = await startProxy((await freshLake()).sasUrl);
  gateway = await startGateway({
    sasUrl: proxy.sasUrl,
    files: { 'order.json': JSON.stringify(schema) },
    config: {
      streams: {
        'shop/orders': { contract: { file: 'order.json' } },
        'quiet/waiting': { contract: { subject: 'absent' }, query: { enabled: false } },
        'quiet/*': { query: { enabled: false } },
      },
    },
  });
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

it('compacts what landed a moment ago, through lost replies and requests that overlap', async () => {
  const post = (id: string, body: string, type = 'application/json') =>
    gateway.ingest('shop/orders', id, body, { 'content-type': type });
  await post('big', '{"n":9007199254740993,"price":0.1,"note":"a \\"b\\"\\n é"}');
  await post('yaml', '# note\nn: 2\n---\nn: 3\n', 'application/yaml');
  await post('lines', '{"n":4}\n{"n":4}\n', 'application/x-ndjson');
  // First tries only: a write that lost every reply would rightly fail.
  const writes = new Set();
  proxy.fault = ({ method, path, headers }) => {
    const token = headers['x-ms-meta-write'];
    if (method !== 'PUT' || !/^(system\/)?tables/.test(path) || writes.has(token)) return;
    return writes.add(token).size % 3 === 2 ? 'lose-reply' : undefined;
  };
  for (const n of range(5)) {
    await post(`${n % 4}`, `{"n":${10 + (n % 4)}}`);
    expect((await gateway.json('POST', '/compactions/shop/orders')).status).toBe(202);
  }
  await cli('compact', 'shop/orders');
  await post('last', '{}');
  expect(await cli('compact', 'shop/orders')).toMatchObject({ code: 0 });
  proxy.fault = () => undefined;
  expect(await rowsInZone(gateway.lake)).toEqual(await rowsInRaw(gateway.lake));
  const { body } = await gateway.json('GET', '/compactions/shop/orders');
  expect(body).toMatchObject({ state: 'idle', served: 7, rows: 10, compacted: body.journal });
});

it("gives the contract's columns their exact values", async () => {
  const sql = `SELECT n, price, note, date = _received::DATE AS dated FROM t WHERE _id = 'big'`;
  expect(await query(gateway.lake, sql)).toEqual([
    { n: '9007199254740993', price: '0.100000000000000000', note: 'a "b"\n é', dated: true },
  ]);
});

it('compacts unasked, unless that is switched off', async () => {
  await gateway.ingest('quiet/type', 'a', '1');
  await gateway.ingest('plain/type', 'a', '1');
  for (const stream of ['quiet/type', 'plain/type']) {
    await expect.poll(() => pathsIn(gateway.lake, `system/journal/${stream}/`)).not.toEqual([]);
  }
  await vi.waitFor(
    async () => expect((await gateway.json('GET', '/compactions/plain/type')).body.rows).toBe(1),
    { timeout: 30_000, interval: 200 }
  );
  expect(await pathsIn(gateway.lake, 'tables/quiet/')).toEqual([]);
});

it('names a blob that it cannot read, exits 1 and goes on', async () => {
  const { lake } = gateway;
  const { body } = await gateway.ingest('quiet/damaged', 'a', '{"a":1}');
  await gateway.ingest('quiet/damaged', 'b', '{"b":1}');
  const blob = await lake.head(body.path);
  await lake.replace(body.path, Buffer.from('{"a": \xff'), blob, blob.etag);
  expect(await cli('compact', 'quiet/damaged')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Rows in tables\/quiet\/damaged\/.*: 1\n$/),
    stderr: expect.stringContaining(body.path),
  });
  expect(await pathsIn(lake, 'system/tables/quiet/damaged/unreadable/')).toHaveLength(1);
  expect(await cli('compact', 'quiet/damaged')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/earlier runs left out.*: 1\n/),
  });
});

it('takes a payload of 25 MiB', async () => {
  const body = JSON.stringify({ text: 'x'.repeat(25 * 2 ** 20 - 20) });
  expect(await gateway.ingest('quiet/large', 'a', body)).toMatchObject({ status: 201 });
  await gateway.ingest('quiet/large', 'b', '1');
  expect(await cli('compact', 'quiet/large')).toMatchObject({ code: 0 });
  const sql = `SELECT length(_record)::INT AS size FROM t ORDER BY 1`;
  expect(await query(gateway.lake, sql, 'quiet/large')).toEqual([
    { size: 1 },
    { size: body.length },
  ]);
});

it('lets only an admin start a run', async () => {
  const grant = { name: 'reader', streams: ['shop/*'], rights: ['read'] };
  const headers = {
    authorization: `Bearer ${(await gateway.json('POST', '/keys', grant)).body.key}`,
  };
  const statusOf = async (method: string, path: string) =>
    (await gateway.json(method, path, undefined, headers)).status;
  expect(await statusOf('POST', '/compactions/shop/orders')).toBe(403);
  expect(await statusOf('GET', '/compactions/shop/orders')).toBe(200);
  expect(await statusOf('GET', '/tables/plain/type')).toBe(403);
});

it('relies on a replacement failing once its blob is removed', async () => {
  const { lake } = gateway;
  const write = ['system/removed', Buffer.from('1'), { contentType: 'text/plain' }] as const;
  await lake.create(...write);
  const { etag } = await lake.head('system/removed');
  await lake.remove('system/removed');
  expect(await lake.replace(...write, etag)).toBe(false);
});

it('tells why a run is failing, and completes it once the cause is gone', async () => {
  const path = '/compactions/quiet/waiting';
  const reaches = (state: object) =>
    vi.waitFor(async () => expect((await gateway.json('GET', path)).body).toMatchObject(state), {
      timeout: 60_000,
      interval: 200,
    });
  const metadata = {
    id: 'a',
    digest: digestOf(Buffer.from('1\n')),
    received: inMinutes(0).toJSON(),
  };
  await gateway.lake.create('raw/quiet/waiting/a.json', Buffer.from('1\n'), {
    contentType: 'application/json',
    metadata,
  });
  await gateway.json('POST', path);
  await reaches({ state: 'failing', error: { code: 'contract_unavailable' } });
  await gateway.json('POST', '/registry/subjects/absent/versions', {
    schemaType: 'JSON',
    schema: '{}',
  });
  await reaches({ state: 'idle', rows: 1 });
});
