// What the release stored opens, whole, under today's code, and work goes on from there. The tests
// share one lake and run in order. They use only what a user has: the HTTP API, the command and the
// tables. So they must hold as they are when stored records are migrated.

import pMap from 'p-map';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasFtpServer } from '../support/pulls-ftp.ts';
import { onCopy, query } from '../tables/duckdb.ts';
import { sweepUploads } from '../uploads/support.ts';
import { bearer, until } from './client.ts';
import { FOLDER, facts, openFixture, type Upgraded } from './fixture.ts';
import { startOutbox } from './partner.ts';
import { AVRO, github, PERSON, PRICE, QUIRKS, stripe } from './payloads.ts';
import { bytesOf, listBlobs, readLines } from './stores.ts';

const { keys, batches, open, runs } = facts;
const vendor = bearer(keys.vendor.key);
const sent = readLines(FOLDER, 'sent');
const answers = readLines(FOLDER, 'answers').map((answer) => {
  if (!answer.request.path.startsWith('/tables/')) return answer;
  // The folder is another, and the table has more columns.
  const { folder, columns } = answer.body;
  const kept = expect.arrayContaining(columns.map((column) => expect.objectContaining(column)));
  return { ...answer, body: { folder: folder.replace('curated/', 'tables/'), columns: kept } };
});
const nameOf = ({ request: { method, path, text = '' } }) => `${method} ${path} ${text}`.trim();

let gateway: Upgraded;
beforeAll(async () => {
  gateway = await openFixture();
});
afterAll(() => gateway?.stop());

const objectAt = (path: string) => gateway.send({ method: 'GET', path: `/objects/${path}` });

async function rowsOf(batch: { outputs: string[] }) {
  const parts = await Promise.all(batch.outputs.map(objectAt));
  return parts.flatMap(({ body }) =>
    body
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line))
  );
}

/** The stream's records in its table, once it has caught up. */
async function zoneOf(stream: string) {
  await gateway.compact(stream);
  const sql = 'SELECT _record FROM t ORDER BY _record';
  return (await query(gateway.lake, sql, stream)).map(({ _record }) =>
    JSON.parse(_record as string)
  );
}

const delivered = (stream: string) =>
  gateway.once(`/deliveries/${stream}`, ({ items }) =>
    items.every(({ state }) => state === 'current')
  );

describe('as it was left', () => {
  test('every payload, original, file and Parquet file is served as it was stored', async () => {
    const served = gateway.blobs.filter(({ path }) => !path.startsWith('system/'));
    expect(served.length).toBeGreaterThan(90);
    const check = async (blob) =>
      expect((await objectAt(blob.path)).bytes, blob.path).toEqual(bytesOf(blob));
    await pMap(served, check, { concurrency: 4 });
  });

  test.for(answers.map((answer) => [nameOf(answer), answer]))('%s', async ([, answer]) => {
    const { status, body } = await gateway.send(answer.request);
    expect({ status, body }).toMatchObject({
      status: answer.status,
      body: answer.status < 400 ? answer.body : { code: answer.body.code },
    });
  });

  test('each key works, or does not, as before', async () => {
    const statuses = {};
    for (const [name, { key }] of Object.entries<{ key: string }>(keys)) {
      const asked = { method: 'GET', path: '/keys/self', headers: bearer(key) };
      statuses[name] = (await gateway.send(asked)).status;
    }
    expect(statuses).toEqual({
      ...{ vendor: 200, lead: 200, delegated: 200, rotated: 200, late: 200 },
      ...{ expired: 401, revoked: 401, replaced: 401 },
    });
    expect((await gateway.ingest('shop/carts', '1', {}, bearer(keys.delegated.key))).status).toBe(
      201
    );
    expect((await gateway.ingest('shop/carts', '2', {}, vendor)).status).toBe(403);
  });

  test('what was sealed opens', async () => {
    const sealed = gateway.blobs.filter(
      ({ path, metadata }) => metadata.sealed && !path.startsWith('system/')
    );
    const texts = await pMap(
      sealed,
      async ({ path }) => (await gateway.send({ method: 'GET', path: `/unsealed/${path}` })).body
    );
    expect(texts.sort()).toEqual([
      'name,email,card\nBo,bo@example.com,4243\n',
      'name,email,card\nDi,di@example.com,4245\n',
      '{"email":"cy@example.com","card":"4244"}',
      '{"id":"evt_untyped"}',
      '{"items":[{"order":"P-1","email":"buyer@example.com"}]}',
    ]);
  });

  test.for(sent.map((each) => [nameOf(each).split('\n')[0], each]))(
    'again: %s',
    async ([, { request, status, body }]) => {
      const again = await gateway.send(request);
      const { path, digest, original, quarantine, code } = body;
      const kept = JSON.parse(JSON.stringify({ path, digest, original, quarantine, code }));
      expect(again.body).toMatchObject(
        status === 201 ? { ...kept, status: 'already_exists' } : kept
      );
      expect(again.status).toBe(status === 201 ? 200 : status);
    }
  );
});

describe('work that was under way', () => {
  beforeAll(async () => {
    await until('the drop folder', async () => {
      await gateway.tick();
      return (await gateway.get('/batches?stream=vendor/drops')).items.length > 0;
    });
  });

  test('the spool drains', async () => {
    const spool = await gateway.runtime.getR2Bucket('SPOOL');
    await until('an empty spool', async () => (await spool.list()).objects.length === 0);
    for (const webhook of [github('spooled'), stripe('evt_spooled')]) {
      expect((await gateway.send(webhook)).body.status).toBe('already_exists');
    }
    const { body } = await objectAt('raw/stripe/invoice.paid/evt_spooled.json');
    expect(body.data.email).toMatch(/^[0-9a-f]{64}$/);
  });

  test('files that were on their way land, and an upload with no file expires', async () => {
    const [dropped] = (await gateway.get('/batches?stream=vendor/drops')).items;
    const ids = [open.unread, open.uncopied, open.uncompleted, dropped.id];
    const rows = await pMap(ids, async (id) => rowsOf(await gateway.batch(id)));
    expect(rows.flat().map(({ way }) => way)).toEqual(['gateway', 'completed', 'swept', 'dropped']);
    // A job goes by the real clock, and a ticket lasts a day from when it is written.
    await sweepUploads(gateway, 'vendor/uploads', 48 * 60);
    expect((await gateway.batch(open.unsent)).error.code).toBe('upload_expired');
  });

  test.for([1, 2, 3])('a batch goes on after its step %i', async (steps) => {
    expect(await gateway.batch(facts.stopped[steps - 1])).toMatchObject({ state: 'done' });
    await expect.poll(() => zoneOf(`vendor/stopped-${steps}`)).toEqual([{ steps: `${steps}` }]);
  });

  test('a run goes on from its second page', async () => {
    const run = await gateway.run({ pull: 'lines', id: runs.waiting });
    expect(run.state).toBe('done');
    const rows = await rowsOf(await gateway.batch(run.batches[0]));
    expect(rows.map(({ order }) => order)).toEqual(['P-1', 'P-2']);
    const asked = gateway.partner.front.requests.filter(({ url }) => url.startsWith('/lines/'));
    expect(new Set(asked.map(({ url }) => url))).toEqual(new Set(['/lines/P-2']));
  });

  test('an erasure ends, and what was erased stays away', async () => {
    await gateway.once(`/erasures/shop/orders/${open.erasure}`, ({ phase }) => phase === 'done');
    expect((await zoneOf('shop/orders')).map(({ order }) => order)).toEqual([...'AABCDE']);
  });

  test('each row in curated/ moves into its table, once, and the old files are set aside', async () => {
    const old = gateway.blobs.filter(({ path }) => path.startsWith('curated/'));
    await expect.poll(() => listBlobs(gateway.sasUrl, 'curated/')).toEqual([]);
    const aside = (await listBlobs(gateway.sasUrl, 'system/query/')).map(({ path }) => path);
    expect(aside.filter((path) => path.endsWith('.parquet'))).toEqual(
      old.map(({ path }) => path.replace(/^curated\/(.*?\/.*?)\//, 'system/query/$1/curated/'))
    );

    const rowsOf = (table: string) => `SELECT _id, _path, _ordinal, _digest, _received, _contract,
      _record, _headers, date::VARCHAR AS date FROM ${table}`;
    const copies = old.map((blob) => ({ path: blob.path, bytes: bytesOf(blob) }));
    const before = await onCopy(copies, (ask, root) => {
      const files = `read_parquet('${root}/curated/**/*.parquet', union_by_name = true)`;
      return ask(rowsOf(`(FROM ${files} UNION ALL BY NAME SELECT '' AS _headers WHERE false)`));
    });
    const after = await query(gateway.lake, rowsOf('t'));
    const { ids } = await gateway.get(`/erasures/shop/orders/${open.erasure}`);
    const { supersedes } = await gateway.batch(facts.stopped[2]);
    // The erasure and the correction that were under way have ended since.
    const kept = before.filter(({ _id }) => ![...ids, ...supersedes].includes(_id));
    expect(kept.length).toBeGreaterThan(40);
    const texts = new Set(after.map((row) => JSON.stringify(row)));
    expect(
      kept
        .map((row) => JSON.stringify(row))
        .filter((row) => !texts.has(row))
        .join('\n')
    ).toBe('');
    const places = after.map(
      ({ _path, _received, _ordinal }) => `${_path} ${_received} ${_ordinal}`
    );
    expect(places).toEqual([...new Set(places)]);
    expect(await gateway.get('/compactions/misc/damaged')).toMatchObject({
      ...{ requested: 1, served: 1 },
      unreadable: { count: 1, latest: [{ path: 'raw/misc/damaged/changed.json' }] },
    });
  });

  test('sinks get their backlog once, and nothing from before it', async () => {
    const { ops, pager } = gateway.partner.notices;
    const idsIn = (notices) => notices.map(({ data }) => data.id).sort();
    await delivered('shop/orders');
    expect(idsIn(ops)).toEqual(['backlog-1', 'backlog-2', 'unjournalled']);
    await delivered('shop/refunds');
    expect(idsIn(pager)).toEqual(['retried']);

    expect((await gateway.command('deliveries', 'resend', 'shop/orders')).code).toBe(0);
    await gateway.once('/deliveries/shop/orders', ({ items }) =>
      items.every(({ deadLetters }) => deadLetters === 0)
    );
    expect(idsIn(ops)).toEqual(['backlog-1', 'backlog-2', 'refused', 'unjournalled']);
  });

  test('missed deliveries are not reported twice', async () => {
    const dues = (await gateway.get('/missed-deliveries?stream=vendor/monthly')).items.map(
      ({ due }) => due
    );
    expect(dues.length).toBeGreaterThanOrEqual(3);
    expect(dues).toEqual([...new Set(dues)]);
  });
});

describe('new work', () => {
  test('the registry keeps its ids, and gives none twice', async () => {
    const known = await gateway.get('/registry/schemas?deleted=true');
    const again = await gateway.register('clicks-avro', AVRO, { schemaType: 'AVRO' });
    expect(again.id).toBe(facts.schemas.avro);
    for (const [name, [schema]] of Object.entries(QUIRKS)) {
      const subject = `quirks.${name}-value`;
      const { id } = known.find((each) => each.subject === subject);
      expect((await gateway.register(subject, schema)).id, name).toBe(id);
    }
    const { id } = await gateway.register('retired', { type: 'array' });
    expect(id).toBeGreaterThan(Math.max(...known.map((each) => each.id)));
    expect(await gateway.get('/registry/subjects/retired/versions')).toEqual([1, 4]);
  });

  test('a sealed entry and pinned rows replay under a new contract', async () => {
    await gateway.register('crm.people-value', { ...PERSON, required: [] });
    await gateway.call('PUT', '/registry/config/misc.counts-value', { compatibility: 'NONE' });
    const properties = { count: { type: 'string' }, day: { type: 'string', format: 'date' } };
    await gateway.register('misc.counts-value', { type: 'object', properties });
    const replayed = (stream: string) =>
      until(stream, async () => {
        const [outcome] = (await gateway.call('POST', '/quarantine/replay', { stream })).items;
        return outcome.status === 'created' && (await objectAt(outcome.path)).body;
      });
    expect(await replayed('crm/people')).toEqual({
      email: expect.stringMatching(/^[0-9a-f]{64}$/),
    });
    // Only the file's other rows showed that the day comes first.
    expect(JSON.parse(await replayed('misc/counts'))).toEqual({ count: 'many', day: '2026-02-01' });
  });

  test('the same file is a duplicate, and a new one corrects an old batch and its replay', async () => {
    const same = await gateway.file('vendor/prices/again.csv', 'sku,cents\nA,101\nB,200\n', vendor);
    expect(same.duplicateOf).toBe(batches.correction);
    const path = `vendor/prices/tools.csv?corrects=${batches.replayed}`;
    const correction = await gateway.file(path, 'sku,cents\nD,401\n', vendor);
    expect(correction.supersedes.sort()).toEqual([batches.replayed, batches.replay]);
  });

  test('rejected rows and a failed batch replay, and the table and the sink follow', async () => {
    await gateway.register('vendor.prices-value', {
      ...PRICE,
      properties: { cents: { type: 'integer' } },
    });
    const dear = {
      method: 'POST',
      path: '/canonicalize?stream=vendor/prices',
      text: '{"cents":9999}',
    };
    await until('the contract', async () => (await gateway.send(dear)).status === 200);
    for (const id of [batches.partial, batches.failed]) {
      await gateway.batch((await gateway.call('POST', `/batches/${id}/replay`)).id);
    }
    const pricesIn = (rows) => Object.fromEntries(rows.map(({ sku, cents }) => [sku, cents]));
    const prices = { A: 101, B: 200, D: 401, G: 700, H: 800, I: 2500, J: 2600, K: 2700 };
    const inSink = async () =>
      (await gateway.get('/records/vendor/prices')).items.map(({ record }) => record);
    await expect.poll(async () => pricesIn(await inSink())).toEqual(prices);
    const zone = await zoneOf('vendor/prices');
    expect([zone.length, pricesIn(zone)]).toEqual([8, prices]);
  });

  test("the next day's snapshot replaces the release's last", async () => {
    const next = await gateway.file(
      'vendor/customers/customers-2026-12-02.csv',
      'id\n1\n2\n4\n',
      vendor
    );
    expect(next).toMatchObject({ state: 'done', supersedes: [batches.snapshot] });
    const rows = [{ id: '1' }, { id: '2' }, { id: '4' }];
    await expect.poll(() => zoneOf('vendor/customers')).toEqual(rows);
  });

  test("a file under an old batch's dated name is held", async () => {
    const late = await gateway.file(
      'vendor/prices/prices-2026-12-01.csv',
      'sku,cents\nL,1\n',
      vendor
    );
    expect(late).toMatchObject({ state: 'held', held: { resembles: batches.correction } });
  });

  test('an old batch is withdrawn, and a superseded one restored', async () => {
    await gateway.call('POST', `/batches/${batches.sealed}/withdraw`);
    await gateway.call('POST', `/batches/${batches.corrected}/restore?action=add`);
    const names = async () => (await zoneOf('crm/people')).flatMap(({ name }) => name ?? []).sort();
    await expect.poll(names).toEqual(['Ann', 'Bo']);
    await expect.poll(() => zoneOf('vendor/prices')).toContainEqual({ sku: 'C', cents: 300 });
  });

  test('a pull goes on from its cursor', async () => {
    const { orders, front } = gateway.partner;
    orders.push({ id: 'P-3', updated: '2026-12-03T10:00:00Z' });
    const run = await gateway.pull('orders');
    const first = front.requests.find(({ url }) => url.startsWith('/orders'));
    expect(decodeURIComponent(first.url)).toBe('/orders?since=2026-12-02T10:00:00Z');
    expect(await rowsOf(await gateway.batch(run.batches[0]))).toEqual(orders.slice(2));
  });

  test("a pull's dead letter runs again, and lands no record twice", async () => {
    gateway.partner.catalog.push({ sku: 'C' });
    expect((await gateway.pull('catalog', { retry: runs.dead })).state).toBe('done');
    await gateway.once('/pulls/catalog/dead-letters', ({ items }) => items.length === 0);
    await expect.poll(() => zoneOf('api/catalog')).toEqual(gateway.partner.catalog);
  });

  test.skipIf(!hasFtpServer)('an FTP pull fetches only what is new', async ({ onTestFinished }) => {
    const outbox = await startOutbox();
    onTestFinished(outbox.stop);
    outbox.put('south.csv', 'store,sales\nS-1,30\n');
    expect((await gateway.pull('outbox')).state).toBe('done');
    expect(outbox.downloads).toEqual([expect.stringContaining('south.csv')]);
  });

  test("history goes on, and a sink's newer row stays", async () => {
    await gateway.ingest('shop/orders', 'late', { order: 'A', revision: 3 });
    const { versions } = await gateway.once(
      '/history/shop/orders?key=A',
      (body) => body.versions.length > 2
    );
    expect(versions.map(({ id }) => id)).toEqual(['first', 'second', 'late']);
    await gateway.compact('shop/orders');
    await delivered('shop/orders');
    expect((await gateway.get('/records/shop/orders/A')).record.revision).toBe(5);
  });

  test("metrics add to the release's counts", async () => {
    const { path } = answers.find(({ request }) => request.path.startsWith('/metrics')).request;
    const day = 86_400_000;
    const recent = `/metrics?step=day&since=${new Date(Date.now() - day).toISOString()}`;
    const counts = async () => {
      const both = await pMap([path, recent], (each) => gateway.get(`${each}&stream=kafka/clicks`));
      const points = both.flatMap(({ series }) => series[0]?.points ?? []);
      const days = [...new Map(points.map((point) => [point.time, point])).values()];
      return ['created', 'duplicate'].map((name) =>
        days.reduce((sum, point) => sum + point[name], 0)
      );
    };
    await expect.poll(counts).toEqual([3, 3]);
  });

  test('retention goes on, and the rows whose blobs it deleted stay in the table', async () => {
    const { outputs } = await gateway.get(`/batches/${batches.unacknowledged}`);
    expect((await objectAt(outputs[0])).status).toBe(200);
    await gateway.call('PUT', `/batches/${batches.unacknowledged}/acknowledgements/warehouse`);
    await gateway.ingest('vendor/archive', 'newer', { note: 'of today' });
    await gateway.compact('vendor/archive');
    await gateway.retain('vendor/archive');
    expect((await gateway.get('/objects?prefix=raw/vendor/archive/')).items).toEqual([]);
    expect(await zoneOf('vendor/archive')).toEqual([
      ...[{ note: 'of today' }, { note: 'only in Parquet' }],
      ...[{ year: '2024' }, { year: '2025' }, { year: '2026' }],
    ]);
  });

  test('reconcile finds only the blob that another program changed', async () => {
    const streams = [
      'misc/formats',
      'misc/damaged',
      'kafka/clicks',
      'crm/people',
      'shop/orders',
      'vendor/prices',
      'vendor/archive',
      'api/orders',
    ];
    const faulty = [];
    for (const stream of streams) {
      await gateway.compact(stream);
      const { code, stdout, stderr } = await gateway.command('reconcile', stream);
      if (code !== 0) faulty.push(stdout + stderr);
    }
    expect(faulty).toEqual([expect.stringContaining('raw/misc/damaged/changed.json')]);
  });
});
