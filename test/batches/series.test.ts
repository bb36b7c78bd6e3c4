// Sequences in which a file's place among the earlier ones is easy to get wrong.

import { describe, expect, test, vi } from 'vitest';
import { HOUR_MS } from '../../src/base/units.ts';
import { readJson, writeJson } from '../../src/lake/json-blob.ts';
import { nameOf } from '../../src/lake/paths.ts';
import { decide } from '../../src/sources/batches/corrections/decide.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import {
  csvRows,
  deliver,
  finish,
  liveRecords,
  logOf,
  run,
  runtimeOn,
  STREAM,
  step,
} from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const DATED = 'sales-2027-01-03.csv';
const ADMIN = { sender: 'admin' };
const file = (value: string) => `id,v\n${value},${value}\n`;

function fresh(settings = {}, lake = memoryLake()) {
  const runtime = runtimeOn(lake, settings);
  runtime.clock.ahead = Date.parse('2027-01-08T10:00:00Z') - Date.now();
  const now = ({ id }) => logOf(lake, id);
  const choose = async (held, action) => {
    const corrects = action === 'replace' ? held.held.resembles : undefined;
    return finish(runtime, (await decide(runtime, held, { action, by: 'admin', corrects })).id);
  };
  const standing = async () =>
    [...new Set((await liveRecords(runtime)).map(({ v }) => v))].sort().join('');
  const send = (name: string, content: string, origin = {}) => run(runtime, name, content, origin);
  return { runtime, lake, now, choose, standing, send };
}

test.each([
  ['c 11.30.2026.csv', 'c 12.01.2026.csv', 'b'],
  ['c_05-03-2026.csv', 'c_13-03-2026.csv', 'b'],
  ['c_05.03.2026.csv', 'c_04.04.2026.csv', 'b'],
  ['c_13-03-2026.csv', 'c_05-03-2026.csv', 'a'],
  ['c-2026-10-24T06:00:00+02:00.csv', 'c-2026-10-25T06:00:00+01:00.csv', 'b'],
  ['c-2027-01-04T09.csv', 'c-2027-01-04T10.csv', 'b'],
  ['c_2027010306.csv', 'c_2027010406.csv', 'b'],
  ['c_20270104_000001.csv', 'c_20270104_000002.csv', 'a'],
])('the snapshots %s (a) and %s (b) leave %s', async (first, second, expected) => {
  const { send, standing } = fresh({ supersede: true });
  await send(first, file('a'));
  await send(second, file('b'));
  expect(await standing()).toBe(expected);
});

test.each([
  ['sales.csv', 'sales_corrected_2027-01-04.csv', file('b'), {}],
  [DATED, 'sales-2027-01-03_corrected_2027-01-04.csv', file('b'), {}],
  [DATED, 'correction-2027-01-04.csv', csvRows(1, 21), {}],
  [DATED, 'correction.csv', csvRows(1, 21), { key: 'id' }],
])('after %s, %s is held', async (first, second, content, settings) => {
  const { send } = fresh(settings);
  const { id } = await send(first, csvRows(1, 20));
  expect((await send(second, content)).held?.resembles).toBe(id);
});

test.each([
  ['one row mended', csvRows(1, 500).replace('\n7,x', '\n7,y'), false],
  ['every row mended', csvRows(1, 500, 'y'), false],
  ['the late rows too', csvRows(1, 503), true],
])(
  'a correction with %s resembles the file, and not its late rows',
  async (_, content, hasLate) => {
    const { send, choose } = fresh();
    const first = await send(DATED, csvRows(1, 500));
    const late = await choose(await send(DATED, csvRows(501, 3)), 'add');
    const { held } = await send('sales-2027-01-03_corrected.csv', content);
    expect([held?.resembles, held?.message.includes(late.id)]).toEqual([first.id, hasLate]);
  }
);

test('a feed with such a word in every name flows once one file is added', async () => {
  const { send, choose } = fresh();
  await send('assets.csv', file('a'));
  await choose(await send('fixed_assets-2026-12-31.csv', file('b')), 'add');
  for (const day of [1, 2, 3]) {
    const batch = await send(`fixed_assets-2027-01-0${day}.csv`, csvRows(1, 20 + day));
    expect(batch.state).toBe('done');
  }
});

test("a held correction of yesterday's snapshot does not replace today's", async () => {
  const { send, choose, standing } = fresh({ supersede: true });
  await send('c-2027-01-03.csv', file('a'));
  await send('c-2027-01-04.csv', file('b'));
  await choose(await send('c-2027-01-03_corrected.csv', file('c')), 'replace');
  expect(await standing()).toBe('b');
});

test('a snapshot that was made to replace an earlier one keeps its own date', async () => {
  const { send, choose, standing } = fresh({ supersede: true });
  await send('c_270103.csv', csvRows(1, 9, 'a'));
  await choose(await send('c_270105.csv', csvRows(1, 9, 'b')), 'replace');
  await send('c_270103.csv', csvRows(1, 9, 'c'));
  expect(await standing()).toBe('b');
});

test.each([
  ['store_20240117.csv', 'store_20240118.csv', 24, 'held'],
  ['s_20270108_1001.csv', 's_20270108_1002.csv', 0.1, 'held'],
  ['s_20270108_1001.csv', 's_20270108_1400.csv', 0.1, 'held'],
  ['c_20270108_1000.csv', 'c_20270108_1100.csv', 1, 'done'],
  ['c_270108.csv', 'c_270109.csv', 24, 'done'],
])('with the rows of %s, %s after %d hours is %s', async (first, second, hours, state) => {
  const { runtime, send } = fresh({ supersede: true });
  await send(first, csvRows(1, 20));
  runtime.clock.ahead += hours * HOUR_MS;
  expect((await send(second, csvRows(2, 20))).state).toBe(state);
  expect(await liveRecords(runtime)).toHaveLength(20);
});

test("a store does not take over the series of another's withdrawn file", async () => {
  const { runtime, send, standing } = fresh({ supersede: true });
  const first = await send('store_20240117.csv', file('a'));
  await finish(runtime, (await withdraw(runtime, first, ADMIN)).id);
  await send('store_20240118.csv', file('b'));
  await send('store_20240117.csv', file('c'));
  expect(await standing()).toBe('bc');
});

test('the last correction counts, whichever batch of a file that was sent twice it names', async () => {
  const { send, standing } = fresh();
  const [first, retry] = [await send('a.csv', file('a')), await send('a.csv', file('a'))];
  await send('a.csv', file('b'), { corrects: retry.id });
  await send('a.csv', file('c'), { corrects: first.id });
  expect(await standing()).toBe('c');
});

test('a restored file that is sent again is replaced by one correction', async () => {
  const { runtime, now, send, standing } = fresh();
  const first = await send('a.csv', file('a'));
  await finish(runtime, (await withdraw(runtime, first, ADMIN)).id);
  await finish(runtime, (await restore(runtime, await now(first), 'admin', undefined)).id);
  await send('a.csv', file('b'), { corrects: (await send('a.csv', file('a'))).id });
  expect(await standing()).toBe('b');
});

test('a failed file that was both replayed and sent again is replaced by one correction', async () => {
  const own = { keyId: 'key_1' };
  const strict = fresh({ mapping: { fields: { v: { type: 'integer' } } } });
  const failed = await strict.send('a.csv', file('a'), own);
  const { runtime, send, standing } = fresh({}, strict.lake);
  await finish(runtime, (await replayBatch(runtime, failed, 'admin')).id);
  const again = await send('a.csv', file('a'), own);
  await send('a.csv', file('b'), { ...own, corrects: again.id });
  expect(await standing()).toBe('b');
});

test('a file that a replacement key sent again is replaced by one decision', async () => {
  const { send, choose, standing } = fresh();
  await send(DATED, file('a'), { keyId: 'key_1' });
  await send(DATED, file('a'), { keyId: 'key_2' });
  await choose(await send(DATED, file('b'), { keyId: 'key_2' }), 'replace');
  expect(await standing()).toBe('b');
});

test('a withdrawal names the batch that keeps the rows for another delivery of them', async () => {
  const { runtime, now, send, standing } = fresh();
  const first = await send('a.csv', file('a'));
  await send('b.csv', file('a'));
  const { revives } = await finish(runtime, (await withdraw(runtime, first, ADMIN)).id);
  expect(await standing()).toBe('a');
  await withdraw(runtime, await now({ id: revives }), ADMIN);
  expect(await standing()).toBe('');
});

test('a snapshot that repeated the last can be restored, and again after that repeated one', async () => {
  const { runtime, now, send, standing } = fresh({ supersede: true });
  const bringBack = async (batch) =>
    finish(runtime, (await restore(runtime, await now(batch), 'admin', 'replace')).id);
  const first = await send('c-2027-01-01.csv', file('a'));
  const repeat = await send('c-2027-01-02.csv', file('a'));
  await send('c-2027-01-03.csv', file('b'));
  await bringBack(repeat);
  expect(await standing()).toBe('a');
  await bringBack(first);
  await send('c-2027-01-04.csv', file('c'));
  await bringBack(first);
  expect(await standing()).toBe('a');
});

test('a correction that has the lock does not wait for a batch that needs it', async () => {
  const { runtime, lake, send } = fresh();
  await send(DATED, file('a'));
  const held = await send(DATED, file('b'));
  const fix = await deliver(runtime, 'fix.csv', file('c'), { corrects: held.id });
  while ((await logOf(lake, fix)).work?.phase !== 'settle') await step(runtime, fix);
  lake.fails = (path) => path.includes('/contents/');
  await expect(step(runtime, fix)).rejects.toMatchObject({ code: 'lake_unavailable' });
  lake.fails = () => false;
  await decide(runtime, held, { action: 'add', by: 'admin' });
  expect((await step(runtime, fix)).waitMs).toBeUndefined();
});

describe('after files of log format 1, with supersede: true', () => {
  /** Leaves the log and the ledger as that format had them. */
  async function upgraded(files: Record<string, string>) {
    const old = fresh({ supersede: false });
    const { lake } = old;
    const ledger = `system/batches/ledger/${STREAM}/`;
    for (const [name, content] of Object.entries(files)) {
      const { id, received, sample } = await old.send(name, content);
      const path = `system/batches/log/${id}.json`;
      const { value, etag } = await readJson(lake, path, 2);
      const { records } = sample;
      await writeJson(lake, path, { ...value, format: 1, sample: { records, columns: [] } }, etag);
      const series = { format: 1, series: [{ id, since: received }] };
      await writeJson(lake, `${ledger}names/${nameOf(`\n${name}`)}.json`, series, undefined);
    }
    for (const path of lake.blobs.keys()) if (path.includes('/files/')) lake.blobs.delete(path);
    const next = fresh({ supersede: true }, lake);
    next.runtime.clock.ahead += 60_000;
    return next;
  }
  const DAYS = { 's-2027-01-01.csv': file('a'), 's-2027-01-02.csv': file('b') };

  test('snapshots flow after one decision to replace', async () => {
    const { send, choose, standing } = await upgraded(DAYS);
    await choose(await send('s-2027-01-03.csv', file('c')), 'replace');
    await send('s-2027-01-04.csv', file('d'));
    expect(await standing()).toBe('ad');
  });

  test('a day that was added is not replaced by the next', async () => {
    const { send, choose, standing } = await upgraded(DAYS);
    await choose(await send('s-2027-01-03.csv', file('c')), 'add');
    expect((await send('s-2027-01-04.csv', file('d'))).held?.reason).toBe('other_date');
    expect(await standing()).toBe('abc');
  });

  test('a day that was corrected is not replaced by the next', async () => {
    const { send, standing } = await upgraded(DAYS);
    await send('s-2027-01-02.csv', file('c'));
    await send('s-2027-01-03.csv', file('d'));
    expect(await standing()).toBe('ac');
  });

  test('a name is still known once a like one has been filed', async () => {
    const others = [...'cdefghijklmnopqrstu'].map((name) => [`${name}.csv`, csvRows(1, 1, name)]);
    const tables = { 'orders.csv': file('A'), 'new_orders.csv': file('B') };
    const { send, standing } = await upgraded({ ...tables, ...Object.fromEntries(others) });
    await send('orders.csv', file('C'));
    await send('new_orders.csv', file('D'));
    expect(await standing()).toMatch(/^CDc/);
  });
});
