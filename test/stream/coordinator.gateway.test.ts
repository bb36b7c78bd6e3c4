import { createHmac } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { type GatewayOptions, startGateway } from '../support/gateway.ts';
import { eventsIn } from '../support/journal.ts';
import { createKey } from '../support/keys.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { webhookSink } from '../support/sinks.ts';

const STREAM = 'shop/orders';
const GITHUB = { github: { webhook: { preset: 'github', secrets: ['GITHUB'] } } };

/** Code for the Worker's entry, by which a call to a coordinator does something else. */
const instead = (name: string, body: string) => `
  const { call } = Coordinator.prototype;
  Coordinator.prototype.call = async function (...args) {
    if (args[1] !== '${name}') return call.apply(this, args);
    ${body};
  };`;

async function started(options: GatewayOptions = {}) {
  const gateway = await startGateway(options);
  let stopping: Promise<void> | undefined;
  const stop = () => (stopping ??= gateway.stop());
  onTestFinished(stop);
  return { ...gateway, stop };
}

async function withSink() {
  const hook = await webhookSink();
  onTestFinished(hook.stop);
  const streams = { 'shop/*': { deliver: ['out'] } };
  const options = { config: { sinks: { out: hook.settings }, streams }, env: hook.env };
  const subjects = async () => (await hook.held()).map(({ subject }) => subject).sort();
  return { options, subjects };
}

const delivered = (gateway) =>
  expect
    .poll(async () => (await gateway.json('GET', `/deliveries/${STREAM}`)).body.items)
    .toMatchObject([{ through: 1 }]);

function hookTo(gateway, event: string) {
  return gateway.json(
    'POST',
    '/webhooks/github',
    {},
    {
      'x-hub-signature-256': `sha256=${createHmac('sha256', 'secret').update('{}').digest('hex')}`,
      'x-github-delivery': 'one',
      'x-github-event': event,
    }
  );
}

test('commits each payload once, however often it is sent', async () => {
  const gateway = await started();
  await Promise.all(Array.from({ length: 30 }, (_, n) => gateway.ingest(STREAM, `${n % 20}`, '1')));
  await expect.poll(() => eventsIn(gateway.lake, STREAM)).toHaveLength(20);
  await gateway.ingest(STREAM, '0', '1');
  await gateway.ingest(STREAM, 'last', '1');
  await expect.poll(async () => (await eventsIn(gateway.lake, STREAM)).at(-1).id).toBe('last');
  expect(await eventsIn(gateway.lake, STREAM)).toHaveLength(21);
});

test('a payload whose isolate dies as it answers reaches its sink, with no listing', async () => {
  const { options, subjects } = await withSink();
  const proxy = await startProxy((await freshLake()).sasUrl);
  const durableObjectsPersist = mkdtempSync(join(tmpdir(), 'lakegate-objects-'));
  onTestFinished(() => rmSync(durableObjectsPersist, { recursive: true }));
  onTestFinished(proxy.stop);
  const own = { ...options, sasUrl: proxy.sasUrl, miniflare: { durableObjectsPersist } };
  const dying = await started({ ...own, beside: instead('confirm', 'return {}') });
  await dying.ingest(STREAM, 'first', '1');
  await delivered(dying);

  const { body } = await dying.ingest(STREAM, 'last', '1');
  await dying.stop();
  proxy.requests.length = 0;
  await started(own);
  await expect.poll(subjects).toContain(body.path);
  const listings = proxy.requests.filter(({ query }) => query.get('comp') === 'list');
  // A new isolate lists a table's log to find its newest version.
  const isOfTable = ({ query }) => query.get('prefix').startsWith('tables/');
  expect(listings.filter((listing) => !isOfTable(listing))).toEqual([]);
});

test('when all storage is wiped, a tick finds what was expected and repeats nothing', async () => {
  const { options, subjects } = await withSink();
  const first = await started(options);
  await first.ingest(STREAM, 'delivered', '1');
  await delivered(first);
  await first.stop();
  const { sasUrl } = first;
  const asleep = `${instead('confirm', 'return {}')} Coordinator.prototype.alarm = () => {};`;
  const second = await started({ ...options, sasUrl, beside: asleep });
  for (const stream of [STREAM, 'shop/new']) await second.ingest(stream, 'expected', '1');
  await second.stop();

  await (await started({ ...options, sasUrl })).tick();
  const names = ['new/expected', 'orders/delivered', 'orders/expected'];
  await expect.poll(subjects).toEqual(names.map((name) => `raw/shop/${name}.json`));
});

test('with no coordinator a payload gets 503 and a webhook is spooled; a retry is committed', async () => {
  const down = await started({
    config: { sources: GITHUB },
    env: { GITHUB: 'secret' },
    miniflare: { r2Buckets: ['SPOOL'] },
    beside: instead('expect', "throw new Error('down')"),
  });
  const refused = await down.ingest(STREAM, 'a', '1');
  expect([refused.status, refused.body.code]).toEqual([503, 'coordinator_unavailable']);
  expect(refused.headers.has('retry-after')).toBe(true);
  expect((await hookTo(down, 'push')).body.status).toBe('spooled');

  const up = await started({ sasUrl: down.sasUrl });
  expect((await up.ingest(STREAM, 'a', '1')).body.status).toBe('already_exists');
  await expect.poll(() => eventsIn(up.lake, STREAM)).toMatchObject([{ id: 'a' }]);
});

test('the write does not wait for the coordinator, and the answer does', async () => {
  const wait = 'while (!globalThis.isOpen) await scheduler.wait(20); return call.apply(this, args)';
  const opener = `
    const { fetch: serve } = worker.handler;
    worker.handler.fetch = (request, ...rest) =>
      request.url.endsWith('/open') ? Response.json(globalThis.isOpen = true) : serve(request, ...rest);`;
  const gateway = await started({ beside: instead('expect', wait) + opener });
  const answer = gateway.ingest(STREAM, 'a', '1');
  await expect.poll(() => pathsIn(gateway.lake, 'raw/')).toHaveLength(1);
  expect(await Promise.race([answer, setTimeout(200, 'waits')])).toBe('waits');
  await gateway.json('GET', '/open');
  expect((await answer).status).toBe(201);
});

test('a key or source opens only so many streams an hour, and a webhook is still kept', async () => {
  const config = { keys: { newStreamsAnHour: 2 }, sources: GITHUB, streams: { 'shop/named': {} } };
  const gateway = await started({ config, env: { GITHUB: 'secret' } });
  const [one, other] = [
    await createKey(gateway, ['*'], ['write']),
    await createKey(gateway, ['*'], ['write']),
  ];
  const send = (stream: string, { headers }) =>
    gateway.ingest(stream, crypto.randomUUID(), '1', headers);
  const together = await Promise.all(['a', 'a', 'a', 'b'].map((type) => send(`shop/${type}`, one)));
  expect(together.map(({ status }) => status)).toEqual([201, 201, 201, 201]);
  // A read reaches the stream's coordinator too, and opens nothing.
  expect((await gateway.json('GET', '/inventories/shop/c?of=start')).status).toBe(200);
  const refused = await send('shop/c', one);
  expect([refused.status, refused.body.code]).toEqual([429, 'too_many_streams']);
  expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(3000);
  const file = { method: 'PUT', body: 'a\n1', headers: one.headers };
  expect((await gateway.fetch('/files/shop/c/a.csv', file)).status).toBe(429);
  expect((await pathsIn(gateway.lake)).filter((path) => path.includes('shop/c'))).toEqual([]);
  for (const [stream, key] of [
    ['shop/a', one],
    ['shop/named', one],
    ['shop/c', other],
    ['shop/c', one],
  ]) {
    expect((await send(stream, key)).status).toBe(201);
  }

  for (const event of ['push', 'fork']) expect((await hookTo(gateway, event)).status).toBe(201);
  expect((await hookTo(gateway, 'star')).body).toMatchObject({
    status: 'quarantined',
    code: 'too_many_streams',
  });
  await gateway.json('POST', '/quarantine/replay', { stream: 'github/star' });
  await expect.poll(() => eventsIn(gateway.lake, 'github/star')).toMatchObject([{ id: 'one' }]);
});
