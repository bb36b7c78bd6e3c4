// A table that has lost a file, or that another engine has changed, in the midst of other work.

import { afterEach, expect, test, vi } from 'vitest';
import { readerBehind, readGates } from '../../src/consumers/retention/gates.ts';
import { writeParquet } from '../../src/consumers/tables/parquet/write.ts';
import {
  approveRewrite,
  eraseFromTable,
  requestCommit,
  requestRebuild,
} from '../../src/consumers/tables/requests.ts';
import { readState } from '../../src/consumers/tables/state.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { NO_COLUMNS, readTable } from '../../src/consumers/tables/table.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { erase } from './erasing.ts';
import { optimize } from './history.ts';
import {
  compact,
  finishSteps,
  land,
  liveRows,
  range,
  rowsInRaw,
  rowsInTable,
  step,
} from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const sizes = vi.hoisted(() => ({ unapproved: Infinity }));
vi.mock('../../src/consumers/tables/sizes.ts', async (original) => ({
  ...(await original()),
  ROWS_SCANNED: 10_000,
  get UNAPPROVED_BYTES() {
    return sizes.unapproved;
  },
}));
afterEach(() => {
  sizes.unapproved = Infinity;
});

const LOST = 'has been deleted or overwritten';
const SCOPE = { ids: ['a'], batches: [], upTo: '9999-01-01T00:00:00.000Z' };
/** More than one step takes in. */
const LARGE = range(7)
  .map((n) => `{"n":${n},"t":"${'x'.repeat(2_000_000)}"}\n`)
  .join('');

/** One file holds the rows of a payload and a batch. */
async function mixedTable() {
  const lake = memoryLake();
  const runtime = runtimeOn(lake, { supersede: true });
  await land(runtime, 'a', '{"n":1}');
  const batch = await run(runtime, 'a.ndjson', '{"n":2}\n');
  await compact(runtime);
  const [file] = (await readTable(lake, STREAM)).snapshot.files.keys();
  return { lake, runtime, batch, loseFile: () => lake.blobs.delete(`tables/${STREAM}/${file}`) };
}

async function rebuild(runtime) {
  await requestRebuild(runtime, STREAM);
  await finishSteps(runtime);
}

test.each([
  ['small', '{"n":3}\n'],
  ['large', LARGE],
])('a rebuild mends the lost file that holds up a %s correction', async (_, correction) => {
  const { lake, runtime, batch, loseFile } = await mixedTable();
  loseFile();
  await run(runtime, 'a.ndjson', correction);
  await expect(compact(runtime)).rejects.toThrow(LOST);
  await rebuild(runtime);
  expect((await tableStatus(runtime, STREAM)).state).toBe('current');
  const startOf = (row: string) => row.slice(0, 200);
  const expected = await rowsInRaw(lake, { without: [batch.id] });
  expect((await rowsInTable(lake)).map(startOf)).toEqual(expected.map(startOf));
});

test('a rebuild mends a table that another engine changed while a batch was staged', async () => {
  const { lake, runtime } = await mixedTable();
  await run(runtime, 'a.ndjson', LARGE);
  await requestCommit(runtime, STREAM);
  await step(runtime);
  expect((await readState(lake, STREAM)).state.staged).toBeDefined();
  await optimize(lake, undefined, (rows) => rows.slice(1));
  await rebuild(runtime);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ state: 'current', rows: 8 });
});

test('a deleted log stops the table in an isolate that never saw it, until a rebuild', async () => {
  const { lake } = await mixedTable();
  const log = `tables/${STREAM}/_delta_log/`;
  for (const path of await pathsIn(lake, log)) await lake.remove(path);
  const runtime = runtimeOn(memoryLake(lake.blobs));
  await compact(runtime);
  expect(await pathsIn(lake, log)).toEqual([]);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({
    state: 'stopped',
    reason: expect.stringContaining('has been deleted'),
  });
  await rebuild(runtime);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ state: 'current', rows: 2 });
});

test.each([
  ['footer', (bytes) => bytes.fill(0, bytes.length - 4)],
  [
    'page',
    (bytes) =>
      bytes.set(
        Buffer.from(Buffer.from(bytes).toString('latin1').replaceAll('\x1f\x8b', '  '), 'latin1')
      ),
  ],
])('a file whose %s cannot be decoded is named, and holds up no new row', async (_, spoil) => {
  const lake = memoryLake();
  const runtime = runtimeOn(lake);
  await land(runtime, 'a', '{"n":1}');
  await land(runtime, 'compressed', JSON.stringify({ t: 'x'.repeat(9000) }));
  await compact(runtime);
  const [file] = await pathsIn(lake, `tables/${STREAM}/lakegate-`);
  spoil(lake.blobs.get(file).bytes);
  await expect(erase(runtime, 'a')).rejects.toThrow(file);
  await land(runtime, 'b', '{"n":3}');
  await expect(compact(runtime)).rejects.toThrow(file);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ state: 'failing', rows: 3 });
});

test('retention keeps raw/ from the loss of a file until the rebuild has ended', async () => {
  const { runtime, loseFile } = await mixedTable();
  const isKept = async () => readerBehind(await readGates(runtime, STREAM), 1) !== undefined;
  await land(runtime, 'b', '{"n":3}');
  await compact(runtime);
  expect(await isKept()).toBe(false);
  loseFile();
  await run(runtime, 'a.ndjson', '{"n":4}\n');
  await expect(compact(runtime)).rejects.toThrow(LOST);
  expect(await isKept()).toBe(true);
  sizes.unapproved = 1;
  await rebuild(runtime).catch(() => {});
  expect([(await tableStatus(runtime, STREAM)).state, await isKept()]).toEqual([
    'awaiting approval',
    true,
  ]);
  await approveRewrite(runtime, STREAM);
  await finishSteps(runtime);
  expect(await isKept()).toBe(false);
});

test('an erasure tells of the lost file that holds it up', async () => {
  const { runtime, loseFile } = await mixedTable();
  loseFile();
  await eraseFromTable(runtime, STREAM, 'erasure', SCOPE);
  await expect(step(runtime)).rejects.toThrow(LOST);
  await expect(eraseFromTable(runtime, STREAM, 'erasure', SCOPE)).rejects.toThrow(LOST);
});

test('an erasure tells that a stopped table awaits the approval of its rebuild', async () => {
  const { lake, runtime } = await mixedTable();
  await optimize(lake, undefined, (rows) => rows);
  sizes.unapproved = 1;
  await rebuild(runtime);
  await expect(erase(runtime, 'a')).rejects.toThrow('--approve');
  await approveRewrite(runtime, STREAM);
  await finishSteps(runtime);
  expect(await erase(runtime, 'a')).toBe(1);
});

test('an erasure looks through the large files that an OPTIMIZE has left in several steps', async () => {
  const { lake, runtime } = await mixedTable();
  const rows = await liveRows(lake);
  const [erased, other] = [rows.find(({ id }) => id === 'a'), rows.find(({ id }) => id !== 'a')];
  const leave = async (name: string, last) => {
    const { bytes } = writeParquet([...range(25_000).map(() => other), last], NO_COLUMNS);
    await lake.create(`tables/${STREAM}/${name}.parquet`, bytes, { contentType: '' });
  };
  await leave('part-with', erased);
  await leave('part-without', other);
  const stops = new Set<number>();
  while (!(await eraseFromTable(runtime, STREAM, 'erasure', SCOPE))) {
    await step(runtime);
    const { purge } = (await readState(lake, STREAM)).state;
    stops.add(JSON.parse(purge?.cursor ?? '{}').open?.rows);
  }
  expect([...stops]).toEqual([undefined, 10_000, 20_000]);
  expect([...lake.blobs.keys()].filter((path) => path.includes('/part-with'))).toEqual([
    `tables/${STREAM}/part-without.parquet`,
  ]);
});
