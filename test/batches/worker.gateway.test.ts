import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import Papa from 'papaparse';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createJson } from '../../src/lake/json-blob.ts';
import type { Batch } from '../../src/sources/batches/batch.ts';
import { changeBatch } from '../../src/sources/batches/log.ts';
import { deliver, ended, logOf, outputOf, runtimeOn, STREAM } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { runtimeBeside } from '../support/jobs.ts';

const contract = { properties: { qty: { type: 'integer', minimum: 0 } } };
const options = {
  config: { streams: { [STREAM]: { contract: { file: 'c.json' }, due: { schedule: '06:00' } } } },
  files: { 'c.json': JSON.stringify(contract) },
};
const file = 'sku;qty\né;1\nb;2\nc;3\n=1+1;-1\n"x\n@y";z;=2\n';

let gateway: Gateway;
let batch: Batch;
const cli = (...args: string[]) =>
  lakegate(['batch', ...args], { env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY } });

async function send(name: string, content: string | Uint8Array) {
  return ended(gateway.lake, await deliver(runtimeBeside(gateway), name, content));
}

beforeAll(async () => {
  gateway = await startGateway(options);
  batch = await send('orders.csv.gz', gzipSync(file));
});
afterAll(() => gateway.stop());

test('shows a batch, and none of its bookkeeping', async () => {
  const { body } = await gateway.json('GET', `/batches/${batch.id}`);
  expect(body).toMatchObject({ state: 'done', rows: { read: 5, accepted: 3, rejected: 2 } });
  expect(body).not.toHaveProperty('rejectedFiles');
  const part = await gateway.fetch(`/objects/${body.outputs[0]}`);
  expect(await part.text()).toBe('{"qty":1,"sku":"é"}\n{"qty":2,"sku":"b"}\n{"qty":3,"sku":"c"}\n');
  for (const id of ['nothing', 'a.b', '..%2Fopen']) {
    expect((await gateway.json('GET', `/batches/${id}`)).status).toBe(404);
  }
});

test('a key that only writes sees the state of its own batches, and no more', async () => {
  const statuses = async (name: string, streams: string[], rights: string[]) => {
    const { id, key } = (await gateway.json('POST', '/keys', { name, streams, rights })).body;
    // The first key to come is made the sender.
    await changeBatch(runtimeOn(gateway.lake), batch.id, (it) => ({ keyId: id, ...it }));
    const paths = [
      `/batches/${batch.id}`,
      `/batches/${batch.id}/rejected`,
      `/batches?stream=${STREAM}`,
    ];
    const headers = { authorization: `Bearer ${key}` };
    const answers = paths.map((path) => gateway.fetch(path, { headers }));
    answers.push(gateway.fetch(`/batches/${batch.id}/replay`, { method: 'POST', headers }));
    return (await Promise.all(answers)).map(({ status }) => status);
  };
  expect(await statuses('vendor', [STREAM], ['write'])).toEqual([200, 403, 403, 403]);
  expect(await statuses('vendor', [STREAM], ['write'])).toEqual([403, 403, 403, 403]);
  expect(await statuses('reader', ['vendor/*'], ['read'])).toEqual([200, 200, 200, 403]);
  expect(await statuses('stranger', ['shop/*'], ['admin'])).toEqual([403, 403, 403, 403]);
});

test('rejected rows open in a spreadsheet as text, whatever it splits cells at', async () => {
  const { stdout } = await cli('rejected', batch.id);
  const { data } = Papa.parse<Record<string, string>>(stdout, {
    header: true,
    skipEmptyLines: true,
  });
  expect(data).toMatchObject([
    { line: '5', code: 'contract_violation', row: "'=1+1;'-1" },
    { line: '6', code: 'csv_ragged_row', row: `"x\n'@y";z;'=2` },
  ]);
  const exact = (await cli('rejected', batch.id, '--json')).stdout.trim().split('\n');
  expect(exact.map((line) => JSON.parse(line).text)).toEqual(['=1+1;-1', '"x\n@y";z;=2']);
});

test('the command replays, shows and lists, with exit codes that tell', async () => {
  const replay = await cli('replay', batch.id, '--json');
  const child = JSON.parse(replay.stdout);
  expect([replay.code, child.replayOf, child.rows.read]).toEqual([1, batch.id, 2]);
  const failed = await send('empty.csv', '');
  expect(await cli('show', failed.id)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('(empty_body)'),
  });
  expect((await cli('show', 'nothing')).code).toBe(2);
  const listed = (await cli('list', STREAM)).stdout.match(/^\S+/gm);
  expect(listed).toEqual([failed.id, child.id, batch.id]);
  const first = (await gateway.json('GET', `/batches?stream=${STREAM}&limit=2`)).body;
  const rest = `/batches?stream=${STREAM}&cursor=${encodeURIComponent(first.cursor)}`;
  expect((await gateway.json('GET', rest)).body).toMatchObject({
    items: [{ id: batch.id }],
    cursor: null,
  });
});

test('a missed delivery shows in the log and the command', async () => {
  const watch = { format: 1, judged: Date.now() - 3 * 86_400_000 };
  const path = `system/batches/due/${STREAM}.json`;
  await gateway.lake.remove(path);
  await createJson(gateway.lake, path, watch);
  await gateway.tick(new Date('2026-05-05T06:00Z'));
  await expect
    .poll(async () => (await cli('missed', STREAM)).stdout)
    .toMatch(/^due \S+T06:00:00.000Z\n/);
  expect(gateway.logs.join()).toContain('"event":"delivery.missed"');
});

test('a Worker that is killed again and again ends with the same bytes', async () => {
  // Long names make many parts of a small file.
  const rows = Array.from({ length: 60_000 }, (_, n) => `${n};${n % 9999 === 0 ? 'x' : n}\n`);
  const large = gzipSync(`${'name'.repeat(120)};qty\n${rows.join('')}`);
  const whole = await send('large.csv.gz', large);
  const digestsOf = (on: Gateway, { outputs }: Batch) =>
    Promise.all(outputs.map(async (path) => (await on.lake.head(path))?.metadata.digest));
  expect(whole.outputs).toHaveLength(4);

  let victim = await startGateway(options);
  const { lake, sasUrl } = victim;
  const id = await deliver(runtimeOn(lake), 'large.csv.gz', large);
  const killedAt: (string | undefined)[] = [];
  for (let seen = await logOf(lake, id); !seen.isClosed; ) {
    const before = seen.step;
    const ticking = victim.tick().catch(() => undefined);
    while (seen.step === before && !seen.isClosed) seen = await logOf(lake, id);
    // Into the middle of the long step.
    if (seen.step === 1) await setTimeout(150);
    // Miniflare ends workerd with SIGKILL.
    await victim.stop();
    await ticking;
    seen = await logOf(lake, id);
    killedAt.push(seen.work?.phase);
    victim = await startGateway({ ...options, sasUrl });
  }
  await victim.stop();
  const resumed = await logOf(lake, id);
  expect(killedAt).toContain('read');
  expect(resumed).toMatchObject({ state: 'done', rows: whole.rows });
  expect(await digestsOf(victim, resumed)).toEqual(await digestsOf(gateway, whole));
  expect((await outputOf(lake, resumed)) === (await outputOf(gateway.lake, whole))).toBe(true);
});
