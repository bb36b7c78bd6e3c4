import { createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { groupPrefix } from '../../src/sources/webhooks/spool/entry.ts';
import { spoolStatus } from '../../src/sources/webhooks/spool/listing.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { type Fault, startProxy } from '../support/proxy.ts';
import { deliver, env, github, shopify, sources, standard, stripe } from './senders.ts';

const config = {
  sources,
  streams: {
    'standard/user.created': { sensitive: { secret: 'GITHUB_NEXT', drop: ['/email'] } },
    'github/waiting': { contract: { subject: 'not-registered' } },
  },
};
const DENIED: Fault = { status: 403, code: 'AuthenticationFailed' };

let lake: Awaited<ReturnType<typeof freshLake>>['lake'];
let proxy: Awaited<ReturnType<typeof startProxy>>;
let gateway: Gateway;
let bucket: R2Bucket;

const fail = (fault: Fault | undefined) => {
  proxy.fault = () => fault;
};
const status = () => spoolStatus(bucket, new Date());

/** Fires the schedule, and waits until so many entries are left. */
async function drained(left = 0) {
  await gateway.tick();
  await expect.poll(async () => (await status()).depth).toBe(left);
}

beforeAll(async () => {
  const fresh = await freshLake();
  lake = fresh.lake;
  proxy = await startProxy(fresh.sasUrl);
  gateway = await startGateway({
    config,
    env,
    sasUrl: proxy.sasUrl,
    miniflare: { r2Buckets: ['SPOOL'] },
  });
  bucket = (await gateway.runtime.getR2Bucket('SPOOL')) as unknown as R2Bucket;
  // A Worker's first request is slow enough to be spooled on a busy machine.
  await deliver(gateway, github('warm', 'push', '{}'));
});
beforeEach(async () => {
  fail(undefined);
  for (const { key } of (await bucket.list()).objects) await bucket.delete(key);
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

test('a healthy lake is written at once', async () => {
  expect((await deliver(gateway, github('ok', 'push', '{}'))).status).toBe(201);
  expect(await status()).toEqual({ depth: 0, oldestAgeSeconds: undefined, isComplete: true });
});

test('webhooks wait out an outage, and land once with the time they came', async () => {
  fail(DENIED);
  const ids = Array.from({ length: 12 }, (_, index) => `o${index}`);
  const send = (id: string) => deliver(gateway, stripe(`{"id":"${id}","type":"outage"}`));
  const answers = await Promise.all(ids.map(send));
  const spooledBy = new Date().toISOString();
  answers.push(await send('o0'), await deliver(gateway, github('broken', 'outage', '{')));
  expect(new Set(answers.map(({ status, body }) => `${status} ${body.status}`))).toEqual(
    new Set(['202 spooled'])
  );
  await gateway.tick();
  await expect.poll(() => gateway.logs.join()).toContain('"spool":"kept"');
  const later = await spoolStatus(bucket, new Date(Date.now() + 60_000));
  expect(later.depth).toBe(13);
  expect(later.oldestAgeSeconds).toBeGreaterThanOrEqual(60);

  fail(undefined);
  await Promise.all([drained(), drained()]);
  const { items } = await lake.list('raw/stripe/outage/');
  expect(items.map(({ metadata }) => metadata.id).sort()).toEqual(ids.sort());
  expect(items.filter(({ metadata }) => metadata.received > spooledBy)).toEqual([]);
  expect(await pathsIn(lake, 'quarantine/stripe/outage/')).toEqual([]);
  expect(await pathsIn(lake, 'quarantine/github/outage/')).toHaveLength(1);
  expect((await status()).depth).toBe(0);
}, 60_000);

test('a lake that hangs is not waited out', async () => {
  fail('hang');
  const answer = await deliver(gateway, shopify('h', 'orders/create', '{"n":1}'));
  expect(answer.status).toBe(202);
  const reasons = () =>
    gateway.logs.filter((line) => /"id":"h".*Too slow for the sender/.test(line));
  await expect.poll(reasons).toHaveLength(1);
  fail(undefined);
  await drained();
  expect(await pathsIn(lake, 'raw/shopify/')).toEqual(['raw/shopify/orders.create/h.json']);
  expect(await pathsIn(lake, 'quarantine/shopify/')).toEqual([]);
}, 60_000);

test('the first delivery wins, even when a redelivery finds the lake back', async () => {
  const send = (id: string, n: number) => deliver(gateway, github(id, 'order', `{"n":${n}}`));
  const ids = ['a', 'b', 'c', 'd'];
  fail(DENIED);
  for (const n of [1, 2]) await Promise.all(ids.map((id, index) => send(id, n * 10 + index)));
  fail(undefined);
  expect((await send('a', 30)).status).toBe(202);
  expect((await send('other', 1)).status).toBe(201);
  await drained();
  for (const [index, id] of ids.entries()) {
    expect(await textIn(lake, `raw/github/order/${id}.json`)).toContain(`"n": ${10 + index}`);
  }
  expect(await pathsIn(lake, 'quarantine/github/order/')).toHaveLength(5);
}, 60_000);

test('entries that cannot land stay, and block no other', async () => {
  expect((await deliver(gateway, github('w', 'waiting', '{}'))).status).toBe(202);
  await bucket.put('webhooks/0000/later', '{}', { customMetadata: { format: '2' } });
  fail(DENIED);
  for (const id of ['poison', 'x', 'y']) await deliver(gateway, github(id, 'mixed', '{}'));
  proxy.fault = ({ path }) => (path.includes('poison') ? DENIED : undefined);
  await drained(3);
  expect(await pathsIn(lake, 'raw/github/mixed/')).toHaveLength(2);
}, 60_000);

test('sensitive values are sealed in the spool, in a body of any size', async () => {
  fail(DENIED);
  const body = `{"email":"ada@example.com","text":"${'x'.repeat(700_000)}","type":"user.created"}`;
  expect((await deliver(gateway, standard('m', body))).status).toBe(202);
  const [{ key }] = (await bucket.list()).objects;
  expect(await (await bucket.get(key))?.text()).not.toMatch(/ada@|xxxxxxxx/);
  fail(undefined);
  await drained();
  const landed = JSON.parse((await textIn(lake, 'raw/standard/user.created/m.json')) as string);
  expect(landed).toEqual({ text: 'x'.repeat(700_000), type: 'user.created' });
}, 60_000);

test("the spool keeps a delivery's headers, hides its id, and drains a retry as a duplicate", async () => {
  fail(DENIED);
  for (const n of [2, 1]) {
    await deliver(gateway, stripe(`{"id":"e","type":"retried","pending_webhooks":${n}}`));
  }
  await deliver(gateway, shopify('s', 'kept/header', '{}'), { 'x-shopify-shop-domain': 'north' });
  const id = 'ada@example.com';
  await deliver(gateway, standard(id, `{"email":"${id}","type":"user.created"}`));
  const { objects } = await bucket.list({ include: ['customMetadata'] });
  const spooled = JSON.stringify(objects.map(({ key, customMetadata }) => [key, customMetadata]));
  expect(objects).toHaveLength(4);
  expect(spooled).not.toContain(groupPrefix({ source: 'standard', type: 'user.created', id }));
  fail(undefined);
  await drained();
  expect(await pathsIn(lake, 'raw/stripe/retried/')).toHaveLength(1);
  expect(await pathsIn(lake, 'quarantine/stripe/retried/')).toEqual([]);
  const kept = await lake.head('raw/shopify/kept.header/s.json');
  expect(kept?.metadata.headers).toBe('{"shop":"north"}');
  const retry = await deliver(gateway, standard(id, `{"email":"${id}","type":"user.created"}`));
  expect(retry.body.status).toBe('already_exists');
  expect(spooled + retry.body.path + gateway.logs.join()).not.toContain('example');
}, 60_000);

test('a webhook that finds the memory full is spooled', async () => {
  const text = (bytes: number) => `"${'x'.repeat(bytes)}"`;
  const body = gzipSync(text(24e6));
  const signature = `sha256=${createHmac('sha256', env.GITHUB).update(body).digest('hex')}`;
  const signed = await github('full', 'memory', '{}');
  const headers = { ...signed.headers, 'x-hub-signature-256': signature };
  // Its write hangs, so it keeps its memory.
  proxy.fault = ({ path }) => (path.startsWith('raw/lab/large/') ? 'hang' : undefined);
  const large = gateway.ingest('lab/large', '1', text(26e6));
  await expect.poll(() => proxy.requests.map(({ path }) => path)).toContain('raw/lab/large/1.json');
  const answer = await deliver(gateway, { ...signed, body, headers });
  const writes = proxy.requests.filter(({ path }) => path.startsWith('raw/github/memory/full'));
  expect([answer.status, writes]).toEqual([202, []]);
  fail(undefined);
  await large;
  await drained();
  expect(await pathsIn(lake, 'raw/github/memory/')).toHaveLength(1);
});

test('a bad signature is never spooled', async () => {
  fail(DENIED);
  expect((await deliver(gateway, github('bad', 'push', '{}', 'wrong'))).status).toBe(401);
  expect((await status()).depth).toBe(0);
});

test('with no spool, an outage is 503, and is logged for its stream', async ({
  onTestFinished,
}) => {
  const bare = await startGateway({ config, env, sasUrl: proxy.sasUrl });
  onTestFinished(bare.stop);
  fail(DENIED);
  const { status, headers } = await deliver(bare, stripe('{"id":"lost","type":"paid"}'));
  expect([status, headers.get('retry-after')]).toEqual([503, '5']);
  const logged = { status: 503, stream: 'stripe/paid', id: 'lost' };
  await vi.waitFor(() => expect(JSON.parse(bare.logs.at(-1))).toMatchObject(logged), 30_000);
});
