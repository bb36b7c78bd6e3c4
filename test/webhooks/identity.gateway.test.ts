import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { textIn } from '../support/lake.ts';
import { deliver, env, github, shopify, sources, stripe } from './senders.ts';

const sensitive = { secret: 'PII', hash: ['/**/email'], drop: ['/**/card'] };
const config = {
  sources: {
    ...sources,
    github: { webhook: { ...sources.github.webhook, headers: { tenant: 'X-Tenant' } } },
  },
  streams: { 'stripe/customer.*': { sensitive }, 'github/member': { sensitive } },
};

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ config, env: { ...env, PII: 'a long and random secret' } });
});
afterAll(() => gateway.stop());

test.each(['invoice.paid', 'customer.created'])(
  "Stripe's retry of %s is a duplicate",
  async (type) => {
    const send = async (pending_webhooks: number, more = {}) => {
      const data = { email: 'ada@example.com', card: '4111', pending_webhooks: 1, ...more };
      const event = JSON.stringify({ id: 'evt_1', type, data, pending_webhooks });
      return (await deliver(gateway, stripe(event))).body;
    };
    const { path, digest } = await send(2);
    expect(await send(11)).toMatchObject({ status: 'already_exists', path, digest });
    expect(await textIn(gateway.lake, path)).toContain('"pending_webhooks": 2');
    expect((await send(1, { pending_webhooks: 0 })).code).toBe('id_conflict');
    expect((await send(1, { email: 'bob@example.com' })).code).toBe('id_conflict');
  }
);

test('no other sender may change that member', async () => {
  await gateway.ingest('stripe/own', 'a', '{"pending_webhooks":2}');
  const { body } = await gateway.ingest('stripe/own', 'a', '{"pending_webhooks":1}');
  expect(body.code).toBe('id_conflict');
});

test("an app's shops can be told apart, and the body stays as it was", async () => {
  const headers = {
    api_version: '2026-10',
    triggered_at: '2026-03-14T10:00:00.123456789Z',
    event_id: 'e-1',
  };
  const from = (shop: string, prefix: string, body = '{"id":1}') =>
    deliver(gateway, shopify(shop, 'orders/create', body, prefix), {
      [`${prefix}-shop-domain`]: `${shop}.myshopify.com`,
      [`${prefix}-api-version`]: headers.api_version,
      [`${prefix}-triggered-at`]: headers.triggered_at,
      [`${prefix}-event-id`]: headers.event_id,
    });
  const { body } = await from('north', 'x-shopify');
  await from('south', 'shopify');
  await from('west', 'x-shopify', '{"id":');
  const [north, south, west] = ['north', 'south', 'west'].map((name) => ({
    shop: `${name}.myshopify.com`,
    ...headers,
  }));
  const listed = async (path: string) =>
    (await gateway.json('GET', path)).body.items.map((item) => item.headers);
  expect(await listed('/objects?prefix=raw/shopify/')).toEqual([north, south]);
  expect(await listed('/quarantine?stream=shopify/*')).toEqual([west]);
  const object = await gateway.fetch(`/objects/${body.path}`);
  expect(await object.text()).toBe('{\n  "id": 1\n}\n');
  expect(JSON.parse(object.headers.get('lakegate-headers') as string)).toEqual(north);
});

test("a source's own headers join its preset's, and a long value is cut", async () => {
  const extra = { 'x-tenant': 'a'.repeat(300), 'x-github-hook-id': '7', 'x-other': 'no' };
  await deliver(gateway, github('own', 'push', '{}'), extra);
  const { items } = (await gateway.json('GET', '/objects?prefix=raw/github/push/')).body;
  expect(items[0].headers).toEqual({ hook_id: '7', tenant: 'a'.repeat(100) });
});

test("a sender cannot name the schema of another source's stream", async () => {
  const statusWith = async (subject: string) => {
    const schema = JSON.stringify({ title: subject });
    const path = `/registry/subjects/${subject}-value/versions`;
    const { id } = (await gateway.json('POST', path, { schemaType: 'JSON', schema })).body;
    const signed = github(subject, 'wire', `\0\0\0\0${String.fromCharCode(id)}{}`);
    const wire = { 'content-type': 'application/vnd.confluent.wire' };
    return (await deliver(gateway, signed, wire)).body.status;
  };
  expect(await statusWith('github.wire')).toBe('created');
  expect(await statusWith('payroll.people')).toBe('quarantined');
});

test('a sensitive id is in no answer, blob or log line', async () => {
  const id = 'ada@hidden.example';
  const answers = [];
  for (const body of [
    `{"Email":"${id}"}`,
    `{"Email":"${id}"}`,
    `{"Email":"${id}","n":1}`,
    `{"Email":"${id}"`,
  ]) {
    answers.push((await deliver(gateway, github(id, 'member', body))).body);
    answers.push((await gateway.ingest('stripe/customer.own', id, body)).body);
  }
  expect(answers.slice(0, 4).map(({ status }) => status)).toEqual([
    'created',
    'created',
    'already_exists',
    'already_exists',
  ]);
  const { items } = await gateway.lake.list('');
  const texts = await Promise.all(items.map(({ path }) => textIn(gateway.lake, path)));
  await expect.poll(() => gateway.logs.join()).toContain(answers[0].path.slice(-69, -5));
  expect(JSON.stringify([answers, items, texts, gateway.logs])).not.toContain('hidden.example');
});
