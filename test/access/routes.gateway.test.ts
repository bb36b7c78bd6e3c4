import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { RIGHTS } from '../../src/operations/access/caller.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { CONTENT, seededOperations } from './operations.ts';
import { CONFIG, ENV, OUTSIDER_STATUS, PUBLIC, SIGNED } from './route-cases.ts';

const ANY_MARKER = /-MARKER/;

let gateway: Gateway;
let operations: Awaited<ReturnType<typeof seededOperations>>;

beforeAll(async () => {
  gateway = await startGateway({ config: CONFIG, env: ENV });
  operations = await seededOperations(gateway);
  // The table must have the markers. Neither it nor the metrics may change the lake during a walk.
  const path = '/compactions/vault/secrets';
  await gateway.json('POST', path);
  const isIdle = async () => (await gateway.json('GET', path)).body.state === 'idle';
  const isCounted = async () => /metrics\/days.*metrics\/hours/.test((await lakeState()).join());
  for (const isDone of [isIdle, isCounted])
    await vi.waitUntil(isDone, { timeout: 30_000, interval: 100 });
});
afterAll(() => gateway.stop());

async function call(operation, headers: object, form: 'aimed' | 'bare' = 'aimed') {
  const { url, body } = operation[form];
  const response = await fetch(gateway.url + url, {
    method: operation.method,
    headers: { 'content-type': 'application/json', ...headers },
    body,
  });
  return { status: response.status, text: `${[...response.headers]}${await response.text()}` };
}

const guarded = () => operations.filter(({ right }) => right !== 'public');

const lakeState = async () =>
  (await gateway.lake.list('')).items.map(({ path, etag }) => `${path} ${etag}`);

/** No answer may show a marker, and the lake must stay as it was. */
async function walk(routes, headers: object, statusOf: (name: string) => number) {
  const before = await lakeState();
  expect(routes.length).toBeGreaterThan(0);
  for (const operation of routes) {
    const aimed = await call(operation, headers);
    const bare = await call(operation, headers, 'bare');
    expect.soft(aimed.status, operation.name).toBe(statusOf(operation.name));
    expect.soft(aimed.text + bare.text, operation.name).not.toMatch(ANY_MARKER);
  }
  expect(await lakeState()).toEqual(before);
}

test('the requests reach the markers when the key allows it', async () => {
  const showing: string[] = [];
  for (const operation of guarded().filter(({ method }) => method === 'GET')) {
    const { text } = await call(operation, bearer(ADMIN_KEY));
    if (ANY_MARKER.test(text)) showing.push(operation.name);
  }
  const some = [
    '/objects',
    '/objects/{path}',
    '/quarantine',
    '/keys',
    '/batches/{id}',
    '/registry/schemas',
    '/tables/{source}/{type}/rows',
  ];
  expect(showing).toEqual(expect.arrayContaining(some.map((path) => `GET ${path}`)));
});

test('only the listed routes are public, and they show nothing', async () => {
  const open = operations.filter(({ right }) => right === 'public');
  expect([...PUBLIC, ...SIGNED]).toEqual(expect.arrayContaining(open.map(({ name }) => name)));
  await walk(open, {}, (name) => (SIGNED.includes(name) ? 401 : 200));
});

test('an admin key is no stand-in for a signature or a secret', async () => {
  const signed = operations.filter(({ name }) => SIGNED.includes(name));
  await walk(signed, bearer(ADMIN_KEY), () => 401);
});

test('every other route refuses no key and a revoked key', async () => {
  const revoked = await createKey(gateway, ['*'], ['admin']);
  await gateway.json('DELETE', `/keys/${revoked.id}`);
  for (const headers of [{}, revoked.headers]) await walk(guarded(), headers, () => 401);
});

test("an admin of look-alike streams sees and changes nothing of another's", async () => {
  const streams = ['vaults/*', 'vaul/*', 'Vault/*', 'x*/*'];
  const { headers } = await createKey(gateway, streams, ['admin']);
  await walk(guarded(), headers, (name) => OUTSIDER_STATUS[name] ?? 403);
  const streamsFor = async (key) => (await gateway.json('GET', '/streams', undefined, key)).body;
  expect(await streamsFor(bearer(ADMIN_KEY))).toEqual({ items: [{ stream: 'vault/secrets' }] });
  expect(await streamsFor(headers)).toEqual({ items: [] });
  expect((await gateway.json('GET', '/tables', undefined, headers)).body.items).toEqual([]);
});

test('nor does an admin of other types of the same source', async () => {
  const streams = ['vault/secret', 'vault/secrets.*', '*/orders'];
  const { headers } = await createKey(gateway, streams, ['admin']);
  const statuses = { ...OUTSIDER_STATUS, 'GET /objects': 200 };
  await walk(guarded(), headers, (name) => statuses[name] ?? 403);
});

test.each(RIGHTS)('all lesser rights on every stream do not add up to %s', async (needed) => {
  const lesser = RIGHTS.filter((right) => right !== needed && right !== 'admin');
  const { headers } = await createKey(gateway, ['*'], lesser);
  await walk(
    guarded().filter(({ right }) => right === needed),
    headers,
    () => 403
  );
});

test("a publishable key gets nothing from any route but Segment's", async () => {
  const origin = 'https://www.example.com';
  const { headers } = await createKey(gateway, ['vault/*'], ['write'], { origins: [origin] });
  const others = guarded().filter(({ name }) => name !== 'POST /v1/{call}');
  await walk(others, { ...headers, origin }, () => 403);
});

test('a write-only key learns nothing of what its stream holds', async () => {
  const { headers } = await createKey(gateway, ['vault/secrets'], ['write']);
  for (const operation of guarded()) {
    expect.soft((await call(operation, headers)).text, operation.name).not.toContain(CONTENT);
  }
  const stored = await gateway.lake.head('raw/vault/secrets/kept.json');
  const conflict = await gateway.ingest('vault/secrets', 'kept', '{"a":1}', headers);
  expect(conflict.body.code).toBe('id_conflict');
  const answer = JSON.stringify([conflict.body, ...conflict.headers]);
  for (const fact of [CONTENT, stored.metadata.digest.slice(7, 23), stored.metadata.received]) {
    expect(answer).not.toContain(fact);
  }
  const kept = await gateway.fetch(`/objects/${conflict.body.quarantine}`, { headers });
  expect(kept.status).toBe(403);
});
