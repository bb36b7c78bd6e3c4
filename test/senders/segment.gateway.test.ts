import { gzipSync } from 'node:zlib';
import Rudder from '@rudderstack/rudder-sdk-node';
import { Analytics } from '@segment/analytics-node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { basic, blobsUnder, eventsOf, linesIn, post, traceOf } from './support.ts';

const TYPES = ['track', 'identify', 'page', 'screen', 'group', 'alias'];
const HALF_AN_EMOJI = '😀'.slice(0, 1);
const origin = 'https://www.example.com';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({
    config: {
      cors: { origins: ['https://intranet.example.com'] },
      streams: { 'private/identify': { sensitive: { secret: 'PEPPER', hash: ['/traits/email'] } } },
    },
    env: { PEPPER: 'a-secret-of-enough-length-0123456789' },
  });
});
afterAll(() => gateway.stop());

const keyOf = async (source: string, more = {}) =>
  (await createKey(gateway, [`${source}/*`], ['write'], more)).key;
const track = (messageId?: string, more = {}) => ({
  type: 'track',
  event: 'e',
  messageId,
  ...more,
});

function callEach(sdk) {
  sdk.track({ userId: 'u', event: 'Paid', properties: { total: 1.5 } });
  sdk.track({ userId: 'u', event: 'Cut', properties: { text: HALF_AN_EMOJI } });
  sdk.identify({ userId: 'u', traits: { plan: 'pro' } });
  sdk.page({ userId: 'u', name: 'Home' });
  sdk.screen({ userId: 'u', name: 'Start' });
  sdk.group({ userId: 'u', groupId: 'g' });
  sdk.alias({ userId: 'u', previousId: 'p' });
}

async function expectEach(source: string, key: string) {
  for (const type of TYPES) {
    expect(await eventsOf(gateway, `${source}/${type}`)).toMatchObject([
      { type, userId: 'u', messageId: expect.any(String), sentAt: expect.any(String) },
    ]);
  }
  const kept = await blobsUnder(gateway, `quarantine/${source}/`);
  expect(kept).toMatchObject([{ text: expect.stringContaining('"Cut"') }]);
  expect(await traceOf(gateway, source)).not.toContain(key);
}

test("Segment's Node SDK lands each call once, though the first answer is lost", async () => {
  const writeKey = await keyOf('node');
  const answers = [];
  const httpClient = async (url, request) => {
    const response = await fetch(url, request);
    answers.push(await response.clone().json());
    return answers.length === 1 ? new Response(null, { status: 502 }) : response;
  };
  const analytics = new Analytics({ writeKey, host: gateway.url, httpClient });
  const errors = [];
  analytics.on('error', (error) => errors.push(error));
  callEach(analytics);
  await analytics.closeAndFlush({ timeout: 60_000 });
  expect(errors).toEqual([]);
  expect(answers).toMatchObject([
    { success: true, created: 6, duplicates: 0, rejected: [{ line: 2, code: 'lone_surrogate' }] },
    { success: true, created: 0, duplicates: 6, rejectedCount: 1 },
  ]);
  expect(await eventsOf(gateway, 'node/track')).toHaveLength(1);
  expect(await traceOf(gateway, 'node')).not.toContain(writeKey);
});

test("Segment's Node SDK needs only a host and a key", async () => {
  const writeKey = await keyOf('plain');
  const analytics = new Analytics({ writeKey, host: gateway.url });
  callEach(analytics);
  await analytics.closeAndFlush({ timeout: 60_000 });
  await expectEach('plain', writeKey);
});

test("so does RudderStack's", async () => {
  const key = await keyOf('rudder');
  const errors = [];
  const errorHandler = (error) => errors.push(error);
  const rudder = new Rudder(key, { dataPlaneUrl: gateway.url, logLevel: 'none', errorHandler });
  callEach(rudder);
  await rudder.flush();
  expect(errors).toEqual([]);
  await expectEach('rudder', key);
});

test('each call has its route and its letter, and takes the key in the body', async () => {
  const writeKey = await keyOf('single');
  for (const type of TYPES) {
    for (const name of [type, type[0]]) {
      const { body } = await post(gateway, `/v1/${name}`, { writeKey, userId: name });
      expect(body).toMatchObject({ success: true, created: 1 });
    }
    expect(await linesIn(gateway, `single/${type}`)).toEqual(
      [type, type[0]].map((name) => `{"type":"${type}","userId":"${name}"}`)
    );
  }
  const zipped = gzipSync(JSON.stringify({ writeKey, batch: [track('z')] }));
  const { body } = await post(gateway, '/v1/import', zipped, { 'content-encoding': 'gzip' });
  expect(body.created).toBe(1);
  expect((await post(gateway, '/v1/other', { writeKey })).status).toBe(404);
});

test('a retry is a duplicate, another value is rejected, and no id means no retry', async () => {
  const headers = basic(await keyOf('retry'));
  const send = async (batch, sentAt) =>
    (await post(gateway, '/v1/batch', { batch, sentAt }, headers)).body;
  const first = [track('a'), track('b'), track(), track(''), track(null)];
  expect(await send(first, 'early')).toMatchObject({ created: 5 });
  const again = [
    track('a', { _metadata: { retryCount: 2 } }),
    track('b', { event: 'other' }),
    ...first.slice(2),
  ];
  expect(await send(again, 'late')).toMatchObject({
    created: 3,
    duplicates: 1,
    rejected: [{ line: 2, code: 'id_conflict' }],
  });
  const found = await eventsOf(gateway, 'retry/track');
  expect(found.filter(({ messageId }) => messageId === 'a')).toEqual([
    track('a', { sentAt: 'early' }),
  ]);
});

test('bad calls are kept, cost no other call, and open no stream', async () => {
  const { key } = await createKey(gateway, ['mixed/page', 'mixed/other'], ['write']);
  const batch = [{ type: 'page' }, { type: 'other' }, { type: '../x' }, {}, 7, null, track('t')];
  const { status, body } = await post(gateway, '/v1/batch', { batch }, bearer(key));
  expect([status, body.created, body.rejectedCount]).toEqual([200, 1, 6]);
  const kept = await blobsUnder(gateway, 'quarantine/mixed/');
  expect(kept.map(({ path }) => path.split('/')[2])).toEqual(['page']);
  expect(kept[0].text.trim().split('\n')).toHaveLength(6);
  expect((await gateway.lake.list('raw/mixed/')).items).toHaveLength(1);
  await gateway.json('POST', '/quarantine/replay', { paths: body.quarantine });
  expect((await gateway.lake.folders('raw/mixed/')).items).toEqual([
    'raw/mixed/page/',
    'raw/mixed/track/',
  ]);
  const none = await post(gateway, '/v1/batch', { batch: [] }, bearer(key));
  expect(none.body).toMatchObject({ success: true, created: 0 });
  const bad = await post(gateway, '/v1/batch', { batch: [{}] }, bearer(key));
  expect([bad.status, bad.body.rejectedCount]).toEqual([200, 1]);
  expect((await post(gateway, '/v1/track', {}, bearer(key))).status).toBe(403);
});

test('a call that is not UTF-8 is rejected alone', async () => {
  const batch = [track('a', { event: 'café' }), track('b')];
  const latin1 = Buffer.from(JSON.stringify({ writeKey: await keyOf('latin'), batch }), 'latin1');
  const { body } = await post(gateway, '/v1/batch', latin1);
  expect(body).toMatchObject({ created: 1, rejected: [{ line: 1, code: 'invalid_utf8' }] });
});

test('a body that is refused is kept without its key', async () => {
  const key = await keyOf('broken');
  const cut = `{"writeKey":"${key}","batch":[{"event":"kept"`;
  for (const body of [cut, gzipSync(`${cut},`), Buffer.from(`\ufeff${cut} `, 'utf16le')]) {
    const refused = await post(gateway, '/v1/batch', body);
    expect(refused.body).toMatchObject({
      code: 'invalid_json',
      line: 1,
      quarantine: expect.any(String),
    });
  }
  const damaged = gzipSync(cut, { level: 0 }).subarray(0, -4);
  expect((await post(gateway, '/v1/batch', damaged, basic(key))).body.code).toBe(
    'invalid_compression'
  );
  expect((await post(gateway, '/v1/batch', btoa(cut), basic(key))).body.code).toBe('invalid_json');
  const kept = await blobsUnder(gateway, 'quarantine/broken/');
  expect(kept.map(({ text }) => text.includes('"kept"'))).toEqual([true, true, true]);
  expect(await traceOf(gateway, 'broken')).not.toContain(key);
});

test("a sensitive value is in the clear neither in raw/ nor in another type's quarantine", async () => {
  const headers = basic(await keyOf('private'));
  const call = (name) => ({ type: 'identify', traits: { email: 'ada@example.com', name } });
  const batch = [track('t'), call('Ada'), call(HALF_AN_EMOJI)];
  const { body } = await post(gateway, '/v1/batch', { batch }, headers);
  expect([body.created, body.rejectedCount]).toEqual([2, 1]);
  const cut = await post(gateway, '/v1/batch', JSON.stringify({ batch }).slice(0, -1), headers);
  expect(cut.status).toBe(400);
  for (const path of [...body.quarantine, cut.body.quarantine]) {
    expect(Buffer.from((await gateway.lake.read(path)).bytes).toString()).not.toContain('ada@');
  }
  expect((await linesIn(gateway, 'private/identify')).join()).not.toContain('ada@');
});

test('a key must be valid, of one source, and from no unlisted page', async () => {
  const send = async (headers, writeKey?) => {
    const { status, body } = await post(gateway, '/v1/t', { writeKey }, headers);
    return body.code ?? status;
  };
  const key = await keyOf('keys');
  const two = await createKey(gateway, ['a/*', 'b/*'], ['write']);
  const reader = await createKey(gateway, ['a/*'], ['read']);
  expect(await send({})).toBe('unauthorized');
  expect(await send({}, `${key.slice(0, -1)}x`)).toBe('unauthorized');
  for (const other of [ADMIN_KEY, two.key, reader.key])
    expect(await send(basic(other))).toBe('forbidden');
  expect(await send({ origin }, key)).toBe('origin_not_allowed');
  expect(await send({ origin: 'https://intranet.example.com' }, key)).toBe(200);
  expect(await send({ authorization: `Basic ${btoa(`user:${key}`)}` })).toBe(200);
});

describe('a publishable key', () => {
  test('is made by the command, and keeps its origins through a rotation', async () => {
    const env = { LAKEGATE_URL: gateway.url, LAKEGATE_ADMIN_KEY: ADMIN_KEY };
    const args = [
      'keys',
      'create',
      'web',
      '--streams',
      'made/*',
      '--origins',
      'HTTPS://WWW.example.com:443/',
    ];
    const made = await lakegate(args, { env });
    expect(made.stderr).toContain(`write on made/*  publishable on ${origin}  6000/min`);
    const rotated = await gateway.json('POST', `/keys/${made.stderr.split(' ')[0]}/rotate`, {});
    expect(rotated.body).toMatchObject({ rights: ['write'], origins: [origin] });
    expect((await post(gateway, '/v1/t', {}, basic(rotated.body.key))).status).toBe(403);
    // A release that knows no origins must not take it for a key that can write anything.
    const entry = (await blobsUnder(gateway, 'system/keys/log/')).at(-1);
    expect(JSON.parse(entry.text)).toMatchObject({ format: 1, change: { key: { rights: [] } } });
  });

  test.each([
    [{ rights: ['write', 'read'] }, 'only right is write'],
    [{ streams: ['*'] }, 'one source'],
    [{ streams: ['a/*', 'b/*'] }, 'one source'],
    [{ streams: ['a/orders'] }, 'one source'],
    [{ origins: [`${origin}/page`] }, 'with no path'],
    [{ origins: [] }, 'origins'],
  ])('cannot have %j', async (members, reason) => {
    const request = {
      name: 'n',
      streams: ['a/*'],
      rights: ['write'],
      origins: [origin],
      ...members,
    };
    const { body } = await gateway.json('POST', '/keys', request);
    expect(body).toMatchObject({
      code: 'invalid_request',
      detail: expect.stringContaining(reason),
    });
  });

  test('gets one answer for a new, a repeated and a conflicting event', async () => {
    const writeKey = await keyOf('quiet', { origins: [origin] });
    for (const event of ['first', 'first', 'second']) {
      const { status, body } = await post(
        gateway,
        '/v1/t',
        { writeKey, messageId: 'm', event },
        { origin }
      );
      expect([status, body]).toEqual([200, { success: true }]);
    }
    expect(await eventsOf(gateway, 'quiet/track')).toMatchObject([{ event: 'first' }]);
    const cut = await post(gateway, '/v1/t', '{', { origin, ...basic(writeKey) });
    expect([cut.body.code, cut.body.quarantine]).toEqual(['invalid_json', undefined]);
  });

  test('works from its origins only, within its rate and size', async () => {
    const writeKey = await keyOf('bound', { origins: [origin], rateLimit: 2 });
    const send = (headers, body = {}) =>
      post(gateway, '/v1/t', body, { ...basic(writeKey), ...headers });
    for (const other of [
      `${origin}.example.net`,
      'null',
      'https://intranet.example.com',
      undefined,
    ]) {
      expect((await send(other && { origin: other })).body.code).toBe('origin_not_allowed');
    }
    const bomb = gzipSync(JSON.stringify({ text: 'x'.repeat(2 ** 20) }));
    expect((await send({ origin }, bomb)).status).toBe(413);
    expect((await send({ origin })).status).toBe(200);
    const { status, headers } = await send({ origin });
    expect([status, headers.get('access-control-expose-headers')]).toEqual([429, 'retry-after']);
    const anywhere = await keyOf('bound', { origins: ['*'] });
    expect((await post(gateway, '/v1/t', {}, basic(anywhere))).status).toBe(200);
  });
});
