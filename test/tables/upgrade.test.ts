import { parquetWriteBuffer } from 'hyparquet-writer';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { advance as check } from '../../src/consumers/check.ts';
import {
  readErasure,
  recordPath,
  startErasure,
} from '../../src/consumers/retention/erasure/record.ts';
import { readGates } from '../../src/consumers/retention/gates.ts';
import { requestCommit } from '../../src/consumers/tables/requests.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { entriesOf } from '../../src/consumers/tables/steps/staged.ts';
import { advance } from '../../src/consumers/tables/upgrade/aside.ts';
import { createJson } from '../../src/lake/json-blob.ts';
import { DAY, erase, fresh, holdersOf, reconcile, runErasure } from '../retention/support.ts';
import { run, STREAM } from '../support/batches.ts';
import { eventsIn, goesOn } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { query } from './duckdb.ts';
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

const OLD = `system/query/${STREAM}/`;
const CURATED = `curated/${STREAM}/`;
const CRASH = new LakegateError('lake_unavailable', 'The lake did not answer.');
const MARK = 'Zq7secret';

/** The rows of a blob in `raw/`. */
function rowsOf({ blobs }, path: string) {
  const { bytes, metadata } = blobs.get(path);
  const text = Buffer.from(bytes).toString().trim();
  const records = path.endsWith('.json') ? [JSON.stringify(JSON.parse(text))] : text.split('\n');
  const { id = metadata.batch, digest, received } = metadata;
  return records.map((record, ordinal) => ({ id, path, ordinal, digest, received, record }));
}

/** A file as release 0.1.0 wrote it. test/release has real ones. */
async function putOld(lake, name: string, rows) {
  const column = (name: string, type, cell) => ({ name, type, data: rows.map(cell) });
  const buffer = parquetWriteBuffer({
    kvMetadata: [
      { key: 'lakegate.format', value: '1' },
      { key: 'lakegate.headers', value: '_headers' },
    ],
    columnData: [
      ...['id', 'path', 'digest', 'contract', 'record', 'headers'].map((key) =>
        column(`_${key}`, 'STRING', (row) => row[key] ?? null)
      ),
      column('_ordinal', 'INT64', ({ ordinal }) => BigInt(ordinal)),
      column('_received', 'TIMESTAMP', ({ received }) => new Date(received)),
    ],
  });
  const path = `${CURATED}date=2020-01-01/${name}.parquet`;
  await lake.remove(path);
  await lake.create(path, new Uint8Array(buffer), { contentType: '', metadata: { step: '1' } });
  return path;
}

async function putState(lake, state: object) {
  await lake.remove(`${OLD}state.json`);
  await createJson(lake, `${OLD}state.json`, {
    format: 1,
    turn: 'old',
    step: 5,
    served: 0,
    ...state,
  });
}

/** Lands a payload in a segment of its own. Gives its rows. */
async function landed(runtime, id: string, body: string) {
  const { path } = await land(runtime, id, body);
  await runtime.journal.flush(STREAM);
  return rowsOf(runtime.lake, path);
}

const curatedStep = (runtime) => advance(runtime, STREAM, () => {});

async function upgrade(runtime) {
  await compact(runtime);
  while (goesOn(await curatedStep(runtime)));
}

const copyOf = ({ lake }, settings = {}, before = undefined) =>
  fresh(settings, memoryLake(new Map(lake.blobs), before));

describe('an old run that stopped in the middle of a plan', () => {
  const seed = fresh();
  let expected: string[];

  beforeAll(async () => {
    const { lake } = seed;
    const [only] = await landed(seed, 'only', '{"n":1}');
    const [secret] = await landed(seed, 'secret', `{"text":"${MARK}"}`);
    const [written] = await landed(seed, 'written', '{"n":3}');
    await landed(seed, 'planned', '{"n":4}');
    await landed(seed, 'later', '{"n":5}');
    expected = await rowsInRaw(lake);
    await putOld(lake, 'part-00000001', [{ ...only, headers: '{"shop":"north"}' }, secret]);
    await putOld(lake, 'part-00000002', []);
    await putOld(lake, 'part-00000005', [written]);
    await lake.remove(only.path);
    const [cursor, to] = [3, 5].map((sequence) => ({ sequence, index: 0 }));
    await putState(lake, { cursor, plan: { to }, served: 7 });
    await createJson(lake, `${OLD}requests.json`, { format: 1, count: 7 });
  });

  const withoutSecret = () => expected.filter((row) => !row.includes(MARK));

  /** Repeats the upgrade, with `interrupt` ahead of its first request, then its second, and so on. */
  async function atEveryRequest(interrupt, verify) {
    for (let at = 0; ; at++) {
      let count = 0;
      const other = copyOf(seed);
      const before = async () => count++ >= at && interrupt(other, count - 1 - at);
      await upgrade(fresh({}, memoryLake(other.lake.blobs, before))).catch((thrown) => {
        if (thrown !== CRASH) throw thrown;
      });
      if (count <= at) return expect(at).toBeGreaterThan(50);
      await verify(other);
    }
  }

  test('gives each row once, with its headers, though raw/ has lost one', async () => {
    const runtime = copyOf(seed);
    await upgrade(runtime);
    expect(await rowsInTable(runtime.lake)).toEqual(expected);
    const sql = `SELECT _sequence::INT AS at, n::INT AS n, _headers ->> 'shop' AS shop FROM t ORDER BY 1`;
    expect(await query(runtime.lake, sql)).toEqual(
      [1, null, 3, 4, 5].map((n, row) => ({ at: row + 1, n, shop: row === 0 ? 'north' : null }))
    );
  });

  test('sets the old files aside as they are, and deletes them after 30 days', async () => {
    const runtime = copyOf(seed);
    const { lake, clock } = runtime;
    await lake.create(`${CURATED}notes.txt`, Buffer.from('of another program'), {
      contentType: '',
    });
    await upgrade(runtime);
    expect(await pathsIn(lake, 'curated/')).toEqual([`${CURATED}notes.txt`]);
    clock.ahead = 29 * DAY;
    expect((await curatedStep(runtime)).waitMs).toBeCloseTo(DAY, -5);
    for (const path of await pathsIn(seed.lake, CURATED)) {
      const aside = await lake.read(path.replace(CURATED, `${OLD}curated/`));
      expect(aside.bytes).toEqual(seed.lake.blobs.get(path).bytes);
    }
    clock.ahead = 30 * DAY + 1000;
    while (!(await curatedStep(runtime)).done);
    expect(await pathsIn(lake, OLD)).toEqual([]);
    await compact(runtime);
    expect(await rowsInTable(lake)).toEqual(expected);
  });

  test('moves a stream whose table takes records only on request, and no further', async () => {
    const runtime = copyOf(seed, { query: { enabled: false } });
    const jobs: string[] = [];
    runtime.resumeJob = async (kind, id) => void jobs.push(`${kind} ${id}`);
    await check(
      runtime,
      JSON.stringify(['system/query/', `system/query/${STREAM.split('/')[0]}/`])
    );
    await curatedStep(runtime);
    expect(jobs).toEqual([`curated ${STREAM}`, `table ${STREAM}`]);
    await finishSteps(runtime);
    while (goesOn(await curatedStep(runtime)));
    expect(await pathsIn(runtime.lake, 'curated/')).toEqual([]);
    expect(await tableStatus(runtime, STREAM)).toMatchObject({ rows: 2, requested: 7, served: 7 });
    expect(await requestCommit(runtime, STREAM)).toBe(8);
  });

  test('keeps every row in one place or the other wherever it crashes, and then completes', async () => {
    await atEveryRequest(
      () => Promise.reject(CRASH),
      async (runtime) => {
        const { length } = await liveRows(runtime.lake);
        if (length === 0) expect(await pathsIn(runtime.lake, CURATED)).toHaveLength(3);
        else expect([2, 5]).toContain(length);
        await upgrade(runtime);
        expect(await rowsInTable(runtime.lake)).toEqual(expected);
        expect(await pathsIn(runtime.lake, CURATED)).toEqual([]);
        expect(await pathsIn(runtime.lake, `${OLD}curated/`)).toHaveLength(3);
      }
    );
  });

  test('gives each row once when a second instance overtakes it at any request', async () => {
    await atEveryRequest(
      (other, since) => since === 0 && upgrade(other),
      async ({ lake }) => expect(await rowsInTable(lake)).toEqual(expected)
    );
  });

  test('leaves nothing of a payload that is erased at any request', async () => {
    await atEveryRequest(
      async (other, since) => {
        if (since === 0) expect(await erase(other, 'secret')).toMatchObject({ zoneRows: 1 });
      },
      async (runtime) => {
        await upgrade(runtime);
        expect(await rowsInTable(runtime.lake)).toEqual(withoutSecret());
        expect(await holdersOf(runtime.lake, MARK)).toEqual([]);
      }
    );
  }, 120_000);

  test('completes an erasure that the release had begun in the old files', async () => {
    const runtime = copyOf(seed);
    const { lake } = runtime;
    const record = await startErasure(runtime, {
      stream: STREAM,
      id: 'secret',
      by: '',
      dryRun: false,
    });
    await lake.remove(`raw/${STREAM}/secret.json`);
    await lake.remove(recordPath(record));
    const begun = { ids: ['secret'], upTo: record.requested, place: { zone: { page: 'next' } } };
    await createJson(lake, recordPath(record), { ...record, ...begun, phase: 'zone' });
    await runErasure(runtime, record.erasure);
    expect((await readErasure(lake, record)).value).toMatchObject({ zoneRows: 1 });
    expect(await holdersOf(lake, MARK)).toEqual([]);
    expect(await holdersOf(lake, 'north')).toContainEqual(
      expect.stringContaining(`${OLD}curated/`)
    );
  });

  test('counts in a dry run before and after the move', async () => {
    const runtime = copyOf(seed);
    expect(await erase(runtime, 'only', true)).toMatchObject({ zoneRows: 1 });
    await upgrade(runtime);
    expect(await erase(runtime, 'only', true)).toMatchObject({ zoneRows: 1 });
    expect(await rowsInTable(runtime.lake)).toEqual(expected);
  });

  test('starts over when an old file changes after it was read', async () => {
    const runtime = copyOf(seed);
    const { lake } = runtime;
    while ((await pathsIn(lake, 'tables/')).length === 0) await step(runtime);
    await putOld(lake, 'part-00000001', []);
    await upgrade(runtime);
    expect((await liveRows(lake)).map(({ id }) => id)).toEqual(['written', 'planned', 'later']);
  });

  test('names an old file that it cannot read, and leaves all as it is', async () => {
    const runtime = copyOf(seed);
    const { lake } = runtime;
    const [path] = await pathsIn(lake, CURATED);
    lake.blobs.set(path, { ...lake.blobs.get(path), size: 100 });
    await expect(upgrade(runtime)).rejects.toThrow(`${path} cannot be read`);
    await expect(erase(runtime, 'later')).rejects.toThrow(`${path} cannot be read`);
    expect(await tableStatus(runtime, STREAM)).toMatchObject({ state: 'failing', compacted: 0 });
    expect(await pathsIn(lake, CURATED)).toHaveLength(3);
  });
});

describe('an old run that stopped in a batch that supersedes another', () => {
  test.for([
    { when: 'half of the old one was removed', oldRows: 1, newRows: 0 },
    { when: 'half of the new one was in', oldRows: 0, newRows: 1 },
  ])('never shows half of either, when $when', async ({ oldRows, newRows }) => {
    const runtime = fresh({ supersede: 'same-name' });
    const { lake } = runtime;
    const first = await run(runtime, 'a.csv', 'v\n1\n2\n');
    const second = await run(runtime, 'a.csv', 'v\n3\n4\n');
    expect(await eventsIn(lake, STREAM)).toHaveLength(2);
    await putOld(
      lake,
      `batch-${first.id}-00000001`,
      rowsOf(lake, first.outputs[0]).slice(0, oldRows)
    );
    await putOld(
      lake,
      `batch-${second.id}-00000002`,
      rowsOf(lake, second.outputs[0]).slice(0, newRows)
    );
    const place = newRows ? { part: 0, offset: 10, ordinal: 1 } : undefined;
    await putState(lake, { cursor: { sequence: 2, index: 0, place } });
    await requestCommit(runtime, STREAM);
    while (await step(runtime)) expect([0, 2]).toContain((await liveRows(lake)).length);
    expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake, { without: [first.id] }));
    expect((await reconcile(runtime)).findings).toEqual([]);
  });
});

test('an erasure tells of old files that came after the table, and does not wait for ever', async () => {
  const runtime = fresh();
  const { lake } = runtime;
  const rows = await landed(runtime, 'a', '{"n":1}');
  await compact(runtime);
  await putOld(lake, 'part-00000001', rows);
  await putState(lake, { cursor: { sequence: 2, index: 0 } });
  await expect(curatedStep(runtime)).rejects.toThrow(`was not made from ${CURATED}`);
  await expect(erase(runtime, 'a')).rejects.toThrow(`delete that folder and ${OLD}`);
  expect(await pathsIn(lake, CURATED)).toHaveLength(1);
});

test('a later correction removes rows that were moved', async () => {
  const runtime = fresh({ supersede: 'same-name' });
  const { lake } = runtime;
  const first = await run(runtime, 'a.csv', 'v\n1\n2\n');
  await putOld(lake, `batch-${first.id}-00000001`, rowsOf(lake, first.outputs[0]));
  await putOld(lake, 'part-00000002', await landed(runtime, 'a', '{"v":"0"}'));
  await putState(lake, { cursor: { sequence: 3, index: 0 } });
  await run(runtime, 'a.csv', 'v\n3\n');
  await upgrade(runtime);
  expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake, { without: [first.id] }));
});

test('the blobs that old runs left out stay listed, so that retention keeps them', async () => {
  const runtime = fresh();
  const { lake } = runtime;
  const blobs = [{ path: (await landed(runtime, 'a', '1'))[0].path, reason: 'It was damaged.' }];
  await createJson(lake, `${OLD}unreadable/1.json`, { format: 1, blobs });
  await putState(lake, { cursor: { sequence: 2, index: 0 } });
  await upgrade(runtime);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({
    unreadable: { count: 1, latest: blobs },
  });
  expect([...(await readGates(runtime, STREAM)).unreadable]).toEqual([blobs[0].path]);
});

test('many files move in bounded steps, and a late value widens the columns of all', async () => {
  const runtime = fresh();
  const { lake } = runtime;
  const [row] = await landed(runtime, 'a', '{}');
  const values = [...range(450), 0.5];
  for (const [ordinal, n] of values.entries()) {
    await putOld(lake, `part-${10_000_000 + ordinal}`, [{ ...row, ordinal, record: `{"n":${n}}` }]);
  }
  await putState(lake, { cursor: { sequence: 2, index: 0 } });
  for (let isMore = true; isMore; ) {
    lake.requests.length = 0;
    isMore = await step(runtime);
    expect(lake.requests.length).toBeLessThan(250);
  }
  const sql = 'SELECT n::DOUBLE AS n FROM t ORDER BY _sequence';
  expect((await query(lake, sql)).map(({ n }) => n)).toEqual(values);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ version: 0, files: 3, unfit: {} });
});

test('files that are too large for one step together go into separate ones', async () => {
  const runtime = fresh();
  const { lake } = runtime;
  const [row] = await landed(runtime, 'a', '{}');
  const record = JSON.stringify({ text: 'x'.repeat(5 * 2 ** 20) });
  for (const ordinal of range(3))
    await putOld(lake, `part-${ordinal}`, [{ ...row, ordinal, record }]);
  await putState(lake, { cursor: { sequence: 2, index: 0 } });
  await upgrade(runtime);
  expect((await liveRows(lake)).map(({ ordinal }) => ordinal)).toEqual([0, 1, 2]);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ files: 2 });
});

test('of very many staged files, the first keep only the statistics that find rows', async () => {
  const lake = memoryLake();
  const bounds = { _path: 'raw/a', n: 1 };
  const stats = JSON.stringify({ numRecords: 1, minValues: bounds, maxValues: bounds });
  const names = range(41).map((n) => `lakegate-${n}.parquet`);
  for (const path of names) {
    await createJson(lake, `tables/${STREAM}/${path}`, {});
    await createJson(lake, path, { format: 1, files: [{ path, stats }] });
  }
  const staged = { digits: '', names, pages: names, latest: [] };
  const entries = await entriesOf({ lake, stream: STREAM }, staged);
  expect(entries.map((file) => JSON.parse(file.stats).minValues)).toEqual([
    { _path: 'raw/a' },
    ...Array(40).fill(bounds),
  ]);
});

test('a stream with no old files pays one request, once', async () => {
  const runtime = fresh();
  for (const id of ['a', 'b']) {
    await land(runtime, id, '{}');
    await compact(runtime);
  }
  expect(
    runtime.lake.requests.filter((path) => /^(system\/query|curated)\//.test(path))
  ).toHaveLength(1);
});
