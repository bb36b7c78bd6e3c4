import { afterEach, expect, test, vi } from 'vitest';
import { MAX_ROW_BYTES } from '../../src/consumers/records/lines.ts';
import { readGates } from '../../src/consumers/retention/gates.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { query, rowsInZone } from './duckdb.ts';
import { compact, land, rowsInRaw } from './support.ts';

afterEach(() => vi.useRealTimers());

test('a blob that is restored or copied much later gets no second row', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const lake = memoryLake();
  const runtime = runtimeOn(lake);
  for (const id of ['a', 'b']) {
    await land(runtime, id, '{}');
    await compact(runtime);
    vi.setSystemTime(Date.now() + 3_600_000);
  }
  for (const blob of lake.blobs.values()) blob.modified = new Date();
  await compact(runtime);
  expect(await rowsInZone(lake)).toEqual(await rowsInRaw(lake));
});

test('a blob that is damaged between a crash and its repeat is reported', async () => {
  const lake = memoryLake();
  const crashing = memoryLake(lake.blobs, async (path) => {
    if (/^tables\/.*parquet$/.test(path)) throw new Error('crash');
  });
  const runtime = runtimeOn(lake);
  const path = `raw/${STREAM}/a.json`;
  await land(runtime, 'a', '[1]');
  await expect(compact(runtimeOn(crashing))).rejects.toThrow('crash');
  lake.blobs.get(path).bytes[1]++;
  await compact(runtime);
  expect([...(await readGates(runtime, STREAM)).unreadable]).toEqual([path]);
});

test('a record that is too long for a row is reported, and its neighbours get theirs', async () => {
  const lake = memoryLake();
  const runtime = runtimeOn(lake);
  const path = `raw/${STREAM}/a.ndjson`;
  const lines = [MAX_ROW_BYTES, MAX_ROW_BYTES + 1, 3].map((n) => `"${'x'.repeat(n - 2)}"\n`);
  const bytes = Buffer.from(lines.join(''));
  const metadata = { id: 'a', digest: digestOf(bytes), received: new Date().toISOString() };
  await lake.create(path, bytes, { contentType: '', metadata });
  await compact(runtime);
  expect(await query(lake, 'SELECT _ordinal AS n FROM t ORDER BY n')).toEqual([
    { n: '0' },
    { n: '2' },
  ]);
  expect([...(await readGates(runtime, STREAM)).unreadable]).toEqual([path]);
});
