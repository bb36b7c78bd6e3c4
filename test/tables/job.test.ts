import { afterEach, describe, expect, test, vi } from 'vitest';
import { compactionChecks } from '../../src/apps/status/background.ts';
import { withAllowance, withMemory } from '../../src/base/memory.ts';
import { MemoryBudget } from '../../src/base/memory-budget.ts';
import { MIB } from '../../src/base/units.ts';
import { advance as check, wakeTablesOf } from '../../src/consumers/check.ts';
import { followersOf } from '../../src/consumers/followers.ts';
import { follow } from '../../src/consumers/tables/job.ts';
import {
  approveRewrite,
  requestCommit,
  requestRebuild,
} from '../../src/consumers/tables/requests.ts';
import { tableGate, tableStatus } from '../../src/consumers/tables/status.ts';
import { readTable, schemaOf } from '../../src/consumers/tables/table.ts';
import { register } from '../../src/contracts/registry/registration.ts';
import { querySettings } from '../../src/operations/config/settings/query.ts';
import { withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { finish, run, runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, eventsIn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { erase } from './erasing.ts';
import { cellsOf, commitsOf, optimize, rowsOfFiles } from './history.ts';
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
  get UNAPPROVED_BYTES() {
    return sizes.unapproved;
  },
}));
afterEach(() => {
  sizes.unapproved = Infinity;
});

/** A table with one commit for each of these payloads, whose ids count from 0. */
async function tableOf(bodies: string[], settings = {}) {
  const lake = memoryLake();
  const runtime = runtimeOn(lake, settings);
  for (const [id, body] of bodies.entries()) {
    await land(runtime, `${id}`, body);
    await compact(runtime);
  }
  return { lake, runtime, status: () => tableStatus(runtime, STREAM) };
}

const idsIn = async (lake) => (await liveRows(lake)).map(({ id }) => id);

async function typesIn(lake) {
  const { fields } = schemaOf(await readTable(lake, STREAM));
  return Object.fromEntries(fields.map(({ name, type }) => [name, type.kind]));
}

/** Registers the stream's contract, and runs the jobs that this starts. */
async function push(runtime, properties: object) {
  const subject = 'vendor.orders-value';
  const schema = JSON.stringify({ type: 'object', properties });
  const submission = { type: 'JSON', text: schema } as const;
  await register(runtime.registry, subject, submission, { by: 'test', authorize() {} });
  const jobs = [];
  const starting = { ...runtime, startJob: async (kind, id) => void jobs.push({ kind, id }) };
  await wakeTablesOf(starting, subject);
  for (const { kind, id } of jobs) {
    await (kind === 'check' ? check(starting, id, () => {}) : finishSteps(runtime));
  }
}

describe('when it commits', () => {
  test.each([
    [undefined, 2000],
    [{ everySeconds: 1 }, 1000],
    [{ everyMinutes: 5 }, 300_000],
  ])('with %j a record waits %i ms for others', async (query, delayMs) => {
    const { lake, runtime } = await tableOf([], { query });
    expect(followersOf(runtime.config, STREAM)).toMatchObject([{ kind: 'table', delayMs }]);
    await land(runtime, 'a', '{}');
    await commitLanded(runtime, STREAM);
    const { waitMs } = await stepOf(follow, runtime, STREAM);
    expect(await idsIn(lake)).toEqual([]);
    expect(waitMs).toBeLessThanOrEqual(delayMs);
    runtime.clock.ahead += waitMs + 100;
    expect(await step(runtime)).toBe(false);
    expect(await idsIn(lake)).toEqual(['a']);
  });

  test('two pauses are refused', () => {
    const { error } = querySettings.safeParse({ everySeconds: 1, everyMinutes: 1 });
    expect(error.issues).toMatchObject([{ message: 'Set everySeconds or everyMinutes, not both' }]);
  });

  test('a disabled table takes only what was asked for', async () => {
    const { lake, runtime } = await tableOf(['{}'], { query: { enabled: false } });
    await land(runtime, 'later', '{}');
    await commitLanded(runtime, STREAM);
    runtime.clock.ahead = 60_000;
    await finishSteps(runtime);
    expect([followersOf(runtime.config, STREAM), await idsIn(lake)]).toEqual([[], ['0']]);
  });

  test('a quiet table asks for one more step, days later, and then for none', async () => {
    const { runtime } = await tableOf(['{}']);
    const waits = [];
    for (;;) {
      const progress = await stepOf(follow, runtime, STREAM);
      if (progress.done) break;
      if (progress.waitMs) waits.push(progress.waitMs > 86_400_000);
      // The clock gains a millisecond with each reading, so on a fast machine it is ahead already.
      runtime.clock.ahead += progress.waitMs + 1000;
    }
    expect(waits).toEqual([true]);
  });

  test('a commit takes as many requests after hundreds of others as after a few', async () => {
    const { lake, runtime } = await tableOf(['{"n":0}']);
    const costs = [];
    for (const n of range(250)) {
      await land(runtime, `n${n}`, `{"n":${n}}`);
      await commitLanded(runtime, STREAM);
      runtime.clock.ahead += 60_000;
      lake.requests.length = 0;
      await finishSteps(runtime);
      costs.push(lake.requests.length);
    }
    const median = (some: number[]) => some.sort((a, b) => a - b)[some.length >> 1];
    expect(median(costs.slice(-50))).toBe(median(costs.slice(0, 50)));
    expect((await readTable(lake, STREAM)).snapshot.files.size).toBeLessThan(22);
  });

  test('a small step goes ahead while a large one holds the memory, and a merge waits', async () => {
    const body = JSON.stringify({ text: 'x'.repeat(100_000) });
    const { lake, runtime } = await tableOf(range(7).map(() => body));
    await land(runtime, 'small', body);
    await requestCommit(runtime, STREAM);
    const budget = new MemoryBudget();
    const asStep = (work, bytes) => withMemory(() => withAllowance(work, bytes), budget);
    let release: () => void;
    const large = asStep(() => new Promise<void>((resolve) => (release = resolve)), 68 * MIB);
    const progress = await asStep(() => stepOf(follow, runtime, STREAM), 0);
    expect([progress, (await idsIn(lake)).at(-1)]).toEqual([{ done: false, waitMs: 500 }, 'small']);
    release();
    await large;
    await asStep(() => step(runtime), 0);
    expect(commitsOf(lake).at(-1).operation).toBe('OPTIMIZE');
  });

  test('it gets through a backlog although the lake fails every 20th read', async () => {
    const { lake, runtime, status } = await tableOf([]);
    for (const n of range(60)) await land(runtime, `${n}`, '{}');
    await requestCommit(runtime, STREAM);
    lake.fails = (path) => path.endsWith('.parquet');
    await expect(finishSteps(runtime)).rejects.toThrow('The lake did not answer');
    expect(await status()).toMatchObject({ state: 'failing', error: { code: 'lake_unavailable' } });
    let reads = 0;
    lake.fails = (path) => /^raw\/.*json$/.test(path) && ++reads % 20 === 0;
    for (const _ of range(20)) await step(runtime).catch(() => undefined);
    lake.fails = () => false;
    expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake));
    expect(await status()).toMatchObject({ state: 'current', rows: 60 });
  });
});

describe('batches', () => {
  const rowsOf = (count: number, n = (index: number) => `${index}`) =>
    range(count)
      .map((index) => `{"n":${n(index)}}\n`)
      .join('');

  test('one of several files appears in one commit, in place of the one before', async () => {
    const { lake, runtime } = await tableOf([], { supersede: true });
    await run(runtime, 'a.ndjson', rowsOf(3));
    await compact(runtime);
    await run(runtime, 'a.ndjson', rowsOf(60_000));
    await compact(runtime);
    const [first, second, ...later] = commitsOf(lake);
    expect(second.add.length).toBeGreaterThan(1);
    expect(second.remove.map(({ path }) => path)).toEqual(first.add.map(({ path }) => path));
    expect([(await rowsOfFiles(lake, second.add)).length, later]).toEqual([60_000, []]);
  });

  test('a column that widens within a batch rewrites only that batch', async () => {
    const { lake, runtime } = await tableOf(['{"other":1}']);
    await run(
      runtime,
      'a.ndjson',
      rowsOf(60_000, (index) => (index < 59_999 ? '1' : '0.5'))
    );
    await compact(runtime);
    expect(await typesIn(lake)).toEqual({ other: 'long', n: 'decimal' });
    expect(commitsOf(lake).flatMap(({ remove }) => remove)).toEqual([]);
    expect(await tableStatus(runtime, STREAM)).toMatchObject({ rows: 60_001, unfit: {} });
  });

  test('a backlog of corrections never leaves the table without rows', async () => {
    const { lake, runtime } = await tableOf([], { supersede: true });
    await run(runtime, 'a.ndjson', rowsOf(1));
    await compact(runtime);
    for (const count of [2, 3, 4, 5]) await run(runtime, 'a.ndjson', rowsOf(count));
    await requestCommit(runtime, STREAM);
    const seen = new Set<number>();
    for (let goesOn = true; goesOn; seen.add((await liveRows(lake)).length))
      goesOn = await step(runtime);
    expect([...seen]).toEqual([1, 5]);
  });

  test('staged files that another engine vacuums are written again', async () => {
    const { lake, runtime } = await tableOf([]);
    await run(runtime, 'a.ndjson', rowsOf(60_000));
    await requestCommit(runtime, STREAM);
    await step(runtime);
    const staged = [...lake.blobs.keys()].filter((path) => path.endsWith('.parquet'));
    expect(staged).toHaveLength(1);
    lake.blobs.delete(staged[0]);
    await finishSteps(runtime);
    expect(await liveRows(lake)).toHaveLength(60_000);
  });

  test('unfit counts last through merges, and fall with a withdrawal', async () => {
    const { lake, runtime, status } = await tableOf(['{"n":1}']);
    const batch = await run(runtime, 'a.ndjson', '{"n":"n/a"}\n{"n":"none"}\n');
    await compact(runtime);
    for (const id of range(6)) {
      await land(runtime, `more${id}`, '{"n":"n/a"}');
      await compact(runtime);
    }
    expect(await status()).toMatchObject({ files: 1, unfit: { n: 8 } });
    await optimize(lake);
    expect(await status()).toMatchObject({ uncounted: 1 });
    await finishSteps(runtime);
    expect(await status()).toMatchObject({ uncounted: 0, unfit: { n: 8 } });
    await finish(runtime, (await withdraw(runtime, batch, { sender: '' })).id);
    await compact(runtime);
    expect(await status()).toMatchObject({ rows: 7, unfit: { n: 6 } });
  });
});

describe('rewrites', () => {
  test('only the event that needs a wider type waits for the approval', async () => {
    const { lake, runtime, status } = await tableOf(['{"n":1}']);
    expect(await approveRewrite(runtime, STREAM)).toBeUndefined();
    sizes.unapproved = 1;
    await land(runtime, 'wide', '{"n":1.5}');
    await land(runtime, 'narrow', '{"n":2,"more":true}');
    await compact(runtime);
    await land(runtime, 'wider', '{"n":1e40}');
    await compact(runtime);
    expect([await idsIn(lake), await typesIn(lake)]).toEqual([
      ['0', 'narrow'],
      { n: 'long', more: 'boolean' },
    ]);
    const held = await status();
    const rewrite = { cause: 'widening', bytes: held.bytes, seconds: 2, dollars: 0.01 };
    expect(held).toMatchObject({ state: 'awaiting approval', rewrite, served: 1, compacted: 1 });
    expect((await tableGate(lake, STREAM)).compacted).toBe(1);
    expect(await compactionChecks(lake)).toContainEqual(
      expect.objectContaining({ state: 'warning' })
    );

    const request = await approveRewrite(runtime, STREAM);
    await finishSteps(runtime);
    expect(await status()).toMatchObject({ state: 'current', served: request });
    expect(await cellsOf(lake, '_sequence', 'n')).toEqual([
      [1n, 1],
      [2n, 2],
      [3n, 1.5],
      [4n, 1e40],
    ]);
    const swaps = commitsOf(lake).filter(({ remove }) => remove.length > 0);
    expect(swaps).toMatchObject([{ metaData: {}, remove: [{}, {}] }]);
  });

  test('withdrawing the batch that waits ends the wait', async () => {
    const { runtime, status } = await tableOf(['{"n":1}']);
    sizes.unapproved = 1;
    const batch = await run(runtime, 'a.ndjson', '{"n":1.5}\n');
    await compact(runtime);
    expect((await status()).state).toBe('awaiting approval');
    await finish(runtime, (await withdraw(runtime, batch, { sender: '' })).id);
    await compact(runtime);
    expect(await status()).toMatchObject({ state: 'current', rows: 1 });
  });

  test('new rows enter between the steps of a rewrite', async () => {
    const text = 'x'.repeat(4_000_000);
    const { lake, runtime, status } = await tableOf(
      range(6).map((n) => `{"n":${n},"t":"${text}"}`)
    );
    await land(runtime, 'wide', '{"n":1.5}');
    await requestCommit(runtime, STREAM);
    await step(runtime);
    expect((await status()).state).toBe('widening');
    await land(runtime, 'meanwhile', '{"n":7}');
    await requestCommit(runtime, STREAM);
    await finishSteps(runtime);
    expect((await idsIn(lake)).slice(-2)).toEqual(['meanwhile', 'wide']);
  });

  test('a new eventTime or nested applies to the old rows too', async () => {
    const { lake } = await tableOf(['{"at":"2020-01-02T03:04:05Z","a":{"b":1}}', '{}']);
    const dated = runtimeOn(lake, { query: { eventTime: '/at' } });
    await finishSteps(dated);
    expect((await cellsOf(lake, 'date'))[0]).toEqual([new Date('2020-01-02')]);
    expect((await tableStatus(dated, STREAM)).unfit).toEqual({ date: 1 });
    await finishSteps(runtimeOn(lake, { query: { eventTime: '/at', nested: 'flatten' } }));
    expect(await cellsOf(lake, 'a_b')).toEqual([[1n], [null]]);
  });

  test('a contract adds and retypes columns with no new record', async () => {
    const { lake, runtime } = await tableOf(['{"n":"n/a"}', '{"n":5}']);
    await push(runtime, { n: { type: 'integer' }, note: { type: 'string' } });
    expect(await typesIn(lake)).toEqual({ n: 'long', note: 'string' });
    expect(await cellsOf(lake, 'n')).toEqual([[null], [5n]]);
  });

  test("while a contract's types await approval, the events that need them wait", async () => {
    const { lake, runtime } = await tableOf(['{"n":"n/a"}']);
    sizes.unapproved = 1;
    await push(runtime, { n: { type: 'integer' } });
    await land(runtime, 'typed', '{"n":5}');
    await land(runtime, 'other', '{"more":true}');
    await compact(runtime);
    expect(await idsIn(lake)).toEqual(['0', 'other']);
    await approveRewrite(runtime, STREAM);
    await finishSteps(runtime);
    expect(await cellsOf(lake, 'n', 'more')).toEqual([
      [null, null],
      [null, true],
      [5n, null],
    ]);
  });
});

describe('rebuilds', () => {
  const rebuild = async (runtime) => {
    await requestRebuild(runtime, STREAM);
    await finishSteps(runtime);
  };

  test('a blob that was left out gets its row once it is mended', async () => {
    const { lake, runtime, status } = await tableOf(['{"n":1}']);
    await land(runtime, 'bad', '[1]');
    const path = `raw/${STREAM}/bad.json`;
    lake.blobs.get(path).bytes[1]++;
    await compact(runtime);
    expect((await tableGate(lake, STREAM)).unreadable).toEqual(new Set([path]));
    expect((await status()).unreadable).toMatchObject({ count: 1, latest: [{ path }] });
    expect((await compactionChecks(lake))[0].detail).toContain(`1 of ${STREAM}`);
    lake.blobs.get(path).bytes[1]--;
    await rebuild(runtime);
    expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake));
    expect(await tableGate(lake, STREAM)).toEqual({ compacted: 2, unreadable: new Set() });
  });

  test('it keeps the rows whose blobs are gone, and brings back those of a lost file', async () => {
    const { lake, runtime } = await tableOf(['{"n":1}', '{"n":2}', '{"erased":3}']);
    await erase(runtime, '2');
    const expected = await rowsInTable(lake);
    lake.blobs.delete(`raw/${STREAM}/0.json`);
    const [, second] = (await readTable(lake, STREAM)).snapshot.files.keys();
    lake.blobs.delete(`tables/${STREAM}/${second}`);
    await rebuild(runtime);
    expect([await rowsInTable(lake), await typesIn(lake)]).toEqual([expected, { n: 'long' }]);
  });

  test("another engine's UPDATE stops the table, tells the sinks once, and is undone", async () => {
    const { lake, runtime, status } = await tableOf(['{"n":1}', '{"n":2}', '{"n":3}']);
    await optimize(lake, undefined, ([first, second]) => [
      first,
      first,
      { ...second, json: Buffer.from('{"n":9}') },
    ]);
    await land(runtime, 'later', '{"n":4}');
    await compact(runtime);
    await compact(runtime);
    expect(await status()).toMatchObject({ state: 'stopped', error: { code: 'table_changed' } });
    expect((await tableGate(lake, STREAM)).compacted).toBe(0);
    const stops = (await eventsIn(lake, STREAM)).filter(({ kind }) => kind === 'table.stopped');
    expect(stops).toHaveLength(1);
    expect((await compactionChecks(lake))[0]).toMatchObject({ state: 'failed' });
    await rebuild(runtime);
    expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake));
    expect((await status()).state).toBe('current');
    expect((await cellsOf(lake, '_sequence')).slice(0, 2)).toEqual([[1n], [2n]]);
  });

  test('a lost file holds up an erasure, but neither new rows nor the rebuild', async () => {
    const { lake, runtime, status } = await tableOf(['{"n":1}', '{"n":2}']);
    const [first] = (await readTable(lake, STREAM)).snapshot.files.keys();
    lake.blobs.delete(`tables/${STREAM}/${first}`);
    await expect(erase(runtime, '0')).rejects.toThrow('has been deleted or overwritten');
    await land(runtime, 'later', '{"n":3}');
    await expect(compact(runtime)).rejects.toThrow('has been deleted or overwritten');
    expect(await status()).toMatchObject({ state: 'failing', rows: 3 });
    await rebuild(runtime);
    expect(await erase(runtime, '0')).toBe(0);
    expect([await idsIn(lake), (await status()).state]).toEqual([['1', 'later'], 'current']);
  });

  test('a stream where nothing has landed gets no table', async () => {
    const { lake, runtime, status } = await tableOf([]);
    await rebuild(runtime);
    expect(await status()).toMatchObject({ state: 'current', served: 1 });
    await land(runtime, 'first', '{}');
    await compact(runtime);
    expect([await idsIn(lake), (await status()).version]).toEqual([['first'], 0]);
  });

  test('keys that differ in case keep their columns', async () => {
    const { lake, runtime } = await tableOf(['{"n":1}']);
    await land(runtime, 'later', '{"N":"x","n":2}');
    await compact(runtime);
    await erase(runtime, '0');
    await rebuild(runtime);
    expect(await typesIn(lake)).toEqual({ n: 'long', N_2: 'string' });
  });

  test('a table whose folder was deleted is made again', async () => {
    const { lake, runtime } = await tableOf(['{"n":1}', '{"n":2}']);
    for (const path of lake.blobs.keys()) if (path.startsWith('tables/')) lake.blobs.delete(path);
    await rebuild(runtime);
    expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake));
  });
});
