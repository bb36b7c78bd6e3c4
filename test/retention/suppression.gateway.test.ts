import { afterAll, beforeAll, expect, test } from 'vitest';
import { ended } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { textIn } from '../support/lake.ts';
import { deliver, env, github, sources } from '../webhooks/senders.ts';
import { holdersOf } from './support.ts';

const ADA = 'ada@example.com';
const PATIENCE = { timeout: 60_000, interval: 300 };

let gateway: Gateway;
const cli = (args: string) =>
  lakegate([...args.split(' '), '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

beforeAll(async () => {
  gateway = await startGateway({
    config: { sources, streams: { 'github/people': { key: 'id' } } },
    env,
  });
}, 120_000);
afterAll(() => gateway.stop());

test('after erase --suppress she comes in by no way, until that is lifted', async () => {
  await gateway.ingest('github/people', 'a', `{"id":7,"email":"${ADA}"}`);
  await cli('compact github/people');
  const erased = await cli(`erase github/* --where /email=${ADA} --suppress --json`);
  expect(erased.code, erased.stderr).toBe(0);
  const { suppression } = JSON.parse(erased.stdout);

  const byKey = await gateway.ingest('github/people', 'b', '{"id":7}');
  expect(byKey).toMatchObject({ status: 200, body: { status: 'suppressed', suppressed: 1 } });
  for (const body of [`{"email":"${ADA}"}`, `{"email":"${ADA}"`]) {
    const hook = await deliver(gateway, github('h', 'push', body));
    expect(hook).toMatchObject({ status: 200, body: { status: 'suppressed' } });
  }
  const sent = await lakegate(['send', 'github/clicks', '-', '--events', '--url', gateway.url], {
    env: { LAKEGATE_KEY: ADMIN_KEY },
    input: `{"email":"${ADA}"}\n{"email":"bob@example.com"}\n`,
  });
  expect(sent.stdout).toContain('1 created, 0 duplicates, 0 rejected, 1 suppressed');

  const body = `id,email\n7,old@example.com\n8,bob@example.com\n9,${ADA}\n`;
  for (const _ of ['the file', 'its duplicate']) {
    const file = await gateway.fetch('/files/github/people/a.csv', { method: 'PUT', body });
    const batch = await ended(gateway.lake, (await file.json()).batch);
    expect(batch.rows).toEqual({ read: 3, accepted: 1, rejected: 0, suppressed: 2 });
    await expect.poll(() => textIn(gateway.lake, batch.file.path), PATIENCE).not.toContain(ADA);
    expect(await textIn(gateway.lake, batch.file.path)).toMatch(/email\n\n8,bob@example.com\n\n$/);
  }
  await expect.poll(() => holdersOf(gateway.lake, ADA), PATIENCE).toEqual([]);
  const counted = async () =>
    (await gateway.json('GET', '/metrics?stream=github/*')).body.series
      .flatMap(({ points }) => points)
      .reduce((sum, { suppressed = 0 }) => sum + suppressed, 0);
  await expect.poll(counted, PATIENCE).toBe(6);

  const { key } = await createKey(gateway, ['github/people'], ['admin']);
  const headers = { authorization: `Bearer ${key}` };
  const refused = await gateway.json('DELETE', `/suppressions/${suppression}`, undefined, headers);
  expect(refused.status).toBe(403);
  expect((await cli('suppressions list')).stdout).toMatch(
    new RegExp(`^${suppression}  github/\\*  /email  people: 1 .*\n$`)
  );
  expect((await cli(`suppressions lift ${suppression}`)).stdout).toContain(': 2');
  expect((await gateway.ingest('github/people', 'b', '{"id":7}')).status).toBe(201);
}, 180_000);
