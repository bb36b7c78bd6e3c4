import { afterAll, beforeAll, expect, test } from 'vitest';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { removeRows } from '../../src/consumers/sinks/records/transactions.ts';
import { groupPrefix } from '../../src/sources/webhooks/spool/entry.ts';
import { ended } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { pathsIn } from '../support/lake.ts';
import { type TestSink, tableSink } from '../support/sinks.ts';
import { holdersOf } from './support.ts';

const MARK = 'Zq7secret';
const PATIENCE = { timeout: 60_000, interval: 200 };

let gateway: Gateway;
let table: TestSink;
const cli = (args: string, key = ADMIN_KEY) =>
  lakegate([...args.split(' '), '--url', gateway.url], { env: { LAKEGATE_KEY: key } });

beforeAll(async () => {
  table = await tableSink();
  const rule = { acknowledgedBy: ['etl'] };
  const streams = {
    'shop/people': { deliver: ['table'], key: 'k' },
    'shop/files': { retention: { raw: rule, originals: rule } },
  };
  gateway = await startGateway({
    config: { sinks: { table: table.settings }, streams },
    env: table.env,
    miniflare: { r2Buckets: ['SPOOL'] },
  });
}, 120_000);
afterAll(() => Promise.all([gateway.stop(), table.stop()]));

test('reconcile reads the sink, and erase clears it with the lake and the spool', async () => {
  await gateway.ingest('shop/people', 'a', `{"k":"1","v":"${MARK}"}`);
  await gateway.ingest('shop/people', 'a.b', '{"k":"2"}');
  await cli('compact shop/people');
  await expect
    .poll(async () => {
      const [{ delivered, journal }] = (await gateway.json('GET', '/inventories/shop/people')).body
        .items;
      return journal - delivered.table;
    }, PATIENCE)
    .toBe(0);
  expect(await cli('reconcile shop/people')).toMatchObject({ code: 0, stderr: '' });

  const config = { sinks: { t: table.settings }, streams: { '*': { deliver: ['t'] } } };
  const store = await storeOf({ config, secret: (name) => table.env[name] }, 'shop/people');
  await removeRows(store, [await store.get('2')]);
  const lacking = await cli('reconcile shop/people');
  expect(lacking.code).toBe(1);
  expect(lacking.stdout).toContain('missing in deliveries: raw/shop/people/a.b.json');

  const spool = await gateway.runtime.getR2Bucket('SPOOL');
  await spool.put(`${groupPrefix({ source: 'shop', type: 'people', id: 'a' })}entry`, MARK);
  const dry = await cli('erase shop/people a --dry-run');
  expect(dry.stdout).toMatch(/a\.json\n.*table: 1\n.*sinks: 1\n.*spool: 1\n/);
  expect(await table.held()).toHaveLength(1);
  // The payload, the table's file, and that file's statistics in the log.
  expect(await holdersOf(gateway.lake, MARK)).toHaveLength(3);
  expect((await cli('erase shop/people a')).stdout).toBe(
    dry.stdout.replace('Would erase', 'Erased')
  );
  expect(await table.held()).toEqual([]);
  expect((await spool.list()).objects).toEqual([]);
  expect(await holdersOf(gateway.lake, MARK)).toEqual([]);
  expect((await cli('retention audit shop/people')).stdout).toContain(
    'erasure of a, by admin: done'
  );
  expect((await cli('erase shop/people a')).code).toBe(1);
}, 180_000);

test('a reader acknowledges a batch, and retention deletes it unasked', async () => {
  const sent = await gateway.fetch('/files/shop/files/a.csv', { method: 'PUT', body: 'v\n1\n' });
  const { id } = await ended(gateway.lake, (await sent.json()).batch);
  await cli('compact shop/files');
  expect((await cli('retention run shop/files')).stdout).toContain('not yet acknowledged by etl');
  const { key } = await createKey(gateway, ['shop/files'], ['read']);
  expect((await cli(`retention ack ${id} etl`, key)).code).toBe(0);
  expect((await cli('retention run shop/files --dry-run')).stdout).toContain('would delete 3 blob');
  expect((await gateway.json('POST', '/retention/shop/files?dryRun=true', {})).status).toBe(400);
  expect(await pathsIn(gateway.lake, 'raw/shop/files/')).toHaveLength(2);
  for (const rule of ['raw', 'originals']) await gateway.hurry('retention', `shop/files ${rule}`);
  const left = async () =>
    (await pathsIn(gateway.lake)).filter((p) => /^(raw|landing)\/shop\/f/.test(p));
  await expect.poll(left, PATIENCE).toEqual([]);
  const { code, stdout } = await cli('reconcile shop/files --json', key);
  expect([code, JSON.parse(stdout).deleted]).toEqual([0, { retention: 2, erasure: 0 }]);
}, 180_000);
