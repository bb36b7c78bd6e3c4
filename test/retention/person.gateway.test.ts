import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { hashWith } from '../../src/pipeline/redaction/rewrite.ts';
import { ended } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { type TestSink, tableSink } from '../support/sinks.ts';
import { copyOf } from '../tables/duckdb.ts';
import { holdersOf } from './support.ts';

const ADA = 'ada@example.com';
const PEPPER = 'a secret that is long enough for hashing';
const STREAMS = ['shop/customers', 'shop/clicks', 'shop/files', 'shop/leads'];
const WHERE = `--where /customer/email=${ADA}`;

let gateway: Gateway;
let table: TestSink;
const cli = (args: string) =>
  lakegate([...args.split(' '), '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

beforeAll(async () => {
  table = await tableSink();
  const streams = {
    'shop/customers': { deliver: ['table'], key: 'id', deletedWhen: { deleted: true } },
    'shop/clicks': { deliver: ['table'] },
    'shop/files': { deliver: ['table'] },
    'shop/leads': { sensitive: { secret: 'PEPPER', hash: ['/customer/email'] } },
  };
  gateway = await startGateway({
    config: { sinks: { table: table.settings }, streams },
    env: { ...table.env, PEPPER },
  });
}, 120_000);
afterAll(() => Promise.all([gateway.stop(), table.stop()]));

const people = (v: number) =>
  Array.from({ length: 20 }, (_, id) => ({
    customer: { email: id === 7 ? ADA : `c${id}@example.com` },
    id,
    v,
  }));
const lines = (records) => records.map((each) => `${JSON.stringify(each)}\n`).join('');

async function post(path: string, body, type: string, headers = {}) {
  const init = { method: 'POST', body, headers: { 'content-type': type, ...headers } };
  const answer = await gateway.fetch(path, init);
  return { status: answer.status, body: await answer.json() };
}

async function putFile(v: number, query = '') {
  const body = gzipSync(lines(people(v)));
  const sent = await gateway.fetch(`/files/shop/files/a.ndjson.gz${query}`, {
    method: 'PUT',
    body,
  });
  return ended(gateway.lake, (await sent.json()).batch);
}

async function sendAll() {
  const ndjson = 'application/x-ndjson';
  const as = (id: string) => ({ 'idempotency-key': id });
  const yaml = people(1).map(({ customer }) => `customer:\n  email: ${customer.email}\n`);
  const clicks = people(1).map((each) => ({ ...each, id: `click-${each.id}` }));
  return [
    await post('/ingest/shop/customers', `${lines(people(1))}{"${ADA}\n`, ndjson, as('all')),
    await post('/ingest/shop/customers', '{"id":"7","deleted":true}', 'application/json', as('b')),
    await post('/ingest/shop/leads', yaml.join('---\n'), 'application/yaml', as('leads')),
    await post('/events/shop/clicks', lines(clicks), ndjson, as('clicks')),
  ];
}

async function holders() {
  const found = await holdersOf(gateway.lake, ADA);
  found.push(...(await holdersOf(gateway.lake, hashWith(PEPPER, ADA))));
  for (const blob of await copyOf(gateway.lake, '')) {
    if (!blob.metadata.sealed) continue;
    if (Buffer.from(unsealed({ secret: () => PEPPER }, blob)).includes(ADA)) found.push(blob.path);
  }
  if (JSON.stringify(await table.held()).includes(ADA)) found.push('sink');
  return found;
}

async function settled() {
  for (const stream of STREAMS) await cli(`compact ${stream}`);
  const behind = async (stream: string) => {
    const [{ delivered, journal }] = (await gateway.json('GET', `/inventories/${stream}`)).body
      .items;
    return journal - (delivered.table ?? journal);
  };
  await expect
    .poll(() => Promise.all(STREAMS.map(behind)), { timeout: 60_000, interval: 200 })
    .toEqual([0, 0, 0, 0]);
}

test('a request for erasure leaves nothing of her, and all of the others', async () => {
  for (const { status } of await sendAll()) expect(status).toBeLessThan(300);
  const first = await putFile(1);
  const second = await putFile(2, `?corrects=${first.id}`);
  expect(second.supersedes).toEqual([first.id]);
  await settled();
  const before = await holders();
  const zones = new Set(before.map((path) => path.split('/')[0]));
  expect([...zones].sort()).toEqual(['landing', 'quarantine', 'raw', 'sink', 'tables']);
  const rows = async () => (await table.held()).map((row) => JSON.stringify(row));
  const others = (await rows()).filter((row) => /c\d+@/.test(row));
  expect(others).toHaveLength(57);

  const dry = await cli(`erase shop/* ${WHERE} --dry-run`);
  expect(dry.stdout).toContain('Would erase in shop/customers:');
  expect(await holders()).toEqual(before);
  const real = await cli(`erase shop/* ${WHERE}`);
  expect(real.code).toBe(0);
  expect(real.stdout + real.stderr).not.toContain(ADA);
  expect(await holders()).toEqual([]);
  expect(await rows()).toEqual(others);

  for (const { status } of await sendAll()) expect(status).toBe(200);
  expect(await putFile(1)).toMatchObject({ duplicateOf: first.id });
  await settled();
  expect(await holders()).toEqual([]);
  expect(await rows()).toEqual(others);
  for (const stream of STREAMS) {
    const report = JSON.parse((await cli(`reconcile ${stream} --json`)).stdout);
    expect(report).toMatchObject({
      findings: [],
      checked: { rows: stream === 'shop/files' ? 38 : 19 },
    });
  }
  expect((await cli(`batch show ${second.id}`)).stdout).toContain('erased: some of its records');
  expect((await cli(`erase shop/* ${WHERE}`)).code).toBe(1);
}, 240_000);

test.each([
  [{}],
  [{ id: 'a', where: { '/a': 'b' } }],
  [{ where: {} }],
  [{ where: { email: ADA } }],
  [{ where: { '/email': ' ' } }],
  [{ where: { '/id': 2 ** 60 } }],
])('%j is refused', async (body) => {
  const answer = await gateway.json('POST', '/erasures/shop/customers', body);
  expect(answer).toMatchObject({ status: 400, body: { code: 'invalid_request' } });
  expect(JSON.stringify(answer.body)).not.toContain(ADA);
});
