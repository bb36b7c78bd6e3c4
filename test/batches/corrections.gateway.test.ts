import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FileHash } from '../../src/sources/batches/file-hash.ts';
import { LandedFile } from '../../src/sources/batches/landed-file.ts';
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
} from '../support/batches.ts';
import { startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { freshLake } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';

const HOUR = 3600_000;
const file = (value: string) => `id,v\n${value},${value}\n`;
const fresh = async (settings = {}) => runtimeOn((await freshLake()).lake, settings);

const standing = async (runtime) =>
  (await liveRecords(runtime))
    .map(({ v }) => v)
    .sort()
    .join('');

const compact = (daysAgo: number) =>
  new Date(Date.now() - daysAgo * 24 * HOUR).toISOString().slice(0, 10).replaceAll('-', '');

test.each([
  [undefined, 'o.csv o.csv o.csv', 'abc'],
  [undefined, 'c-2027-01-03.csv c-2027-01-04.csv', 'ab'],
  [false, 'c-2027-01-03.csv c-2027-01-03.csv c-2027-01-03_corrected.csv', 'abc'],
  [true, 'o.csv O.CSV o.csv.gz', 'c'],
  [true, 'north.csv south.csv north.csv', 'bc'],
  [true, 'c-2027-01-03.csv c-2027-01-04.csv', 'b'],
  [true, 'c-2027-01-04.csv c-2027-01-03.csv', 'a'],
  [true, 'c-2027-01-03.csv c-2027-01-04.csv c-2027-01-03.csv', 'b'],
  [true, 'c-2099-01-03.csv c-2027-01-04.csv', 'b'],
  [true, 'c_31.12.2026.csv c_01.01.2027.csv', 'b'],
  [true, `c_${compact(2)}.csv c_${compact(1)}.csv`, 'b'],
  [true, 'c-2027-01-03T09:00.csv c-2027-01-03T08:00.csv', 'a'],
  [true, 'north-2027-01-03.csv south-2027-01-03.csv north-2027-01-04.csv', 'bc'],
  ['same-name', 'c-2027-01-03.csv c-2027-01-04.csv c-2027-01-03.csv', 'bc'],
])('with supersede %s, the files %s leave %s', async (supersede, names, expected) => {
  const runtime = await fresh({ supersede });
  for (const [index, name] of names.split(' ').entries()) {
    expect((await run(runtime, name, file('abc'[index]))).state).toBe('done');
  }
  expect(await standing(runtime)).toBe(expected);
});

test('a snapshot that is switched on later replaces the last file', async () => {
  const runtime = await fresh();
  await run(runtime, 'c-2027-01-03.csv', csvRows(1, 30));
  await run(runtimeOn(runtime.lake, { supersede: true }), 'c-2027-01-04.csv', csvRows(2, 29));
  expect(await liveRecords(runtime)).toHaveLength(29);
});

test('snapshots leave the newest, in whatever order they come and finish', async () => {
  const days = fc.shuffledSubarray([1, 2, 3, 3, 4, 5], { minLength: 2 });
  const order = fc.shuffledSubarray([0, 1, 2, 3, 4, 5], { minLength: 6 });
  const property = fc.asyncProperty(days, order, async (days, order) => {
    const runtime = runtimeOn(memoryLake(), { supersede: true });
    const ids = [];
    for (const [index, day] of days.entries()) {
      ids.push(await deliver(runtime, `c-2026-12-0${day}.csv`, file('abcdef'[index])));
    }
    for (const id of order.flatMap((index) => ids[index] ?? [])) await finish(runtime, id);
    expect(await standing(runtime)).toBe('abcdef'[days.lastIndexOf(Math.max(...days))]);
  });
  await fc.assert(property, { seed: 13, numRuns: 40 });
});

test.each(['c.csv c.csv', 'c-2027-01-03.csv c-2027-01-04.csv'])(
  'a correction of the first of %s does not replace the second snapshot',
  async (names) => {
    const runtime = await fresh({ supersede: true });
    const [older, newer] = names.split(' ');
    const first = await run(runtime, older, file('a'));
    const second = await run(runtime, newer, file('b'));
    const late = await run(runtime, 'fix.csv', file('c'), { corrects: first.id });
    expect(late.supersededBy).toBe(second.id);
    await run(runtime, 'fix.csv', file('d'), { corrects: second.id });
    expect(await standing(runtime)).toBe('d');
  }
);

test.each([0, 1])(
  'a correction of batch %i of a file that was sent twice replaces it',
  async (n) => {
    const runtime = await fresh();
    const sent = [await run(runtime, 'a.csv', file('a')), await run(runtime, 'a.csv', file('a'))];
    await run(runtime, 'a.csv', file('b'), { corrects: sent[n].id });
    expect(await standing(runtime)).toBe('b');
  }
);

test("a partner cannot remove another's rows by correcting its own copy of them", async () => {
  const runtime = await fresh();
  await run(runtime, 'a.csv', file('a'), { keyId: 'key_1' });
  const copy = await run(runtime, 'a.csv', file('a'), { keyId: 'key_2' });
  await run(runtime, 'a.csv', file('b'), { keyId: 'key_2', corrects: copy.id });
  expect(await standing(runtime)).toBe('ab');
});

test("yesterday's rows stay when its file comes again by mistake, and then today's", async () => {
  const runtime = await fresh();
  await run(runtime, 'a.csv', file('a'));
  runtime.clock.ahead = 24 * HOUR;
  for (const value of 'ab') await run(runtime, 'a.csv', file(value));
  expect(await standing(runtime)).toBe('ab');
});

test("yesterday's failed file lands beside today's when it is replayed", async () => {
  const strict = await fresh({ mapping: { fields: { v: { type: 'integer' } } } });
  const failed = await run(strict, 'a.csv', file('a'));
  const runtime = runtimeOn(strict.lake);
  runtime.clock.ahead = 24 * HOUR;
  await run(runtime, 'a.csv', file('b'));
  await replayBatch(runtime, failed, 'admin');
  expect(await standing(runtime)).toBe('ab');
});

test('a file replaces the batch that it names, whatever its name and age', async () => {
  const runtime = await fresh({ supersede: false });
  const first = await deliver(runtime, 'a.csv', file('a'));
  runtime.clock.ahead = 50 * HOUR;
  const second = await deliver(runtime, 'fix.csv', file('b'), { corrects: first });
  await Promise.all([finish(runtime, second), finish(runtime, first)]);
  await run(runtime, 'a.csv', file('c'));
  const { supersedes } = await run(runtime, 'fix.csv', file('d'), { corrects: first });
  expect(supersedes).toEqual([second]);
  expect(await standing(runtime)).toBe('cd');
});

test('rows stand for as long as any name has their file', async () => {
  const runtime = await fresh({ supersede: true });
  for (const name of 'xxyyzw') await run(runtime, name, file('a'));
  await run(runtime, 'x', file('b'));
  expect(await standing(runtime)).toBe('ab');
  await run(runtime, 'y', file('c'));
  // Corrected before the batch that revives it has run.
  await run(runtime, 'z', file('d'));
  expect(await standing(runtime)).toBe('abcd');
  await run(runtime, 'w', file('e'));
  expect(await standing(runtime)).toBe('bcde');
});

test('a batch belongs to the key that sent it, and not to another of the same name', async () => {
  const gateway = await startGateway();
  try {
    const [own, other] = [
      await createKey(gateway, [STREAM], ['write']),
      await createKey(gateway, [STREAM], ['write']),
    ];
    const put = ({ headers }, query = '') =>
      gateway.fetch(`/files/${STREAM}/a.csv${query}`, { method: 'PUT', headers, body: file('a') });
    const { batch } = await (await put(own)).json();
    const show = ({ headers }) => gateway.fetch(`/batches/${batch}`, { headers });
    expect([(await show(own)).status, (await show(other)).status]).toEqual([200, 403]);
    expect((await put(other, `?corrects=${batch}`)).status).toBe(404);
    const fix = await (await put(own, `?corrects=${batch}`)).json();
    expect((await logOf(gateway.lake, fix.batch)).corrects).toBe(batch);
  } finally {
    await gateway.stop();
  }
});

test('a large file has the same digest in steps as when it streams in', async () => {
  const MIB = 2 ** 20;
  const lake = {
    head: async (path) => ({ path, size: 257 * MIB, metadata: {} }),
    readInto: async (_, offset, target) => void target.fill(offset < 256 * MIB ? 0 : 1),
  };
  const open = () => LandedFile.open(runtimeOn(lake), 'a');
  const first = await (await open()).hashOn();
  expect(first.digest).toBeUndefined();
  const streamed = new FileHash();
  for (let n = 0; n < 257; n++) streamed.update(Buffer.alloc(MIB, n < 256 ? 0 : 1));
  const hex = (bytes) => createHash('sha256').update(bytes).digest('hex');
  const expected = `sha256-256m:${hex(first.hashed[0] + hex(Buffer.alloc(MIB, 1)))}`;
  expect((await (await open()).hashOn(first.hashed)).digest).toBe(expected);
  expect(streamed.digest()).toBe(expected);
});
