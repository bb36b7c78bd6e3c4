import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { eventsIn } from '../support/journal.ts';
import { bearer, createKey } from '../support/keys.ts';
import { idsLanded, landed, ndjson, numbered } from './support.ts';

const config = {
  streams: {
    'app/*': { events: { id: '/id' } },
    'app/wide': { events: { shards: 4 } },
    'app/private': { sensitive: { secret: 'PEPPER', hash: ['/email'] } },
    'app/people': { events: { id: '/email' }, sensitive: { secret: 'PEPPER', hash: ['/email'] } },
    'mixed/*': { events: { id: '/id' } },
    'mixed/all': { events: { typeFrom: '/type' } },
  },
};

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ config, env: { PEPPER: 'a-secret-of-enough-length-0123456789' } });
});
afterAll(() => gateway.stop());

async function send(stream: string, body, headers = {}) {
  const response = await gateway.fetch(`/events/${stream}`, { method: 'POST', body, headers });
  return { status: response.status, body: await response.json() };
}

const counts = (created: number, duplicates: number) => ({
  status: 200,
  body: { created, duplicates, rejectedCount: 0, rejected: [] },
});

test('an event lands once, in whatever batch, spelling and compression it comes', async () => {
  expect(await send('app/clicks', ndjson(numbered(0, 3)))).toEqual(counts(3, 0));
  expect(await send('app/clicks', JSON.stringify(numbered(2, 2), null, 2))).toEqual(counts(1, 1));
  expect(await send('app/clicks', '{\n  "n": 1.0e0,\n  "id": "\\u00651"\n}')).toEqual(counts(0, 1));
  const zipped = gzipSync(ndjson([...numbered(3, 2), ...numbered(4, 1)]));
  expect(await send('app/clicks', zipped, { 'content-encoding': 'gzip' })).toEqual(counts(1, 2));
  expect(await send('app/clicks', '[]')).toEqual(counts(0, 0));

  const events = await landed(gateway.lake, 'app/clicks');
  expect(events.map(({ text }) => JSON.parse(text))).toEqual(numbered(0, 5));
  const { bytes } = await gateway.lake.read(events[0].path);
  expect(gunzipSync(bytes).toString()).toBe(ndjson(numbered(0, 3)));
  await expect
    .poll(async () => (await eventsIn(gateway.lake, 'app/clicks')).map(({ events }) => events))
    .toEqual([3, 1, 1]);
});

test('overlapping requests at once store each id once, over several shards', async () => {
  const answers = await Promise.all(
    Array.from({ length: 20 }, (_, at) => send('app/wide', ndjson(numbered(50 * at, 100))))
  );
  const sum = (name: string) => answers.reduce((total, { body }) => total + body[name], 0);
  expect([sum('created'), sum('duplicates')]).toEqual([1050, 950]);
  const events = await landed(gateway.lake, 'app/wide');
  expect(events.map(({ id }) => id).sort()).toEqual(
    numbered(0, 1050)
      .map(({ id }) => id)
      .sort()
  );
  expect(new Set(events.map(({ path }) => path.match(/1-\d/)[0])).size).toBe(4);
});

test('in a rush of lone events, each request gets the verdict on its own', async () => {
  await send('app/rush', ndjson(numbered(0, 60)));
  const events = numbered(0, 90).map((event) => (event.n % 2 ? { ...event, n: -1 } : event));
  const answers = await Promise.all(events.map((event) => send('app/rush', ndjson([event]))));
  expect(answers.map(({ body }) => [body.created, body.duplicates, body.rejectedCount])).toEqual(
    events.map((_, n) => (n >= 60 ? [1, 0, 0] : [0, 1 - (n % 2), n % 2]))
  );
});

test('a request larger than a segment lands whole, and one past the limit is refused', async () => {
  const many = numbered(0, 25_000).map((event) => ({ ...event, text: 'x'.repeat(400) }));
  expect(await send('app/large', ndjson(many))).toEqual(counts(25_000, 0));
  expect(await landed(gateway.lake, 'app/large')).toHaveLength(25_000);
  const bomb = await send('app/bomb', gzipSync('{"id":1}\n'.repeat(100_001)));
  expect([bomb.status, bomb.body.code]).toEqual([413, 'payload_too_large']);
  expect(await landed(gateway.lake, 'app/bomb')).toEqual([]);
});

test('a bad event is rejected alone, and a replay lands it under the id of its position', async () => {
  const register = (type: string[]) =>
    gateway.json('POST', '/registry/subjects/plain.orders-value/versions', {
      schemaType: 'JSON',
      schema: JSON.stringify({ type: 'object', properties: { n: { type } } }),
    });
  await register(['integer']);
  const body = '{"n":1}\n\n{"n":"two"}\n{"n":\n{"n":4}\n';
  const first = await send('plain/orders', body, { 'idempotency-key': 'r' });
  expect(first.body).toMatchObject({
    created: 2,
    rejectedCount: 2,
    rejected: [
      { line: 3, code: 'contract_violation' },
      { line: 4, code: 'invalid_json' },
    ],
  });
  const replay = async () =>
    (await gateway.json('POST', '/quarantine/replay', { stream: 'plain/orders' })).body.items;
  expect(await replay()).toMatchObject([{ status: 'refused', code: 'contract_violation' }]);

  await register(['integer', 'string']);
  expect(await replay()).toMatchObject([{ status: 'created', rejectedCount: 1 }]);
  expect(await replay()).toMatchObject([{ status: 'refused', code: 'invalid_json' }]);
  expect(await idsLanded(gateway.lake, 'plain/orders')).toEqual(['r:1', 'r:2', 'r:4']);
  const again = await send('plain/orders', body, { 'idempotency-key': 'r' });
  expect(again.body).toMatchObject({ created: 0, duplicates: 3, rejectedCount: 1 });
});

test('events with no id of any kind, and other formats, are refused with what to do', async () => {
  const { status, body } = await send('plain/none', '{"a":1}');
  expect([status, body.code]).toEqual([400, 'missing_id']);
  const csv = await send('app/csv', 'id,n\n1,2\n', { 'content-type': 'text/csv' });
  expect([csv.status, csv.body.code]).toEqual([415, 'unsupported_media_type']);
});

test('a mixed feed goes to the streams that its key may write, and each event is counted', async () => {
  const { key } = await createKey(gateway, ['mixed/all', 'mixed/order*'], ['write']);
  const events = [
    { id: 1, type: 'order.paid' },
    { id: 1, type: 'order/sent' },
    { id: 2, type: 'secret' },
    { id: 3 },
    { id: 2, type: 'order.paid' },
  ];
  const { body } = await send('mixed/all', ndjson(events), bearer(key));
  expect(body).toMatchObject({
    created: 3,
    rejected: [
      { line: 3, code: 'forbidden' },
      { line: 4, code: 'invalid_stream' },
    ],
    quarantine: [expect.stringMatching(/^quarantine\/mixed\/all\//)],
  });
  expect(await idsLanded(gateway.lake, 'mixed/order.paid')).toEqual(['1', '2']);
  expect(await idsLanded(gateway.lake, 'mixed/order--sent')).toEqual(['1']);
  expect(await idsLanded(gateway.lake, 'mixed/secret')).toEqual([]);
  await expect
    .poll(async () =>
      JSON.stringify((await gateway.json('GET', '/metrics?stream=mixed/order.paid')).body)
    )
    .toMatch(/"created":2\b/);
});

test('a replay lands an event where its sender may not write only if its entry is named', async () => {
  const { key } = await createKey(gateway, ['mixed/all'], ['write']);
  const { body } = await send('mixed/all', ndjson([{ id: 1, type: 'payouts' }]), bearer(key));
  const replay = async (request) =>
    (await gateway.json('POST', '/quarantine/replay', request)).body.items;
  const outcome = (await replay({ stream: 'mixed/*' })).find(
    ({ entry }) => entry === body.quarantine[0]
  );
  expect(outcome).toMatchObject({ status: 'refused', code: 'forbidden' });
  expect(await replay({ paths: body.quarantine, dryRun: true })).toMatchObject([
    { status: 'created' },
  ]);
  expect(await idsLanded(gateway.lake, 'mixed/payouts')).toEqual([]);
  await replay({ paths: body.quarantine });
  expect(await idsLanded(gateway.lake, 'mixed/payouts')).toEqual(['1']);

  // Once a later event is counted, so is all that came before it.
  await send('mixed/payouts', ndjson([{ id: 1, type: 'payouts' }]));
  const metrics = async () =>
    JSON.stringify((await gateway.json('GET', '/metrics?stream=mixed/payouts')).body);
  await expect.poll(metrics).toMatch(/"duplicate":1\b/);
  expect(await metrics()).not.toMatch(/"created":[1-9]/);
});

test('a reader cannot try guesses at a sensitive id', async () => {
  const { key } = await createKey(gateway, ['app/*'], ['read']);
  const event = ndjson([{ id: 'a', email: 'ada@example.com' }]);
  await Promise.all([send('app/people', event), send('app/private', event)]);
  const get = (path: string, headers = bearer(key)) =>
    gateway.fetch(`/events/${path}`, { headers });
  const found = await get('app/people/ada@example.com', {});
  const within = `?segment=${found.headers.get('lakegate-path')}`;
  for (const query of ['', within]) {
    const right = await get(`app/people/ada@example.com${query}`);
    const wrong = await get(`app/people/bob@example.com${query}`);
    expect([right.status, (await right.json()).detail]).toEqual([404, (await wrong.json()).detail]);
  }
  expect((await get(`app/people/${found.headers.get('lakegate-id')}${within}`)).status).toBe(200);
  expect((await get('app/private/a')).status).toBe(200);
});
