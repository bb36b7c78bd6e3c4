import { afterAll, expect, test } from 'vitest';
import { hashWith } from '../../src/pipeline/redaction/rewrite.ts';
import { holdersOf } from '../retention/support.ts';
import { ended } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn } from '../support/lake.ts';
import { tableSink } from '../support/sinks.ts';

const PII = 'a long and random secret';
const PATIENCE = { timeout: 60_000, interval: 300 };
const person = (id: number) => ({ id, email: `p${id}@Zq7.example`, pin: 'Zq7pin', phone: '555' });
const json = (id: number) => JSON.stringify(person(id));
const csv = (id: number) => `id,email,pin,phone\n${Object.values(person(id))}\n`;

const PAYLOADS = [
  ['json', 'application/json', json(1)],
  ['lines', 'application/x-ndjson', `${json(2)}\n${json(3)},\n`],
  ['yaml', 'application/yaml', `# Zq7\n${json(4)}\n`],
  ['table', 'text/csv', csv(5)],
];

const table = await tableSink();
let gateway: Gateway;
afterAll(() => Promise.all([gateway.stop(), table.stop()]));

const cli = (...args: string[]) =>
  lakegate([...args, '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

const deploy = (sensitive?: object, sasUrl?: string) =>
  startGateway({
    config: {
      sinks: { table: table.settings },
      streams: { 'shop/people': { key: 'id', deliver: ['table'], sensitive } },
    },
    env: { PII, ...table.env },
    sasUrl,
  });

async function sendAll() {
  const statuses = [];
  for (const [id, type, body] of PAYLOADS) {
    statuses.push((await gateway.ingest('shop/people', id, body, { 'content-type': type })).status);
  }
  const headers = { 'content-type': 'application/x-ndjson', 'x-request-id': 'events' };
  const events = await gateway.fetch('/events/shop/people', {
    method: 'POST',
    body: json(6),
    headers,
  });
  const file = await gateway.fetch('/files/shop/people/a.csv', { method: 'PUT', body: csv(7) });
  const batch = await ended(gateway.lake, (await file.json()).batch);
  return { statuses, events: await events.json(), batch };
}

test('redact applies new fields to all that is stored, and retries stay duplicates', async () => {
  gateway = await deploy();
  const first = await sendAll();
  await gateway.ingest('shop/people', 'broken', `${json(8)},`);
  await cli('compact', 'shop/people');
  await expect.poll(async () => (await table.held()).length, PATIENCE).toBe(6);
  expect((await cli('redact', 'shop/people')).stderr).toContain('has no sensitive fields');
  await gateway.stop();

  gateway = await deploy({ secret: 'PII', hash: ['/email'], drop: ['/pin'] }, gateway.sasUrl);
  await gateway.ingest('shop/people', 'later', json(9));
  const before = await holdersOf(gateway.lake, 'Zq7');
  expect((await cli('redact', 'shop/people', '--dry-run')).stdout).toContain('raw/: 6\n');
  expect(await holdersOf(gateway.lake, 'Zq7')).toEqual(expect.arrayContaining(before));

  const redacted = await cli('redact', 'shop/people');
  expect(redacted.stdout, redacted.stderr).toContain('raw/: 6\n');
  expect(await holdersOf(gateway.lake, 'Zq7')).toEqual([]);
  expect(JSON.stringify(await table.held())).not.toContain('Zq7');
  expect(await table.held()).toHaveLength(7);
  await cli('compact', 'shop/people');
  const rows = await cli('query', 'SELECT email, phone FROM shop_people ORDER BY email', '--json');
  expect(JSON.parse(rows.stdout)).toEqual(
    [1, 2, 4, 5, 6, 7, 9]
      .map((id) => hashWith(PII, person(id).email))
      .sort()
      .map((email) => ({ email, phone: '555' }))
  );
  const checked = await cli('reconcile', 'shop/people');
  expect(checked.code, checked.stdout).toBe(0);
  const [original] = await pathsIn(gateway.lake, 'landing/shop/people/originals/table');
  expect(await (await gateway.fetch(`/unsealed/${original}`)).text()).toBe(csv(5));

  expect(await sendAll()).toMatchObject({
    statuses: [200, 200, 200, 200],
    events: { duplicates: 1 },
    batch: { duplicateOf: first.batch.id },
  });
  expect(await holdersOf(gateway.lake, 'Zq7')).toEqual([]);
  expect((await cli('redact', 'shop/people')).stdout).toMatch(/raw\/: 0\n.*sealed: 0\n/);
}, 180_000);
