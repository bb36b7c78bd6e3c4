import { afterAll, beforeAll, expect, test } from 'vitest';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { pathsIn, textIn } from '../support/lake.ts';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

const statusOf = async (key: string, on = gateway) =>
  (await on.json('GET', '/keys/self', undefined, bearer(key))).status;

test('a key writes to its streams and no others, under its name', async () => {
  const { id, headers } = await createKey(gateway, ['shop/*'], ['write'], { name: 'Kasse Köln' });
  const landed = await gateway.ingest('shop/orders', '1', '{}', headers);
  expect(landed.status).toBe(201);
  expect((await gateway.lake.head(landed.body.path))?.metadata.key).toBe('Kasse Köln');
  expect((await gateway.ingest('shopping/orders', '1', '{}', headers)).status).toBe(403);
  expect((await gateway.json('GET', '/keys/self', undefined, headers)).body).toEqual({
    id,
    name: 'Kasse Köln',
    streams: ['shop/*'],
    rights: ['write'],
    rateLimit: 600_000,
  });
});

test('a secret is shown once, and is in no blob, listing or log', async () => {
  const { id, key } = await createKey(gateway, ['*'], ['read']);
  await statusOf(key);
  const paths = await pathsIn(gateway.lake, 'system/keys/');
  const stored = await Promise.all(paths.map((path) => textIn(gateway.lake, path)));
  const shown = JSON.stringify([
    (await gateway.json('GET', '/keys')).body,
    (await gateway.json('GET', `/keys/${id}`)).body,
  ]);
  for (const text of [stored.join(), shown]) expect(text).toContain(id);
  expect([stored, shown, gateway.logs].join()).not.toContain(key.slice(-48));
  expect(shown).not.toMatch(/[0-9a-f]{64}/);
});

test('rotation and revocation hold at once where they were made', async () => {
  const { id, key: first } = await createKey(gateway, ['shop/*'], ['write']);
  const rotate = async (body?: object) =>
    (await gateway.json('POST', `/keys/${id}/rotate`, body)).body.key;
  const second = await rotate({ overlapSeconds: 3600 });
  expect([await statusOf(first), await statusOf(second)]).toEqual([200, 200]);
  const third = await rotate();
  expect(await Promise.all([first, second, third].map((key) => statusOf(key)))).toEqual([
    401, 401, 200,
  ]);
  expect((await gateway.json('DELETE', `/keys/${id}`)).status).toBe(200);
  expect(await statusOf(third)).toBe(401);
  expect((await gateway.json('DELETE', `/keys/${id}`)).status).toBe(404);
});

test('a second gateway takes a new key at once', async () => {
  const other = await startGateway({ sasUrl: gateway.sasUrl });
  for (let count = 0; count < 3; count++) {
    const { key } = await createKey(gateway, ['shop/*'], ['write']);
    expect(await statusOf(key, other)).toBe(200);
  }
  await other.stop();
});

test.each([
  { name: ' Admin' },
  { name: 'webhook:github' },
  { name: 'two\nlines' },
  { name: 'x'.repeat(65) },
  { streams: [] },
  { streams: ['shop'] },
  { rights: ['delete'] },
  { expiresAt: '2020-01-01' },
  { expires: '2999-01-01' },
  { rateLimit: 0 },
])('%j is refused by name', async (fault) => {
  const request = { name: 'till', streams: ['*'], rights: ['read'], ...fault };
  const { status, body } = await gateway.json('POST', '/keys', request);
  expect(status).toBe(400);
  expect(body.detail).toContain(Object.keys(fault)[0]);
});

test('CORS is off by default', async () => {
  const headers = { origin: 'https://app.example.com', 'access-control-request-method': 'GET' };
  for (const method of ['OPTIONS', 'GET']) {
    const answer = await gateway.fetch('/objects', { method, headers });
    expect([...answer.headers.keys()].join()).not.toContain('access-control');
  }
});

test('the command creates, lists, rotates and revokes', async () => {
  const keys = (line: string, key = ADMIN_KEY) =>
    lakegate(['keys', ...line.split(' ')], {
      env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: key },
    });
  const key = (await keys('create door --streams iot/*,shop/doors --expires 90d')).stdout.trim();
  const self = JSON.parse((await keys('self --json', key)).stdout);
  expect(self).toMatchObject({ name: 'door', streams: ['iot/*', 'shop/doors'], rights: ['write'] });
  expect((Date.parse(self.expiresAt) - Date.now()) / 86_400_000).toBeCloseTo(90, 1);
  expect((await keys('list')).stdout).toContain(`${self.id}  door  write on iot/*,shop/doors`);
  const next = (await keys(`rotate ${self.id} --overlap 1h`)).stdout.trim();
  expect([await statusOf(key), await statusOf(next)]).toEqual([200, 200]);
  const mistaken = await keys(`revoke ${next}`);
  expect([mistaken.code, mistaken.stderr.includes(next)]).toEqual([2, false]);
  expect((await keys(`revoke ${self.id}`)).code).toBe(0);
  expect([await statusOf(key), await statusOf(next)]).toEqual([401, 401]);

  const admin = JSON.parse((await keys('create team --streams t/* --rights admin --json')).stdout);
  const made = JSON.parse((await keys('create till --streams t/a --json', admin.key)).stdout);
  const { stdout } = await keys(`revoke ${admin.id}`);
  expect(stdout).toMatch(new RegExp(`still work:\n  ${made.id}  till.*\n.* --cascade`));
  expect((await keys(`issued ${admin.id}`)).stdout).toContain(made.id);
  const other = JSON.parse((await keys('create other --streams t/* --rights read --json')).stdout);
  expect((await gateway.json('DELETE', `/keys/${other.id}?_=1`)).body.cascade).toBe(false);
  expect(await statusOf(other.key)).toBe(401);
  expect(await statusOf(made.key)).toBe(200);
  expect((await keys(`revoke ${admin.id} --cascade`)).stdout).toContain(`Revoked ${made.id}`);
  expect(await statusOf(made.key)).toBe(401);
});
