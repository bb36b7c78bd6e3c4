// What a release is made to do for its fixture. When a release stores a new kind of record, add a
// step that leaves one behind.

import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { ContainerClient } from '@azure/storage-blob';
import { type Azurite, containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { DAY_MS } from '../../src/base/units.ts';
import type { JobKind } from '../../src/operations/jobs/job.ts';
import { startFront } from '../support/sinks-front.ts';
import { bearer, type Client, until } from './client.ts';
import type { startPartner } from './partner.ts';
import { fillRegistry, github, PRICE, payloadsOf, stripe } from './payloads.ts';
import { listBlobs, putBlob } from './stores.ts';

export interface Deployment {
  /** Each job is lost after so many steps, and one of another kind at once. By default, none is. */
  steps?: Partial<Record<JobKind, number | 'all'>>;
  /** Its coordinators are lost before they commit a payload. */
  losesCommits?: boolean;
  daysBehind?: number;
  /** It has an empty configuration. */
  isBare?: boolean;
  lakeUrl?: string;
}

type Gateway = Client & { tick(time?: number): Promise<void> };

interface World {
  /** Ends the last gateway, with all that its Durable Objects hold, and starts another. */
  deploy(deployment: Deployment): Promise<Gateway>;
  partner: Awaited<ReturnType<typeof startPartner>>;
  account: Azurite;
  sasUrl: string;
}

export async function writeScenario(world: World) {
  await writeLongJournal(world);
  await watchForDeliveries(world);

  const gateway = await world.deploy({});
  await gateway.tick();
  await gateway.once('/missed-deliveries?stream=vendor/monthly', ({ items }) => items.length > 1);
  const keys = await makeKeys(gateway);
  const schemas = await fillRegistry(gateway);
  const sent = [];
  for (const request of payloadsOf(schemas)) {
    const { status, body } = await gateway.send(request);
    sent.push({ request, status, body });
  }
  const batches = await sendFiles(gateway, bearer(keys.vendor.key));
  const erasure = await sendOrders(gateway, world);
  const archive = await archiveAndDelete(gateway);
  await damageBlob(gateway, world);
  await leaveSweepCursor(gateway, world);
  for (const stream of ['misc/formats', 'crm/people', 'shop/orders', 'vendor/prices']) {
    await gateway.compact(stream);
  }
  const wrong = await gateway.file('vendor/stopped-3/day-2026-12-01.csv', 'steps\nwrong\n');
  const runs = await pull(gateway, world);
  const stopped = await stopBatches(world, wrong.id);

  const idle = await world.deploy({ steps: { history: 'all', metrics: 'all' } });
  const open = await leaveWorkUndone(idle, world, bearer(keys.vendor.key));
  const answers = await ask(idle, keys, { ...batches, ...archive }, erasure);

  const uncommitted = await world.deploy({ steps: {}, losesCommits: true });
  await uncommitted.ingest('shop/orders', 'unjournalled', { order: 'E', revision: 1 });
  await spoolWebhooks(world);

  const facts = { keys, schemas, batches: { ...batches, ...archive }, runs, stopped, open };
  return { facts, sent, answers };
}

/** A journal has a summary from its 128th segment on. An expiring SAS adds one for each day. */
async function writeLongJournal({ deploy, account, sasUrl }: World) {
  const expiresOn = new Date(Date.now() + DAY_MS);
  const lakeUrl = await containerSasUrl(account, 'lake', { expiresOn });
  const gateway = await deploy({ isBare: true, steps: { summary: 'all' }, lakeUrl });
  for (let day = 0; day < 128; day++) await gateway.tick(Date.now() + day * DAY_MS);
  await untilStored(sasUrl, 'system/journal/lakegate/system/summaries/');
}

const untilStored = (sasUrl: string, prefix: string) =>
  until(prefix, async () => (await listBlobs(sasUrl, prefix)).length > 0);

/** The watch begins so long ago that the next deployment finds deliveries missed. */
async function watchForDeliveries({ deploy, sasUrl }: World) {
  await (await deploy({ steps: { recovery: 1, due: 1 }, daysBehind: 70 })).tick();
  await untilStored(sasUrl, 'system/batches/due/');
}

async function makeKeys({ call }: Gateway) {
  const make = (name: string, more = {}, headers = {}) =>
    call('POST', '/keys', { name, streams: ['shop/*'], rights: ['write'], ...more }, headers);
  const rotate = ({ id }, overlapSeconds = 0) =>
    call('POST', `/keys/${id}/rotate`, { overlapSeconds });
  const vendor = await make('vendor', { streams: ['vendor/*'] });
  const lead = await make('lead', { rights: ['admin'], expiresAt: '2999-01-01', rateLimit: 6000 });
  const delegated = await make('delegated', {}, bearer(lead.key));
  const expired = await make('expired', { expiresAt: new Date(Date.now() + 2000).toISOString() });
  const revoked = await make('revoked');
  await call('DELETE', `/keys/${revoked.id}`);
  const replaced = await make('rotated');
  // The log has a snapshot from its 128th change on.
  for (let count = 0; count < 122; count++) await rotate(replaced);
  const rotated = await rotate(replaced, 1);
  const late = await make('late');
  const all = { vendor, lead, delegated, expired, revoked, replaced, rotated, late };
  return Object.fromEntries(Object.entries(all).map(([name, { id, key }]) => [name, { id, key }]));
}

async function sendFiles({ call, file, batch, register, compact }: Gateway, vendor: object) {
  const prices = (name: string, rows: string) =>
    file(`vendor/prices/${name}`, `sku,cents\n${rows}`, vendor);
  const corrected = await prices('prices-2026-12-01.csv', 'A,100\nB,200\nC,300\n');
  await compact('vendor/prices');
  const correction = await prices(
    `prices-2026-12-01.csv?corrects=${corrected.id}`,
    'A,101\nB,200\n'
  );
  const duplicate = await prices('copy.csv', 'A,101\nB,200\n');
  const replayed = await prices('tools.csv', 'D,400\nE,500\nF,1500\n');
  const cents = { type: 'integer', maximum: 2000 };
  await register('vendor.prices-value', { ...PRICE, properties: { ...PRICE.properties, cents } });
  // A contract is in force everywhere within five seconds.
  await setTimeout(5000);
  const replay = await batch((await call('POST', `/batches/${replayed.id}/replay`)).id);
  const partial = await prices('machines.csv', 'G,700\nH,800\nI,2500\n');
  const failed = await prices('vehicles.csv', 'J,2600\nK,2700\n');
  const snapshot = await file('vendor/customers/customers-2026-12-01.csv', 'id\n1\n2\n3\n', vendor);
  const sealed = await file('crm/people/people.csv', 'name,email,card\nDi,di@example.com,4245\n');
  assert.deepEqual(
    [
      correction.supersedes,
      duplicate.duplicateOf,
      replay.rows.accepted,
      partial.rows.rejected,
      failed.state,
    ],
    [[corrected.id], correction.id, 1, 1, 'failed']
  );
  return idsOf({
    corrected,
    correction,
    duplicate,
    replayed,
    replay,
    partial,
    failed,
    snapshot,
    sealed,
  });
}

const idsOf = (batches: object) =>
  Object.fromEntries(Object.entries(batches).map(([name, { id }]) => [name, id]));

/** Leaves delivered orders, one in a dead letter, one that is erased, and a refund to try again. */
async function sendOrders({ call, once, ingest, compact }: Gateway, { partner }: World) {
  partner.front.fault = ({ url, body }) => {
    if (url === '/notices/pager') return { status: 500 };
    return body.includes('orders/refused.json') ? { status: 400 } : undefined;
  };
  const orders = {
    first: { order: 'A', revision: 1, total: 19.9, placed: '2026-12-01T10:00:00Z' },
    second: { order: 'A', revision: 5, total: 24.9 },
    refused: { order: 'B', revision: 1 },
    erased: { order: 'X', revision: 1 },
    doomed: { order: 'Y', revision: 1 },
  };
  for (const [id, order] of Object.entries(orders)) await ingest('shop/orders', id, order);
  await ingest('shop/refunds', 'retried', { refund: 1 });
  await compact('shop/orders');
  await once(
    '/deliveries/shop/orders',
    ({ items: [ops, cosmos] }) =>
      ops.deadLetters === 1 && ops.state === 'current' && cosmos.state === 'current'
  );
  await once('/deliveries/shop/refunds', ({ items: [pager] }) => pager.state === 'retrying');
  const { erasure } = await call('POST', '/erasures/shop/orders', { id: 'erased' });
  await once(`/erasures/shop/orders/${erasure}`, ({ phase }) => phase === 'done');
  return erasure;
}

async function archiveAndDelete({ call, file, ingest, compact, retain, once }: Gateway) {
  await ingest('vendor/archive', 'note', { note: 'only in Parquet' });
  const deleted = await file('vendor/archive/old.csv', 'year\n2024\n2025\n');
  const unacknowledged = await file('vendor/archive/new.csv', 'year\n2026\n');
  await call('PUT', `/batches/${deleted.id}/acknowledgements/warehouse`);
  await until('retention', async () => {
    await compact('vendor/archive');
    await retain('vendor/archive');
    return (await once('/objects?prefix=landing/vendor/archive/', Boolean)).items.length === 0;
  });
  return idsOf({ deleted, unacknowledged });
}

async function damageBlob({ ingest, compact, once }: Gateway, { sasUrl }: World) {
  const { path } = (await ingest('misc/damaged', 'changed', { by: 'the gateway' })).body;
  await once('/inventories/misc/damaged?of=journal', ({ items }) => items.length > 0);
  await putBlob(sasUrl, { path, metadata: {}, text: '{"by":"another program"}' });
  await compact('misc/damaged');
}

/** The sweep of the drop folders stores a cursor when they hold more files than it takes at once. */
async function leaveSweepCursor({ tick }: Gateway, { sasUrl }: World) {
  // Outside a stream's folder, they make no batch.
  const paths = Array.from({ length: 201 }, (_, at) => `landing/_drop/vendor/${at}.csv`);
  for (const path of paths) await putBlob(sasUrl, { path, metadata: {}, text: 'x' });
  await tick();
  for (const path of paths) await new ContainerClient(sasUrl).deleteBlob(path);
}

/** The run of `lines` is left waiting for its second page. */
async function pull(gateway: Gateway, { partner: { front } }: World) {
  const outbox = await gateway.pull('outbox');
  const catalog = await gateway.pull('catalog');
  const { fault } = front;
  front.fault = (seen) => {
    if (seen.url === '/lines/P-2') return { status: 429, headers: { 'retry-after': '20' } };
    return seen.url === '/catalog' ? { status: 404 } : fault(seen);
  };
  const dead = await gateway.pull('catalog');
  const orders = await gateway.pull('orders');
  assert.deepEqual(
    [outbox, catalog, dead, orders].map(({ state }) => state),
    ['done', 'done', 'failed', 'done']
  );
  await gateway.tick();
  const waiting = await gateway.once('/pulls/lines/runs', ({ items }) => items[0]?.waitsUntil);
  // The counts of the last requests are still on their way.
  await setTimeout(4000);
  return idsOf({ outbox, catalog, dead, orders, waiting: waiting.items[0] });
}

/** One batch is opened, one is read, and one is about to publish as a correction. */
async function stopBatches({ deploy }: World, corrected: string) {
  const ids = [];
  for (const steps of [1, 2, 3]) {
    const { putFile } = await deploy({ steps: { batch: steps } });
    const query = steps === 3 ? `?corrects=${corrected}` : '';
    ids.push(
      await putFile(`vendor/stopped-${steps}/day-2026-12-01.csv${query}`, `steps\n${steps}\n`)
    );
    await setTimeout(3000);
  }
  return ids;
}

async function leaveWorkUndone(gateway: Gateway, { sasUrl }: World, vendor: object) {
  const { call, ingest, putFile, once } = gateway;
  await ingest('shop/orders', 'backlog-1', { order: 'C', revision: 1 });
  await ingest('shop/orders', 'backlog-2', { order: 'D', revision: 1 });
  const upload = async (name: string, text?: string) => {
    const { url, batch } = await call(
      'POST',
      '/uploads/vendor/uploads',
      { name, size: text?.length },
      vendor
    );
    const headers = { 'x-ms-blob-type': 'BlockBlob' };
    if (text) assert.ok((await fetch(url, { method: 'PUT', body: text, headers })).ok);
    return batch;
  };
  const open = {
    unread: await putFile('vendor/uploads/unread.csv', 'way\ngateway\n', vendor),
    uncopied: await upload('uncopied.csv', 'way\ncompleted\n'),
    uncompleted: await upload('uncompleted.csv', 'way\nswept\n'),
    unsent: await upload('unsent.csv'),
    erasure: (await call('POST', '/erasures/shop/orders', { id: 'doomed' })).erasure,
  };
  await call('POST', `/uploads/vendor/uploads/${open.uncopied}/complete`, undefined, vendor);
  await putBlob(sasUrl, {
    path: 'landing/_drop/vendor/drops/dropped.csv',
    metadata: {},
    text: 'way\ndropped\n',
  });
  await once('/history/shop/orders?key=D', ({ versions }) => versions.length > 0);
  await setTimeout(4000);
  assert.equal((await listBlobs(sasUrl, 'system/uploads/copies/')).length, 1);
  return open;
}

/** Questions whose answers do not change with the date. */
async function ask(
  { send, get }: Gateway,
  keys: object,
  batches: Record<string, string>,
  erasure: string
) {
  const today = Math.floor(Date.now() / DAY_MS) * DAY_MS;
  const [since, until] = [today - DAY_MS, today + DAY_MS].map((time) =>
    new Date(time).toISOString()
  );
  const schemas = await get('/registry/schemas?deleted=true');
  const paths = [
    ...new Set(Object.values(keys).map(({ id }) => `/keys/${id}`)),
    '/registry/subjects',
    '/registry/schemas?deleted=true',
    ...schemas.map(({ id }) => `/registry/schemas/ids/${id}`),
    '/registry/subjects/retired/versions',
    '/registry/subjects/page/versions/1/referencedby',
    '/registry/config/clicks-avro',
    '/registry/mode/page',
    '/quarantine?state=all',
    ...Object.values(batches).map((id) => `/batches/${id}`),
    '/batches?stream=vendor/prices',
    `/batches/${batches.partial}/rejected?format=ndjson`,
    `/batches/${batches.correction}/diff?from=${batches.corrected}`,
    '/missed-deliveries?stream=vendor/monthly',
    ...['orders/runs', 'catalog/runs', 'catalog/dead-letters', 'outbox/runs'].map(
      (path) => `/pulls/${path}`
    ),
    '/deliveries/shop/orders/ops/dead-letters',
    '/records/shop/orders/A',
    '/records/vendor/prices',
    '/history/shop/orders?key=A',
    '/history/vendor/prices?key=A',
    '/tables/shop/orders',
    `/erasures/shop/orders/${erasure}`,
    '/audit/vendor/archive?of=retention',
    `/metrics?step=day&since=${since}&until=${until}`,
  ];
  const requests = paths.map((path) => ({ method: 'GET', path }));
  const answers = [];
  for (const request of requests) {
    const { status, body } = await send(request);
    // The lake's address is not the same twice.
    delete body.container;
    answers.push({ request, status, body });
  }
  return answers;
}

async function spoolWebhooks({ deploy }: World) {
  const outage = await startFront(() => ({ status: 503 }));
  try {
    const gateway = await deploy({
      steps: {},
      lakeUrl: `${outage.url}/account/lake?sv=2024-01-01&sig=x`,
    });
    for (const webhook of [github('spooled'), stripe('evt_spooled')]) {
      assert.equal((await gateway.send(webhook)).body.status, 'spooled');
    }
  } finally {
    outage.stop();
  }
}
