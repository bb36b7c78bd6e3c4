import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { eventsIn } from '../../src/stream/events/segment.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { deliver, env, github, shopify, sources, stripe } from './senders.ts';

const generic = { secrets: ['SHOPIFY'], signature: { header: 'X-Signature' } };
const split = (id, type, more = {}) => ({
  webhook: { ...generic, split: true, id, type, ...more },
});
const withEvents = (source, events) => ({ webhook: { ...source.webhook, events } });

/** Two deployments on one lake, between which each source changes. */
const before = {
  sources: {
    github: sources.github,
    stripe: withEvents(sources.stripe, true),
    typo: split({ pointer: '/wrong' }, { pointer: '/event' }),
    whole: { webhook: { ...generic, id: { pointer: '/id' }, type: { pointer: '/event' } } },
  },
  streams: { 'github/issues': { contract: { file: 'issue.json' } } },
};
const after = {
  sources: {
    github: withEvents(sources.github, true),
    stripe: withEvents(sources.stripe, false),
    shopify: withEvents(sources.shopify, true),
    typo: split({ pointer: '/id' }, { pointer: '/event' }),
    whole: split({ pointer: '/id' }, { pointer: '/event' }),
    sendgrid: split(
      { pointer: '/sg_event_id' },
      { pointer: '/event' },
      { headers: { tenant: 'X-Tenant' } }
    ),
    hubspot: split(
      { pointers: ['/portalId', '/eventId'] },
      { pointer: '/subscriptionType' },
      { ignore: ['attemptNumber'] }
    ),
    secret: split({ pointer: '/id' }, { pointer: '/event' }),
    fixed: split({ pointer: '/id' }, { value: 'all' }),
  },
  streams: { 'secret/open': { sensitive: { secret: 'GITHUB_NEXT', drop: ['/email'] } } },
};

let proxy: Awaited<ReturnType<typeof startProxy>>;
let lake: Gateway['lake'];
let old: Gateway;
let gateway: Gateway;
let spooling: Gateway;
beforeAll(async () => {
  const fresh = await freshLake();
  lake = fresh.lake;
  proxy = await startProxy(fresh.sasUrl);
  const files = { 'issue.json': '{"type":"object","required":["title"]}' };
  old = await startGateway({ config: before, env, files, sasUrl: fresh.sasUrl });
  gateway = await startGateway({ config: after, env, sasUrl: fresh.sasUrl });
  const miniflare = { r2Buckets: ['SPOOL'] };
  spooling = await startGateway({ config: after, env, sasUrl: proxy.sasUrl, miniflare });
});
afterAll(async () => {
  await Promise.all([old, gateway, spooling].map((each) => each.stop()));
  proxy.stop();
});

function signed(source, value) {
  const body = typeof value === 'string' ? value : JSON.stringify(value);
  const signature = createHmac('sha256', env.SHOPIFY).update(body).digest('hex');
  return { source, body, headers: { 'x-signature': signature } };
}

async function stored(stream) {
  const paths = await pathsIn(lake, `raw/${stream}/events/`);
  const blobs = await Promise.all(paths.map((path) => lake.read(path)));
  return blobs
    .flatMap(({ bytes }) => eventsIn(bytes))
    .map((event) => ({ ...event, json: Buffer.from(event.json).toString().trim() }));
}
const idsIn = async (stream) => (await stored(stream)).map(({ id }) => id).sort();
const replay = async (stream, on = gateway) =>
  (await on.json('POST', '/quarantine/replay', { stream })).body.items;

test("SendGrid's arrays are split by type, and overlap without doubling", async () => {
  const event = (id, event) => ({ sg_event_id: id, event });
  const first = [
    event('a', 'open'),
    event('b', 'click'),
    { event: 'open' },
    event('c'),
    event('d', 'spam report'),
  ];
  expect(await deliver(gateway, signed('sendgrid', first), { 'x-tenant': 't' })).toMatchObject({
    status: 200,
    body: {
      status: 'split',
      created: 3,
      rejected: [
        { line: 3, code: 'missing_id' },
        { line: 4, code: 'invalid_stream' },
      ],
    },
  });
  const again = await deliver(
    gateway,
    signed('sendgrid', [event('e', 'open'), event('a', 'open')])
  );
  expect(again.body).toMatchObject({ created: 1, duplicates: 1, rejectedCount: 0 });
  expect(await stored('sendgrid/open')).toMatchObject([
    {
      id: 'a',
      sender: 'webhook:sendgrid',
      headers: { tenant: 't' },
      json: '{"event":"open","sg_event_id":"a"}',
    },
    { id: 'e' },
  ]);
  expect(await idsIn('sendgrid/click')).toEqual(['b']);
  expect(await pathsIn(lake, 'quarantine/sendgrid/')).toHaveLength(2);
  expect(
    (await deliver(gateway, signed('sendgrid', first), { 'x-signature': '0'.repeat(64) })).status
  ).toBe(401);
});

test("HubSpot's retry is a duplicate, and any other difference is kept", async () => {
  const send = async (attemptNumber, objectId = 1, portalId = 1) => {
    const event = {
      eventId: 7,
      portalId,
      subscriptionType: 'contact.creation',
      attemptNumber,
      objectId,
    };
    return (await deliver(gateway, signed('hubspot', [event]))).body;
  };
  expect([await send(0), await send(1), await send(0, 2), await send(0, 1, 2)]).toMatchObject([
    { created: 1 },
    { duplicates: 1 },
    { rejected: [{ code: 'id_conflict' }] },
    { created: 1 },
  ]);
});

test.each([
  ['[]', { status: 'split', created: 0 }],
  ['{"id":"lone"}', { status: 'split', created: 1 }],
  ['[{"id":"cut"},', { status: 'quarantined', code: 'invalid_json' }],
  ['', { status: 'quarantined', code: 'empty_body' }],
])('a source that splits answers 200 to "%s"', async (body, answer) => {
  expect(await deliver(gateway, signed('fixed', body))).toMatchObject({
    status: 200,
    body: answer,
  });
});

test('what a split webhook leaves in quarantine is sealed, whatever its type', async () => {
  const email = 'ann@example.com';
  await deliver(
    gateway,
    signed('secret', [
      { id: 1, event: 'open', email },
      { event: 'open', email },
      { id: 2, email },
    ])
  );
  await deliver(gateway, signed('secret', `[{"email":"${email}"`));
  const paths = await pathsIn(lake, 'quarantine/secret/');
  expect(paths).toHaveLength(3);
  for (const path of paths) {
    const blob = await lake.read(path);
    expect(Buffer.from(blob.bytes) + JSON.stringify(blob.metadata)).not.toContain('ann');
  }
  expect(await stored('secret/open')).toMatchObject([{ id: '1', json: '{"event":"open","id":1}' }]);
});

test.each(['typo', 'whole'])("a replay splits by today's settings: %s", async (source) => {
  const events = [
    { id: 'a', event: 'x' },
    { id: 'b', event: 'x' },
  ];
  await deliver(old, signed(source, events));
  await deliver(gateway, signed(source, events.slice(1)));
  expect(await replay(`${source}/*`)).toMatchObject([{ status: 'created', rejectedCount: 0 }]);
  expect(await idsIn(`${source}/x`)).toEqual(['a', 'b']);

  await lakegate(['erase', `${source}/x`, 'a'], {
    env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY },
  });
  expect(await idsIn(`${source}/x`)).toEqual(['b']);
  for (const path of await pathsIn(lake, `quarantine/${source}/`))
    expect(await textIn(lake, path)).not.toContain('"a"');
});

test('a webhook on the events route keeps its id, its headers and its answers', async () => {
  const send = (id, body) =>
    deliver(gateway, shopify(id, 'orders/create', body), { 'x-shopify-shop-domain': 's' });
  const answers = [];
  for (const body of ['{"n":1}', '{ "n": 1.0 }', '{"n": 2}']) answers.push(await send('a', body));
  answers.push(await send('list', '[{"n":1},{"n":2}]'), await send('broken', '{'));
  expect(answers).toMatchObject([
    { status: 201, body: { status: 'created' } },
    { status: 200, body: { status: 'already_exists' } },
    { status: 200, body: { status: 'quarantined', code: 'id_conflict' } },
    { status: 201 },
    { status: 200, body: { status: 'quarantined', code: 'invalid_json' } },
  ]);
  expect(await textIn(lake, answers[2].body.quarantine)).toBe('{"n": 2}');
  expect(await stored('shopify/orders.create')).toMatchObject([
    { id: 'a', headers: { shop: 's' }, json: '{"n":1}' },
    { id: 'list', json: '[{"n":1},{"n":2}]' },
  ]);
  const large = await send('large', `{"text":"${'x'.repeat(2 ** 20)}"}`);
  expect(large.body.path).toBe('raw/shopify/orders.create/large.json');
});

test('a retry or a replay that spans the change to events lands nothing twice', async () => {
  await deliver(old, github('file', 'push', '{"n":1}'));
  expect((await deliver(gateway, github('file', 'push', '{"n":1}'))).body.status).toBe(
    'already_exists'
  );
  expect((await deliver(gateway, github('file', 'push', '{"n":2}'))).body.code).toBe('id_conflict');
  expect(await idsIn('github/push')).toEqual([]);

  for (const id of ['resent', 'waiting']) await deliver(old, github(id, 'issues', '{}'));
  expect((await deliver(gateway, github('resent', 'issues', '{}'))).status).toBe(201);
  expect(await replay('github/issues')).toMatchObject([
    { status: 'already_exists' },
    { status: 'created' },
  ]);
  expect(await idsIn('github/issues')).toEqual(['resent', 'waiting']);
  expect(await pathsIn(lake, 'raw/github/issues/')).toHaveLength(2);
});

test("Stripe's retry is a duplicate, also after a change back to files", async () => {
  const send = async (on, id, pending) =>
    (await deliver(on, stripe(`{"id":"${id}","type":"paid","pending_webhooks":${pending}}`))).body;
  expect([
    await send(old, 'a', 3),
    await send(old, 'a', 2),
    await send(gateway, 'a', 1),
    await send(gateway, 'b', 1),
  ]).toMatchObject([
    { status: 'created' },
    { status: 'already_exists' },
    { status: 'already_exists' },
    { status: 'created', path: 'raw/stripe/paid/b.json' },
  ]);
  expect(await idsIn('stripe/paid')).toEqual(['a']);
});

test('the spool holds both kinds through an outage, and drains each event once', async () => {
  const bucket = await spooling.runtime.getR2Bucket('SPOOL');
  const events = (...ids) =>
    signed(
      'sendgrid',
      ids.map((id) => ({ sg_event_id: id, event: 'late' }))
    );
  proxy.fault = () => ({ status: 403, code: 'AuthenticationFailed' });
  const webhooks = [
    events('a', 'b'),
    events('b', 'c'),
    github('d', 'late', '{}'),
    signed('sendgrid', '['),
  ];
  const answers = await Promise.all(
    webhooks.map((each) => deliver(spooling, each, { 'x-tenant': 't' }))
  );
  expect(answers.map(({ status }) => status)).toEqual([202, 202, 202, 202]);
  const spooledBy = new Date().toISOString();
  const { objects } = await bucket.list();
  expect(new Set(objects.map(({ key }) => key.split('/')[1])).size).toBe(4);

  proxy.fault = () => undefined;
  await spooling.tick();
  await expect.poll(async () => (await bucket.list()).objects, { timeout: 30_000 }).toEqual([]);
  expect([await idsIn('sendgrid/late'), await idsIn('github/late')]).toEqual([
    ['a', 'b', 'c'],
    ['d'],
  ]);
  for (const { received, headers } of await stored('sendgrid/late'))
    expect([received <= spooledBy, headers]).toEqual([true, { tenant: 't' }]);
}, 60_000);

test.each([
  [{ split: true, id: { header: 'X-Id' } }, "point to each item's id"],
  [{ split: true, events: false, id: { pointer: '/id' } }, 'lands as events'],
  [{ id: { pointers: ['/a', '/b'] } }, 'need `split`'],
  [{ id: { pointer: '/id' }, ignore: ['/attempt'] }, "top-level member's name"],
])('the settings %j are refused', (settings, message) => {
  const webhook = { ...generic, type: { value: 'x' }, ...settings };
  expect(() => configSchema.parse({ sources: { a: { webhook } } })).toThrow(message);
});
