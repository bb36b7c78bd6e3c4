import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { expect, test, vi } from 'vitest';
import { sha256 } from '../../src/lake/digest.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { LandedFile } from '../../src/sources/batches/landed-file.ts';
import { changeBatch, listBatches } from '../../src/sources/batches/log.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { memberOf, storePiece } from '../../src/sources/pulls/api/pieces.ts';
import { ndjsonOf } from '../../src/sources/pulls/api/records.ts';
import {
  BATCH,
  entriesOf,
  readSegment,
  scopeOf,
  storeSegment,
  WORDS,
} from '../../src/sources/pulls/landed/digests.ts';
import type { Run } from '../../src/sources/pulls/run.ts';
import { changeState, readState } from '../../src/sources/pulls/state.ts';
import { finish, logOf } from '../support/batches.ts';
import { blobsUnder, failWrite, pullsOn, startApi, status } from '../support/pulls.ts';

const range = (length: number) => Array.from({ length }, (_, id) => ({ id }));
const [A, B, C] = [
  { id: 1, v: 'a' },
  { id: 1, v: 'b' },
  { id: 2, v: 'c' },
];
const incremental = { param: 'since', field: '/at' };
const sensitive = { secret: 'PII', drop: ['/email'] };

async function sourceWith(settings: object = {}, stream: object = {}, others: object = {}) {
  const source = { records: [] as { id?: unknown; at?: number }[], isDown: false };
  const api = await startApi(({ url }) => {
    if (url.pathname !== '/') return [{ path: url.pathname }];
    const since = url.searchParams.get('since') ?? '';
    if (source.isDown) return status(400);
    return source.records.filter(({ at }) => !(Number(at) < Number(since)));
  });
  const orders = { url: api.url, records: '', ...settings };
  const followers = Object.entries(others).map(([name, pull]) => [
    name,
    { stream: `shop/${name}`, url: `${api.url}/{id}`, after: 'orders', ...pull },
  ]);
  const pulls = await pullsOn(
    { orders, ...Object.fromEntries(followers) },
    { streams: { 'shop/orders': stream } }
  );
  const runWith = (records: object[], request = {}) => {
    source.records = records;
    return pulls.run('orders', request);
  };
  const landed = async (records: object[], request = {}) =>
    pulls.rows(await runWith(records, request));
  return { ...pulls, api, source, runWith, landed };
}

test('a record lands once for as long as it stays the same', async () => {
  const { runWith, landed, table, lake } = await sourceWith({}, { key: 'id' });
  expect(await landed([A, C])).toEqual([A, C]);
  expect(await runWith([C, { v: 'a', id: 1 }])).toMatchObject({
    batches: [],
    counts: { records: 0, skipped: 2 },
  });
  expect(await landed([B, C])).toEqual([B]);
  expect(await landed([])).toEqual([]);
  expect(await landed([A, C])).toEqual([A]);
  expect(await table()).toEqual([A, C, B, A]);
  expect(Object.keys(await blobsUnder(lake, 'system/pulls/orders/digests/'))).toHaveLength(1);
});

test('a JSON list needs no setting to be compared, also with one that landed as a file', async () => {
  const stream = { key: 'id', supersede: false, sensitive };
  const { landed, runWith, runtime } = await sourceWith({ records: undefined }, stream);
  const redacted = { id: 3, email: 'ada@private.example' };
  for (const _ of ['first', 'duplicate'])
    expect((await runWith([A, redacted])).counts.files).toBe(1);
  runtime.config.streams['shop/orders'].supersede = undefined;
  expect([await landed([A, redacted, C]), await landed([B, redacted, C])]).toEqual([[C], [B]]);
});

test('a JSON list that outgrows a page is a file, which the next list is compared with', async () => {
  const { landed, runWith } = await sourceWith({ records: undefined }, { key: 'id' });
  await landed([A]);
  const large = range(45).map(({ id }) => ({ id: id + 10, text: 'x'.repeat(100_000) }));
  expect(await runWith([B, C, ...large])).toMatchObject({
    counts: { files: 1 },
    rows: { accepted: 47 },
  });
  expect(await landed([A, C])).toEqual([A]);
});

test('equal records count separately', async () => {
  const { landed } = await sourceWith();
  expect(await landed([A, A])).toEqual([A, A]);
  expect(await landed([A, C, A, A])).toEqual([C, A]);
  expect(await landed([A, A, A, C])).toEqual([]);
});

test('with skipUnchanged: false, every run lands all', async () => {
  const { landed } = await sourceWith({ skipUnchanged: false });
  expect([await landed([A]), await landed([A])]).toEqual([[A], [A]]);
});

test('an old dead letter that is run again lands nothing twice', async () => {
  const { source, runWith, landed } = await sourceWith();
  source.isDown = true;
  const failed = await runWith([A]);
  source.isDown = false;
  await runWith([A]);
  expect(await landed([A, C], { retry: failed.id })).toEqual([C]);
});

test.each([
  ['superseded', { supersededBy: 'another' }, [A]],
  ['erased', { manifest: undefined, outputs: [] }, [A]],
])('a record lands again once its batch is %s', async (_, change, again) => {
  const { runWith, landed, runtime } = await sourceWith();
  const [first = ''] = (await runWith([A])).batches;
  await runWith([A, C]);
  await changeBatch(runtime, first, (batch) => ({ ...batch, ...change }));
  expect([await landed([A, C]), await landed([A, C])]).toEqual([again, []]);
});

test.each([
  ['withdrawn', [A]],
  ['restored', []],
])('after its batch is %s, a record has one live copy', async (action, again) => {
  const { runWith, landed, table, runtime, lake } = await sourceWith();
  const [first = ''] = (await runWith([A])).batches;
  await finish(runtime, (await withdraw(runtime, await logOf(lake, first), { sender: 'test' })).id);
  if (action === 'restored') {
    await finish(runtime, (await restore(runtime, await logOf(lake, first), 'test', undefined)).id);
  }
  expect([await landed([A]), await table()]).toEqual([again, [A]]);
});

test('what retention deletes from raw/ is still in the table, and does not land again', async () => {
  const { runWith, landed, lake } = await sourceWith();
  await runWith([A]);
  for (const path of Object.keys(await blobsUnder(lake, 'raw/'))) await lake.remove(path);
  expect(await landed([A])).toEqual([]);
});

test('the record at the cursor does not come back after an erasure', async () => {
  const { runWith, landed, runtime } = await sourceWith({ incremental });
  const [first = ''] = (await runWith([{ at: 1 }])).batches;
  await changeBatch(runtime, first, (batch) => ({ ...batch, manifest: undefined, outputs: [] }));
  expect(await landed([{ at: 1 }])).toEqual([]);
});

test.each(['run', 'replay'])(
  'after a failed batch, a %s first leaves each record once',
  async (first) => {
    const { runWith, runtime, lake, table } = await sourceWith({}, { key: 'none', maxRejected: 0 });
    const [failed = ''] = (await runWith([A, C])).batches;
    runtime.config.streams['shop/orders'].key = 'id';
    const replay = async () =>
      finish(runtime, (await replayBatch(runtime, await logOf(lake, failed), 'test')).id);
    if (first === 'replay') await replay();
    await runWith([A, C]);
    if (first === 'run')
      await expect(replay()).rejects.toMatchObject({ code: 'nothing_to_replay' });
    expect(await table()).toEqual([A, C]);
  }
);

test('a replay at any moment of a run leaves each record once', async () => {
  const outcomes = new Set();
  for (let steps = 0, hasEnded = false; !hasEnded; steps++) {
    const pulls = await sourceWith({}, { key: 'none', maxRejected: 0 });
    const { runtime, lake } = pulls;
    const [failed = ''] = (await pulls.runWith([A, C])).batches;
    runtime.config.streams['shop/orders'].key = 'id';
    const run = await pulls.start('orders');
    for (let taken = 0; taken < steps; taken++) await pulls.step(run);
    hasEnded = (await pulls.active('orders'))?.phase === 'await';
    const replay = await replayBatch(runtime, await logOf(lake, failed), 'test').catch((e) => e);
    outcomes.add(replay.code ?? 'replayed');
    await pulls.complete(run);
    if (replay.id) await finish(runtime, replay.id);
    expect(await pulls.table(), `after ${steps} steps`).toEqual([A, C]);
  }
  expect([...outcomes]).toEqual(['replayed', 'pull_running', 'nothing_to_replay']);
});

test.each(['replay', 'run'])(
  'after a run that failed between two batches, a %s first leaves each record once',
  async (first) => {
    const pulls = await sourceWith({}, { key: 'none', maxRejected: 0 });
    const { runtime, lake, runWith, table } = pulls;
    const [gone, others] = [{ id: 'gone' }, range(127)];
    const [failed = ''] = (await runWith([gone, A, C])).batches;
    runtime.config.streams['shop/orders'].key = 'id';

    const run = await pulls.start('orders');
    const pieces = await pMap([A, ...others, C], (record) => {
      const lines = ndjsonOf([Buffer.from(JSON.stringify(record))]);
      return storePiece({ runtime, run }, [{ lines, scope: scopeOf([]), count: 1 }]);
    });
    await changeState(lake, 'orders', (state) => ({
      ...state,
      run: { ...run, phase: 'land', http: { sets: 1, pieces } },
    }));
    while ((await pulls.active('orders'))?.batches.length === 0) await pulls.step(run);
    runtime.config.pulls.orders.url += '?changed';
    expect((await pulls.complete(run)).error?.code).toBe('pull_changed');
    expect(await table()).toEqual([A, ...others]);

    if (first === 'run') await runWith([A, ...others, C]);
    await finish(runtime, (await replayBatch(runtime, await logOf(lake, failed), 'test')).id);
    await runWith([A, ...others, C]);
    const texts = (records: object[]) => records.map((each) => JSON.stringify(each)).sort();
    expect(texts(await table())).toEqual(texts([gone, A, ...others, C]));
  }
);

test('a run does not end while a replay would double what it has landed', async () => {
  const pulls = await sourceWith({}, { key: 'none', maxRejected: 0 });
  const { runtime, lake, source } = pulls;
  const [failed = ''] = (await pulls.runWith([A, C])).batches;
  runtime.config.streams['shop/orders'].key = 'id';
  source.records = [A];
  const run = await pulls.start('orders');
  while ((await pulls.active('orders'))?.batches.length === 0) await pulls.step(run);

  const broken = vi.spyOn(LandedFile, 'open').mockRejectedValue(new TypeError('Broken'));
  for (let steps = 0; steps < 20; steps++) {
    runtime.clock.ahead += (await pulls.step(run)).waitMs ?? 0;
  }
  broken.mockRestore();
  const replay = async () => replayBatch(runtime, await logOf(lake, failed), 'test');
  await expect(replay()).rejects.toMatchObject({ code: 'pull_running' });
  await pulls.complete(run);
  await finish(runtime, (await replay()).id);
  expect(await pulls.table()).toEqual(expect.arrayContaining([A, C]));
  expect(await pulls.table()).toHaveLength(2);
});

test('a replay that read its batch before a run took the records lands none of them', async () => {
  const { runWith, runtime, lake, table } = await sourceWith({}, { key: 'none', maxRejected: 0 });
  const stale = await logOf(lake, (await runWith([A, C])).batches[0]);
  runtime.config.streams['shop/orders'].key = 'id';
  await runWith([A, C]);
  await expect(replayBatch(runtime, stale, 'test')).rejects.toMatchObject({
    code: 'nothing_to_replay',
  });
  expect(await table()).toEqual([A, C]);
});

test.each([{}, { sensitive }])(
  'with %j, a failed batch of which a run has some again replays only the rest',
  async (stream) => {
    const pulls = await sourceWith({}, { key: 'none', maxRejected: 0, ...stream });
    const { runWith, runtime, lake, table } = pulls;
    const gone = { id: 3, v: 'gone' };
    const [failed = ''] = (await runWith([gone, C, A])).batches;
    runtime.config.streams['shop/orders'].key = 'id';
    await runWith([B, C]);
    expect(await table()).toEqual([B, C]);
    const replay = await replayBatch(runtime, await logOf(lake, failed), 'test');
    await finish(runtime, replay.id);
    expect(await pulls.rows({ batches: [replay.id] })).toEqual([gone, A]);
    expect((await runWith([B, C])).batches).toEqual([]);
  }
);

test('a rejected row waits for its replay, and fails no later run', async () => {
  const { runWith } = await sourceWith({}, { key: 'id' });
  const records = [A, C, { id: null }];
  const { batches } = await runWith(records);
  expect(await runWith(records)).toMatchObject({
    state: 'done',
    batches: [],
    notes: [expect.stringContaining(batches[0])],
  });
});

test('a backfill, and a run after a change of field, land only what no run has landed', async () => {
  const { landed, runtime } = await sourceWith({
    incremental: { ...incremental, format: 'seconds' },
  });
  const at = (...times: number[]) => times.map((time) => ({ at: time, seq: time }));
  for (const last of [2, 3, 4]) await landed(at(2, 3, 4).filter((each) => each.at <= last));
  expect(await landed(at(1, 2, 3, 4, 5), { from: '1970-01-01' })).toEqual(at(1, 5));
  expect(await landed(at(1, 2, 3, 4, 5), { from: '1970-01-01' })).toEqual([]);
  expect(await landed(at(1, 2, 3, 4, 5, 6))).toEqual(at(6));
  runtime.config.pulls.orders.incremental.field = '/seq';
  expect(await landed(at(1, 2, 3, 4, 5, 6, 7))).toEqual(at(7));
});

test('any number of records at the cursor are recognised', async () => {
  const { runWith } = await sourceWith({ incremental });
  const records = range(10_001).map(({ id }) => ({ id, at: 1 }));
  await runWith(records);
  expect((await runWith(records)).counts).toMatchObject({ records: 0, skipped: 10_001 });
});

test('with the time as the cursor, what changed during a run does not come twice', async () => {
  const { landed } = await sourceWith({ incremental: { param: 'after' } });
  expect([await landed([A]), await landed([A, C])]).toEqual([[A], [C]]);
});

test('skipped records give parameters as their rows would, and deleted ones give none', async () => {
  const stream = { mapping: { fields: { number: 'id' } }, key: 'number', sensitive };
  const pulls = await sourceWith({}, stream, { lines: { parameters: { id: '/number' } } });
  const asked = async (records: object[]) => {
    await pulls.runWith(records);
    pulls.api.seen.length = 0;
    await pulls.complete((await pulls.active('lines')) as Run);
    return pulls.api.seen.map(({ url }) => url.pathname).sort();
  };
  expect(await asked([{ id: 1 }, { id: 2, email: 'ada@private.example' }])).toEqual(['/1', '/2']);
  for (const _ of [1, 2]) {
    expect(await asked([{ id: 2, email: 'ada@private.example' }, { id: 3 }])).toEqual(['/2', '/3']);
  }
  expect(await pulls.table('shop/lines')).toHaveLength(3);
  const inputs = Object.values(await blobsUnder(pulls.lake, 'system/pulls/lines/inputs/'));
  expect(inputs.map((blob) => JSON.parse(String(blob)).sets)).toEqual([[['2'], ['3']]]);
});

test('records are compared with the last that came for the same parameters', async () => {
  const source = { order: 0, line: A };
  const api = await startApi(({ url }) =>
    url.pathname === '/' ? [{ id: source.order, at: api.seen.length }] : [source.line]
  );
  const pulls = await pullsOn({
    orders: { url: api.url, incremental },
    lines: {
      stream: 'shop/lines',
      url: `${api.url}/{id}`,
      after: 'orders',
      parameters: { id: '/id' },
    },
  });
  const landed: unknown[] = [];
  for (const [order, line] of [
    [1, A],
    [2, A],
    [1, A],
    [1, B],
    [2, A],
    [1, A],
  ] as const) {
    Object.assign(source, { order, line });
    await pulls.run('orders');
    landed.push(await pulls.rows(await pulls.complete((await pulls.active('lines')) as Run)));
  }
  expect(landed).toEqual([[A], [A], [], [B], [], [A]]);
});

test('the cursor does not pass over the records of parameters that a run did not have', async () => {
  const source = { orders: [1], lines: { '/1': [{ at: 5 }], '/2': [{ at: 1 }] } };
  const api = await startApi(({ url }) =>
    url.pathname === '/'
      ? source.orders.map((id) => ({ id }))
      : source.lines[url.pathname].filter(({ at }) => at >= Number(url.searchParams.get('since')))
  );
  const lines = { stream: 'shop/lines', url: `${api.url}/{id}`, after: 'orders', incremental };
  const pulls = await pullsOn({
    orders: { url: api.url, records: '' },
    lines: { ...lines, parameters: { id: '/id' } },
  });
  const asked: string[] = [];
  for (const orders of [[1], [2], [1, 2]]) {
    source.orders = orders;
    await pulls.run('orders');
    api.seen.length = 0;
    await pulls.complete((await pulls.active('lines')) as Run);
    asked.push(...api.seen.map(({ url }) => url.pathname + url.search));
  }
  expect(asked).toEqual(['/1', '/2', '/1', '/2?since=5']);
  expect(await pulls.table('shop/lines')).toEqual([{ at: 5 }, { at: 1 }]);
});

test('a pull with parameters knows what runs without digests have landed', async () => {
  let order = 0;
  const api = await startApi(({ url }) =>
    url.pathname === '/' ? [{ id: order }] : [{ at: 1, of: url.pathname }]
  );
  const lines = { stream: 'shop/lines', url: `${api.url}/{id}`, after: 'orders', incremental };
  const pulls = await pullsOn({
    orders: { url: api.url, records: '' },
    lines: { ...lines, parameters: { id: '/id' } },
  });
  for (order of [1, 2, 3, 4, 1, 3, 2]) {
    await pulls.run('orders');
    await pulls.complete((await pulls.active('lines')) as Run);
    if (order === 3 && (await pulls.table('shop/lines')).length === 3)
      await changeState(pulls.lake, 'lines', (state) => ({ ...state, landed: undefined }));
  }
  expect((await pulls.table('shop/lines')).map(({ of }) => of)).toEqual(['/1', '/2', '/3', '/4']);
});

test('the rows of a failed batch give parameters once it is replayed', async () => {
  const stream = { key: 'none', maxRejected: 0 };
  const pulls = await sourceWith({ incremental }, stream, { lines: { parameters: { id: '/id' } } });
  const [failed = ''] = (await pulls.runWith([{ id: 1, at: 1 }])).batches;
  const { runtime, lake } = pulls;
  runtime.config.streams['shop/orders'].key = 'id';
  await finish(runtime, (await replayBatch(runtime, await logOf(lake, failed), 'test')).id);
  await pulls.runWith([{ id: 2, at: 2 }]);
  await pulls.complete((await pulls.active('lines')) as Run);
  expect(await pulls.table('shop/lines')).toEqual([{ path: '/1' }, { path: '/2' }]);
});

test.each([
  [{}, true],
  [{ sensitive }, false],
])('on a stream with %j, a digest can be guessed: %s', async (stream, isPlain) => {
  const { landed, lake } = await sourceWith({}, stream);
  const record = { email: 'ada@private.example', id: 1 };
  await landed([record]);
  const stored = Buffer.concat(Object.values(await blobsUnder(lake, 'system/pulls/')));
  expect(stored.includes(sha256(JSON.stringify(record)).slice(0, 24), 'hex')).toBe(isPlain);
  expect(await landed([record])).toEqual([]);
});

test.each([
  ['its file', { sensitive }, 'nothing/'],
  ['its parts', {}, 'landing/'],
])('where the last run stored no digests, they are read from %s', async (_, stream, deleted) => {
  const { landed, lake } = await sourceWith({}, stream);
  const kept = { id: 3, email: 'ada@private.example', list: [1, { a: 'b c' }] };
  await landed([A, A, kept]);
  await changeState(lake, 'orders', (state) => ({ ...state, landed: undefined }));
  for (const path of Object.keys(await blobsUnder(lake, deleted))) await lake.remove(path);
  expect(await landed([A, C, A, kept])).toEqual([C]);
});

test('a backfill reads the digests of all runs that stored none', async () => {
  const { landed, lake } = await sourceWith({ incremental: { ...incremental, format: 'seconds' } });
  for (const at of [2, 3, 4]) await landed([{ at }]);
  await changeState(lake, 'orders', (state) => ({ ...state, landed: undefined }));
  const all = [1, 2, 3, 4, 5].map((at) => ({ at }));
  expect(await landed(all)).toEqual([{ at: 5 }]);
  expect(await landed(all, { from: '1970-01-01' })).toEqual([{ at: 1 }]);
});

test('only what changed lands, whichever write to the lake is the last', async () => {
  const { source, start, complete, rows, runWith, lake } = await sourceWith();
  await runWith([A, A]);
  for (let fatal = 0, hasFailed = true; hasFailed; fatal++) {
    source.records = [A, { id: 100 + fatal }, A];
    const run = await start('orders');
    const fault = failWrite(lake, fatal);
    expect(await rows(await complete(run).catch(() => complete(run)))).toEqual([
      { id: 100 + fatal },
    ]);
    fault.restore();
    hasFailed = fault.hasFailed();
  }
});

test('a snapshot skips nothing, and replaces the last only when it is whole', async () => {
  const { source, runWith, table } = await sourceWith({}, { supersede: true });
  await runWith([A, C]);
  expect((await runWith([B, C])).counts).toMatchObject({ records: 2, skipped: 0 });
  source.isDown = true;
  await runWith([]);
  expect(await table()).toEqual([B, C]);
  source.isDown = false;
  expect((await runWith([])).state).toBe('done');
  expect(await table()).toEqual([]);
});

test.each([true, false])(
  'a first snapshot replaces a run that added (with digests: %s)',
  async (hasDigests) => {
    const { runWith, table, runtime, lake } = await sourceWith();
    await runWith([A]);
    if (hasDigests) await runWith([A, C]);
    else await changeState(lake, 'orders', (state) => ({ ...state, landed: undefined }));
    runtime.config = configSchema.parse({
      ...runtime.config,
      streams: { 'shop/orders': { supersede: true } },
    });
    const append = vi.spyOn(runtime.journal, 'append');
    await runWith([A, B, C]);
    expect(append.mock.calls.flatMap(([, events]) => events.map(({ kind }) => kind))).not.toContain(
      'batch.held'
    );
    for (const { id } of (await listBatches(lake, 'shop/orders', {})).items)
      await finish(runtime, id);
    expect(await table()).toEqual([A, B, C]);
    expect(await blobsUnder(lake, 'system/pulls/orders/digests/')).toEqual({});
    await runWith([A, C]);
    expect(await table()).toEqual([A, C]);
  }
);

test('an incremental pull, its backfill and the pull after it never replace', async () => {
  const pulls = await sourceWith(
    { incremental: { ...incremental, format: 'seconds' } },
    { supersede: true },
    { lines: { stream: 'shop/orders', parameters: { id: '/at' } } }
  );
  for (const [at, request] of [[2], [3], [1, { from: '1970-01-01' }]] as const) {
    await pulls.runWith([{ at }], request);
    await pulls.complete((await pulls.active('lines')) as Run);
  }
  expect(await pulls.table()).toHaveLength(6);
});

/** A run that has fetched so many pieces, without the requests that this would take. */
async function withPieces(stream: object, lists: object[][][]) {
  const pulls = await sourceWith({}, stream);
  const runs: Run[] = [];
  for (const list of lists) {
    const run = await pulls.start('orders');
    const lines = list.map((records) =>
      Buffer.from(records.map((each) => `${JSON.stringify(each)}\n`).join(''))
    );
    const pieces = await Promise.all(
      lines.map((each) =>
        storePiece({ runtime: pulls.runtime, run }, [
          { lines: each, scope: '0123456789abcdef', count: 1e6 },
        ])
      )
    );
    await changeState(pulls.lake, 'orders', (state) => ({
      ...state,
      run: { ...run, phase: 'land', http: { sets: 1, pieces } },
    }));
    runs.push(await pulls.complete(run));
  }
  return { ...pulls, runs };
}

test('a snapshot that takes several steps is one batch', async () => {
  const list = range(140).map(({ id }) => [{ id, text: randomBytes(700).toString('hex') }]);
  const { runs, table } = await withPieces({ supersede: true, sensitive }, [[[A]], list]);
  expect(runs[1]?.batches).toHaveLength(1);
  expect(await table()).toEqual(list.flat());
});

test('records are recognised across the batches of a run, each copy once', async () => {
  const first = range(130).map((record) => [record, A]);
  const { runs, rows } = await withPieces({}, [first, [...first.toReversed(), [A, C]]]);
  expect(runs[0]?.batches).toHaveLength(2);
  expect(await rows(runs[1] as Run)).toEqual([A, C]);
});

test('a list that keeps its order is compared in reads that grow with its length', async () => {
  const GROUPS = 12;
  const { start, complete, runWith, rows, runtime, lake } = await sourceWith();
  const [batch] = (await runWith([A])).batches;
  const run = await start('orders');
  const step = { runtime, run };
  const scope = '0123456789abcdef';
  const [recent, pieces, changed] = [[], [], []];
  for (const { id: group } of range(GROUPS)) {
    const lines = range(2 ** 15).map(({ id }) => Buffer.from(`{"id":"${group}-${id}"}`));
    recent.push(await storeSegment(step, { batches: [batch], entries: entriesOf(lines, scope) }));
    changed.push({ id: group });
    lines[0] = Buffer.from(`{"id":${group}}`);
    const full = await storePiece(step, [{ lines: ndjsonOf(lines), scope, count: lines.length }]);
    pieces.push(full, ...Array(127).fill('none'));
  }
  await changeState(lake, 'orders', (state) => ({
    ...{ ...state, landed: { ...state.landed, recent } },
    run: { ...run, phase: 'land', http: { sets: 1, pieces } },
  }));
  const read = lake.read.bind(lake);
  const empty = { bytes: memberOf(new Uint8Array()), metadata: {} };
  let readings = 0;
  lake.read = async (path, ...rest) => {
    if (recent.some(({ name }) => path.endsWith(name))) readings++;
    return path.endsWith('.none') ? empty : read(path, ...rest);
  };
  expect(await rows(await complete(run))).toEqual(changed);
  expect(readings).toBeLessThanOrEqual(3 * GROUPS);
});

test('copies in more batches than a step reads are each checked', async () => {
  const { runWith, landed, runtime, lake } = await sourceWith();
  const records = range(520);
  const run = await runWith(records);
  const step = { runtime, run };
  const { landed: stored } = await readState(lake, 'orders');
  const { entries } = await readSegment(step, stored.recent[0]);
  const batches = records.map(({ id }) => (id % 100 === 10 ? `gone-${id}` : run.batches[0]));
  for (const { id } of records) entries[id * WORDS + BATCH] = id;
  const recent = [await storeSegment(step, { batches, entries })];
  await changeState(lake, 'orders', (state) => ({ ...state, landed: { ...stored, recent } }));
  expect(await landed(records)).toEqual(records.filter(({ id }) => id % 100 === 10));
});
