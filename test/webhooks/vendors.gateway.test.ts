import { createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { EventWebhook, EventWebhookHeader } from '@sendgrid/eventwebhook';
import { isValidSlackRequest } from '@slack/bolt';
import twilio from 'twilio';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { metadataOf } from '../../src/pipeline/quarantine/entry.ts';
import { eventsIn } from '../../src/stream/events/segment.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { OWN_CONNECTION } from '../support/worker.ts';

// Twilio's library signs. Slack's and SendGrid's only verify, so each request must pass them first.

const FORM = 'application/x-www-form-urlencoded';
const TOKEN = 'Jhj5dZrVaK7ZwHHjRyZWjbDl';
const PROXIED = 'https://hooks.example.com/twilio';
const keys = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const env = {
  SLACK: 'slack-signing-secret',
  TWILIO: 'twilio-auth-token',
  SENDGRID: keys.publicKey.export({ format: 'der', type: 'spki' }).toString('base64'),
  PLAIN: 'plain-secret',
  VERIFY: 'verify-me',
};
const preset = (name: string, more = {}) => ({
  webhook: { preset: name, secrets: [name.toUpperCase()], ...more },
});
const plain = (id: unknown, more = {}) => ({
  webhook: {
    secrets: ['PLAIN'],
    signature: { header: 'X-Signature' },
    id,
    type: { pointer: '/type' },
    ...more,
  },
});
const sources = {
  slack: preset('slack'),
  twilio: preset('twilio'),
  proxied: preset('twilio', { url: PROXIED }),
  streams: preset('twilio', { split: true, id: { pointer: '/id' }, type: { pointer: '/type' } }),
  sendgrid: preset('sendgrid'),
  unkeyed: preset('sendgrid', { secrets: ['PLAIN'] }),
  list: plain('digest'),
  bell: plain('none'),
  mended: plain('digest'),
  mail: plain('digest', { jsonFields: ['events'], split: true, tokens: ['/key'] }),
  meta: plain('digest', {
    challenge: { query: 'hub.challenge', token: { query: 'hub.verify_token', secret: 'VERIFY' } },
  }),
};

let lake: Gateway['lake'];
let proxy: Awaited<ReturnType<typeof startProxy>>;
let gateway: Gateway;
/** An earlier deployment, with a spool, a contract and a wrong pointer. */
let strict: Gateway;
beforeAll(async () => {
  const fresh = await freshLake();
  lake = fresh.lake;
  proxy = await startProxy(fresh.sasUrl);
  const streams = { 'twilio/call': { sensitive: { secret: 'VERIFY', drop: ['/From'] } } };
  gateway = await startGateway({ config: { sources, streams }, env, sasUrl: fresh.sasUrl });
  strict = await startGateway({
    config: {
      sources: { ...sources, mended: plain({ pointer: '/id' }) },
      streams: { 'slack/pin_added': { contract: { file: 'pin.json' } } },
    },
    files: { 'pin.json': '{"type":"object","required":["pin"]}' },
    ...{ env, sasUrl: proxy.sasUrl, miniflare: { r2Buckets: ['SPOOL'] } },
  });
});
afterAll(async () => {
  await Promise.all([gateway?.stop(), strict?.stop()]);
  proxy.stop();
});

async function post(url: string, body: string, headers: object) {
  const type = /^[[{]/.test(body) ? 'application/json' : FORM;
  const all = { 'content-type': type, ...OWN_CONNECTION, ...headers };
  const response = await fetch(url, { method: 'POST', body, headers: all });
  const text = await response.text();
  const { status, headers: got } = response;
  const outcome =
    got.get('lakegate-status') ??
    (text.startsWith('{') ? (JSON.parse(text).code ?? JSON.parse(text).status) : undefined);
  return { status, text, outcome, type: got.get('content-type') };
}

function slack(body: string, { on = gateway, sent = body } = {}) {
  const time = Math.floor(Date.now() / 1000);
  const signature = `v0=${createHmac('sha256', env.SLACK).update(`v0:${time}:${body}`).digest('hex')}`;
  const headers = { 'x-slack-signature': signature, 'x-slack-request-timestamp': time };
  expect(isValidSlackRequest({ signingSecret: env.SLACK, body, headers })).toBe(true);
  return post(`${on.url}/webhooks/slack`, sent, headers);
}
const slackEvent = (id: string, type: string) =>
  JSON.stringify({ token: TOKEN, type: 'event_callback', event_id: id, event: { type } });

const formOf = (fields: object) =>
  String(
    new URLSearchParams(
      Object.entries(fields).flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    )
  );

function callback(
  fields: object,
  { on = gateway, path = 'twilio', signedUrl = '', sent = fields, headers = {} } = {}
) {
  const url = `${on.url}/webhooks/${path}`;
  const signature = twilio.getExpectedTwilioSignature(env.TWILIO, signedUrl || url, fields);
  return post(url, formOf(sent), { 'x-twilio-signature': signature, ...headers });
}

function sendgrid(
  events: object[],
  { on = gateway, ageHours = 0, added = '', source = 'sendgrid' } = {}
) {
  const body = `${JSON.stringify(events)}\r\n`;
  const time = String(Math.floor(Date.now() / 1000) - ageHours * 3600);
  const signature = sign('sha256', Buffer.from(time + body), keys.privateKey).toString('base64');
  const library = new EventWebhook();
  const key = library.convertPublicKeyToECDSA(env.SENDGRID);
  expect(library.verifySignature(key, body, signature, time)).toBe(true);
  const headers = {
    [EventWebhookHeader.SIGNATURE()]: signature,
    [EventWebhookHeader.TIMESTAMP()]: time,
  };
  return post(`${on.url}/webhooks/${source}`, body + added, headers);
}

function signed(source: string, body: string, on = gateway, headers = {}) {
  const signature = createHmac('sha256', env.PLAIN).update(body).digest('hex');
  return post(`${on.url}/webhooks/${source}`, body, { 'x-signature': signature, ...headers });
}

async function landed(stream: string) {
  const found = (await pathsIn(lake, `raw/${stream}/`)).map(async (path) =>
    path.endsWith('.json')
      ? [await textIn(lake, path)]
      : eventsIn((await lake.read(path)).bytes).map(({ json }) => Buffer.from(json).toString())
  );
  return (await Promise.all(found)).flat().map((json) => JSON.parse(json));
}
const replay = async (stream: string) =>
  (await gateway.json('POST', '/quarantine/replay', { stream })).body.items;

test("Slack's checks of the URL are answered, and not stored", async () => {
  const check = JSON.stringify({ token: TOKEN, challenge: '3eZbrw', type: 'url_verification' });
  const url = `${gateway.url}/webhooks/slack`;
  expect(await slack(check)).toMatchObject({ status: 200, text: '3eZbrw', type: 'text/plain' });
  expect((await post(url, check, {})).outcome).toBe('missing_signature');
  expect(await post(url, `ssl_check=1&token=${TOKEN}`, {})).toMatchObject({
    status: 200,
    text: '',
  });
  expect((await post(url, 'command=x', {})).outcome).toBe('missing_signature');
  expect([
    ...(await pathsIn(lake, 'raw/slack/')),
    ...(await pathsIn(lake, 'quarantine/slack/')),
  ]).toEqual([]);
});

test("Slack's events, commands and interactions land once, without their tokens", async () => {
  const command = formOf({ token: TOKEN, command: '/ship', text: 'né +1', response_url: TOKEN });
  const action = {
    type: 'view_submission',
    token: TOKEN,
    response_urls: [{ response_url: TOKEN }],
  };
  for (const body of [
    slackEvent('Ev1', 'message'),
    command,
    formOf({ payload: JSON.stringify(action) }),
  ]) {
    expect(await slack(body)).toMatchObject({ status: 200, text: '', outcome: 'created' });
    expect((await slack(body)).outcome).toBe('already_exists');
    expect((await slack(body, { sent: `${body} ` })).outcome).toBe('invalid_signature');
  }
  expect(await pathsIn(lake, 'raw/slack/message/')).toEqual(['raw/slack/message/Ev1.json']);
  expect(await landed('slack/message')).toMatchObject([{ token: null }]);
  expect(await landed('slack/slash_command')).toEqual([
    { token: null, command: '/ship', text: 'né +1', response_url: null },
  ]);
  expect(await landed('slack/view_submission')).toEqual([
    { type: 'view_submission', token: null, response_urls: [{ response_url: null }] },
  ]);
});

test('quarantine holds no token, and its entries are replayed', async () => {
  await slack(slackEvent('Ev2', 'pin_added'), { on: strict });
  expect((await slack(slackEvent('Ev3', 'cut').slice(0, -9))).outcome).toBe('quarantined');
  await expect.poll(() => pathsIn(lake, 'quarantine/slack/')).toHaveLength(2);
  for (const path of await pathsIn(lake, 'quarantine/slack/')) {
    expect(await textIn(lake, path)).toContain('{"token":null,');
  }
  expect(await replay('slack/pin_added')).toMatchObject([{ path: 'raw/slack/pin_added/Ev2.json' }]);
});

test("Twilio's forms land by their kind, and are answered with TwiML", async () => {
  const message = {
    MessageSid: 'SM1',
    From: '+15005550006',
    Body: 'Grüße 😀 & a=b',
    Empty: '',
    M: ['b', 'a'],
  };
  const answer = { status: 200, type: 'text/xml', text: '<Response/>', outcome: 'created' };
  expect(await callback(message)).toEqual(answer);
  expect((await callback(message)).outcome).toBe('already_exists');
  expect((await callback(message, { sent: { ...message, Body: '' } })).status).toBe(401);
  expect(await landed('twilio/message')).toEqual([message]);

  for (const MessageStatus of ['sent', 'delivered'])
    await callback({ MessageSid: 'SM1', MessageStatus });
  expect(await landed('twilio/message_status')).toHaveLength(2);
  for (const token of ['t1', 't2', 't1']) {
    const headers = { 'i-twilio-idempotency-token': token };
    await callback({ CallSid: 'CA1', Digits: '1', From: '+15005550006' }, { headers });
  }
  expect(await landed('twilio/call')).toEqual(Array(2).fill({ CallSid: 'CA1', Digits: '1' }));
});

test("Twilio's signature covers the URL, with or without its port", async () => {
  const statusFor = async (path: string, signedUrl = '') =>
    (await callback({ EventType: 'onUserAdded' }, { path, signedUrl })).status;
  expect(await statusFor("twilio?name=o'hara&b=%20")).toBe(200);
  expect(await statusFor('twilio', `${gateway.url.replace(/:\d+$/, '')}/webhooks/twilio`)).toBe(
    200
  );
  expect(await statusFor('twilio?a=1', `${gateway.url}/webhooks/twilio`)).toBe(401);
  expect(await statusFor('proxied?a=1', `${PROXIED}?a=1`)).toBe(200);
  expect(await statusFor('proxied', PROXIED.replace('.com', '.com:443'))).toBe(200);
  expect(await statusFor('proxied')).toBe(401);
});

test("Twilio's JSON counts only with its digest in the URL", async () => {
  const body = '[{"id":"EZ1","type":"com.twilio.sent"},{"id":"EZ2","type":"com.twilio.sent"}]';
  const bare = `${gateway.url}/webhooks/streams`;
  const url = `${bare}?bodySHA256=${twilio.getExpectedBodyHash(body)}`;
  const send = (to: string, sent: string) =>
    post(to, sent, { 'x-twilio-signature': twilio.getExpectedTwilioSignature(env.TWILIO, to, {}) });
  expect((await send(url, `${body} `)).status).toBe(401);
  expect((await send(bare, body)).status).toBe(401);
  expect((await send(url, body)).outcome).toBe('split');
  expect(await landed('streams/com.twilio.sent')).toEqual(JSON.parse(body));
});

test("SendGrid's arrays are verified with its public key, and split", async () => {
  const [open, click, late] = ['open', 'click', 'open'].map((event, at) => ({
    sg_event_id: `e${at}`,
    event,
  }));
  expect(JSON.parse((await sendgrid([open, click])).text)).toMatchObject({ created: 2 });
  const retry = await sendgrid([open, late, { event: 'open' }], { ageHours: 24 });
  expect(JSON.parse(retry.text)).toMatchObject({ created: 1, duplicates: 1, rejectedCount: 1 });
  expect(await landed('sendgrid/open')).toHaveLength(2);
  expect(await landed('sendgrid/click')).toEqual([click]);
  expect((await sendgrid([open], { added: ' ' })).outcome).toBe('invalid_signature');
  expect((await sendgrid([open], { ageHours: 49 })).outcome).toBe('stale_signature');
  expect((await sendgrid([open], { source: 'unkeyed' })).outcome).toBe('not_configured');
  const headers = {
    [EventWebhookHeader.SIGNATURE()]: 'AAAA',
    [EventWebhookHeader.TIMESTAMP()]: Date.now(),
  };
  expect((await post(`${gateway.url}/webhooks/sendgrid`, '[]', headers)).status).toBe(401);
});

test('a form has the digest of the same data in JSON', async () => {
  const form = 'type=subscribe&fired_at=2026-03-14+10%3A00%3A00&data%5Bemail%5D=ann%40example.com';
  const data = {
    type: 'subscribe',
    fired_at: '2026-03-14 10:00:00',
    data: { email: 'ann@example.com' },
  };
  const [first, second] = [await signed('list', form), await signed('bell', JSON.stringify(data))];
  expect(await landed('list/subscribe')).toEqual([data]);
  expect(JSON.parse(first.text).digest).toBe(JSON.parse(second.text).digest);
});

test("a form's character set holds, and no byte is replaced", async () => {
  await signed('list', 'type=latin&name=Ren%E9', gateway, {
    'content-type': `${FORM}; charset=windows-1252`,
  });
  expect(await landed('list/latin')).toEqual([{ type: 'latin', name: 'René' }]);
  const { quarantine } = JSON.parse((await signed('list', 'type=bad&name=%C3%A9%FF')).text);
  expect(Buffer.from((await lake.read(quarantine)).bytes).includes(0xff)).toBe(true);
});

test('an array in a field is split, and its items are known by their digests', async () => {
  const form = (...numbers: number[]) =>
    formOf({ events: JSON.stringify(numbers.map((n) => ({ type: 'send', n, key: TOKEN }))) });
  await signed('mail', form(1, 2));
  expect(JSON.parse((await signed('mail', form(2, 3))).text)).toMatchObject({
    created: 1,
    duplicates: 1,
  });
  expect(await landed('mail/send')).toMatchObject(Array(3).fill({ key: null }));
});

test('with no id, equal webhooks are one by digest, and two by none', async () => {
  for (const source of ['list', 'bell', 'list', 'bell']) await signed(source, 'type=ring');
  expect([(await landed('list/ring')).length, (await landed('bell/ring')).length]).toEqual([1, 2]);

  await signed('mended', 'type=ring', strict);
  await expect.poll(() => replay('mended/*')).toMatchObject([{ status: 'created' }]);
  expect((await signed('mended', 'type=ring')).outcome).toBe('already_exists');
});

test('a form that an earlier release quarantined is replayed', async () => {
  const [path, form] = ['quarantine/list/old/1.0', 'type=old&a=b+c'];
  const entry = {
    id: '1',
    key: 'webhook:list',
    received: new Date().toISOString(),
    contentType: FORM,
  };
  const metadata = metadataOf({ ...entry, code: 'unknown_format' }, { message: '', causes: [] });
  await lake.create(path, Buffer.from(form), { contentType: FORM, metadata });
  await replay('list/old');
  expect(await landed('list/old')).toEqual([{ type: 'old', a: 'b c' }]);
  expect(await textIn(lake, path)).toBe(form);
});

test('a challenge in a query needs its token, and is plain text', async () => {
  const ask = async (path: string) => {
    const response = await fetch(`${gateway.url}/webhooks/${path}`);
    return response.ok ? response.text() : (await response.json()).code;
  };
  expect(await ask('meta?hub.challenge=1158201444&hub.verify_token=verify-me')).toBe('1158201444');
  expect(await ask('meta?hub.challenge=1&hub.verify_token=wrong')).toBe('invalid_signature');
  expect(await ask('meta?hub.challenge=<b>&hub.verify_token=verify-me')).toBe('invalid_request');
  expect(await ask('slack?challenge=1')).toBe('not_found');
});

test('each sender is spooled in an outage, with no token, and lands once', async () => {
  const bucket = await strict.runtime.getR2Bucket('SPOOL');
  const entries = async () => (await bucket.list()).objects;
  proxy.fault = () => ({ status: 403, code: 'AuthenticationFailed' });
  const answers = [
    await slack(slackEvent('Ev4', 'outage'), { on: strict }),
    await callback({ EventType: 'outage' }, { on: strict }),
    await sendgrid([{ sg_event_id: 'o', event: 'outage' }], { on: strict }),
    await signed('bell', 'type=outage', strict),
  ];
  expect(answers.map(({ outcome }) => outcome)).toEqual(Array(4).fill('spooled'));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 202, 202]);
  for (const { key } of await entries())
    expect(await (await bucket.get(key)).text()).not.toContain(TOKEN);
  proxy.fault = () => undefined;
  await strict.tick();
  await expect.poll(entries, { timeout: 30_000 }).toEqual([]);
  for (const source of ['slack', 'twilio', 'sendgrid', 'bell']) {
    expect(await landed(`${source}/outage`)).toHaveLength(1);
  }
});
