import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn, textIn } from '../support/lake.ts';
import { deliver, env, github, shopify, sources, standard, stripe } from './senders.ts';

const slack = {
  secrets: ['GITHUB'],
  signature: {
    header: 'X-Sig',
    algorithm: 'sha512',
    prefix: 'v0=',
    signed: 'v0:{timestamp}:{body}',
  },
  timestamp: { header: 'X-Time' },
  id: { pointer: '/event/id' },
  type: { pointer: '/event/kind' },
};
const config = {
  sources: {
    ...sources,
    acme: { webhook: slack },
    unset: { webhook: { preset: 'github', secrets: ['UNSET'] } },
    garbled: { webhook: { preset: 'standard', secrets: ['GITHUB'] } },
  },
  streams: { 'github/issues': { contract: { file: 'issue.json' } } },
};
const files = { 'issue.json': '{"required":["issue"]}' };

function acme(body: string, time = String(Date.now())) {
  const signature = createHmac('sha512', env.GITHUB).update(`v0:${time}:${body}`).digest('hex');
  return { source: 'acme', body, headers: { 'x-sig': `v0=${signature}`, 'x-time': time } };
}

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ config, files, env });
});
afterAll(() => gateway.stop());

const send = (...sent: [Parameters<typeof deliver>[1], object?]) => deliver(gateway, ...sent);

describe('a signed webhook', () => {
  const event = (id: string) => `{"type":"invoice.paid", "id":"${id}", "note":"é🚀"}`;

  test.each([
    ['github/push/g1', () => github('g1', 'push', event('x'))],
    ['github/push/g2', () => github('g2', 'push', event('x'), env.GITHUB_NEXT)],
    ['stripe/invoice.paid/evt_1', () => stripe(event('evt_1'))],
    ['shopify/orders.create/s1', () => shopify('s1', 'orders/create', event('x'))],
    ['shopify/Product/s2', () => shopify('s2', 'Product', event('x'), 'shopify')],
    ['standard/invoice.paid/msg_1', () => standard('msg_1', event('x'))],
    ['standard/invoice.paid/msg_2', () => standard('msg_2', event('x'), { prefix: 'svix' })],
  ])('lands once as %s', async (name, sign) => {
    const [first, again] = [await send(sign()), await send(sign())];
    expect([first.status, first.body.path]).toEqual([201, `raw/${name}.json`]);
    expect([again.status, again.body.status]).toEqual([200, 'already_exists']);
    expect(await textIn(gateway.lake, first.body.path)).toContain('\n  "note": "é🚀",\n');
  });

  test('may carry several signatures, of which one is ours', async () => {
    const [ours, other] = [env.STRIPE, 'whsec_old'].map((secret) =>
      stripe(event('e'), { secret, time: Date.now() })
    );
    const stale = other.headers['stripe-signature'].split(',')[1];
    const list = ours.headers['stripe-signature'].replace(',', `,${stale},v0=00,`);
    expect((await send(ours, { 'stripe-signature': list })).status).toBe(201);
    const message = standard('msg_3', event('x'));
    const spaced = `v1,${'A'.repeat(43)}= v1a,AAAA ${message.headers['webhook-signature']}`;
    expect((await send(message, { 'webhook-signature': spaced })).status).toBe(201);
  });

  test("lands the same from GitHub's form as from JSON, as its ping does", async () => {
    const json = '{"zen":"Half measures & 100% + é","hook_id":1}';
    const form = new URLSearchParams({ payload: json }).toString();
    const first = await send(github('p', 'ping', form), {
      'content-type': 'application/x-www-form-urlencoded',
    });
    expect([first.status, first.body.path]).toEqual([201, 'raw/github/ping/p.json']);
    expect((await send(github('p', 'ping', json))).body.status).toBe('already_exists');
  });

  test('in the general form keeps long numeric ids apart, and takes each kind of time', async () => {
    const times = [
      String(Date.now()),
      String(Math.floor(Date.now() / 1000)),
      new Date().toISOString(),
    ];
    for (const [index, time] of times.entries()) {
      const id = `900719925474099${index + 2}`;
      const { body } = await send(acme(`{"event":{"id":${id},"kind":"orders/create"}}`, time));
      expect(body.path).toBe(`raw/acme/orders--create/${id}.json`);
    }
  });

  test.each([100_000, 3_000_000])('of %d bytes lands whole', async (size) => {
    const value = { id: `big${size}`, text: 'x'.repeat(size), type: 'big' };
    const { body } = await send(stripe(JSON.stringify(value)));
    expect(await textIn(gateway.lake, body.path)).toBe(`${JSON.stringify(value, null, 2)}\n`);
  });
});

describe('a webhook that is not signed', () => {
  test('is 401 and stores nothing', async () => {
    // The log and the metrics of earlier tests may still be written.
    const stored = async () =>
      (await pathsIn(gateway.lake)).filter((path) => !/^system\/(journal|metrics)\//.test(path));
    const before = await stored();
    const body = '{"id":"n","type":"t"}';
    const good = await github('n', 'push', body);
    const answers = await Promise.all([
      send({ ...good, headers: {} }),
      send(good, { 'x-hub-signature-256': 'sha256=abc' }),
      send(github('n', 'push', body, 'another secret')),
      send({ ...good, body: `${body} ` }),
      send({ ...good, body: ' '.repeat(200_000) }),
      send({ ...(await shopify('n', 'a/b', body)), body: '{broken' }),
      send(standard('n', body), { 'webhook-id': 'other' }),
      send(acme(body), { 'x-time': String(Date.now() + 5000) }),
      send(stripe(body, { time: Date.now() - 330_000 })),
      send(standard('n', body, { time: Date.now() + 400_000 })),
    ]);
    expect(answers.map(({ status, body }) => `${status} ${body.code}`)).toEqual([
      ...Array(2).fill('401 missing_signature'),
      ...Array(6).fill('401 invalid_signature'),
      ...Array(2).fill('401 stale_signature'),
    ]);
    expect(await stored()).toEqual(before);
  });

  test('holds up no large payload while its upload stalls, and is cut off', async () => {
    const { headers } = await github('slow', 'push', '{}');
    const uploads = [1, 2, 3].map(() => {
      const upload = request(`${gateway.url}/webhooks/github`, {
        method: 'POST',
        headers: { ...headers, 'content-length': 25_000_000 },
      });
      upload.on('error', () => {}).write('{');
      return upload;
    });
    const answers = uploads.map((upload) => once(upload, 'response'));
    const large = await gateway.ingest('lab/large', 'a', `"${'x'.repeat(2_000_000)}"`);
    expect(large.status).toBe(201);
    expect((await Promise.all(answers)).map(([answer]) => answer.statusCode)).toEqual([
      400, 400, 400,
    ]);
    for (const upload of uploads) upload.destroy();
  }, 60_000);
});

test('an unknown source is 404, and one with no usable secret is 503', async () => {
  const signed = await github('u', 'push', '{}');
  const names = ['nobody', 'constructor', 'unset', 'garbled'];
  const answers = await Promise.all(names.map((source) => send({ ...signed, source })));
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 503, 503]);
  expect(answers[2].body.detail).toContain('UNSET');
});

describe('quarantine takes, with a 200,', () => {
  const deep = `${'['.repeat(250)}${'{"a":1},'.repeat(3000)}1${']'.repeat(250)}`;

  test.each([
    ['invalid_json', 'github/push', () => github('q1', 'push', '{"a":')],
    ['contract_violation', 'github/issues', () => github('q2', 'issues', '{}')],
    ['output_too_large', 'github/push', () => github('q3', 'push', deep)],
    ['empty_body', 'github/push', () => github('q4', 'push', ' ')],
    ['empty_body', 'acme/unidentified', () => acme('')],
    ['unidentified_webhook', 'github/push', () => github('', 'push', '{"n":5}')],
    ['unidentified_webhook', 'github/unidentified', () => github('q6', '', '{}')],
    ['unidentified_webhook', 'stripe/t', () => stripe('{"id":{},"type":"t"}')],
    ['unidentified_webhook', 'stripe/t', () => stripe('{"id":"a\\u0000","type":"t"}')],
    ['invalid_json', 'stripe/unidentified', () => stripe('{"id":"q7",')],
  ])('%s under %s', async (code, stream, sign) => {
    const signed = await sign();
    const { status, body } = await send(signed);
    expect([status, body.status, body.code]).toEqual([200, 'quarantined', code]);
    expect(body.quarantine).toContain(`quarantine/${stream}/`);
    expect(await textIn(gateway.lake, body.quarantine)).toBe(signed.body);
  });

  test('a redelivery that differs, and the first stays', async () => {
    const first = await send(stripe('{"id":"twice","type":"t","pending":2}'));
    const second = await send(stripe('{"id":"twice","type":"t","pending":1}'));
    expect([second.status, second.body.code]).toEqual([200, 'id_conflict']);
    expect(await textIn(gateway.lake, first.body.path)).toContain('"pending": 2');
    expect(await textIn(gateway.lake, second.body.quarantine)).toContain('"pending":1');
  });

  test('a webhook of unknown type, which lands by replay once the settings find it', async () => {
    const { body } = await send(standard('msg_9', '{"event":"signed_up"}'));
    const paths = [body.quarantine];
    const early = await gateway.json('POST', '/quarantine/replay', { paths });
    expect(early.body.items).toMatchObject([{ status: 'refused', code: 'unidentified_webhook' }]);

    const webhook = { ...sources.standard.webhook, type: { pointer: '/event' } };
    const mended = await startGateway({
      sasUrl: gateway.sasUrl,
      config: { sources: { standard: { webhook } } },
    });
    const late = await mended.json('POST', '/quarantine/replay', { paths }).finally(mended.stop);
    expect(late.body.items).toMatchObject([{ path: 'raw/standard/signed_up/msg_9.json' }]);
  });
});
