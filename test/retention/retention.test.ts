import { describe, expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { followersOf } from '../../src/consumers/followers.ts';
import { acknowledge } from '../../src/consumers/retention/acknowledge.ts';
import { deletedIn } from '../../src/consumers/retention/audit.ts';
import { closeLetter } from '../../src/consumers/sinks/letters.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { readJson, replaceJson } from '../../src/lake/json-blob.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { finish, logOf, run, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, land, range } from '../tables/support.ts';
import {
  DAY,
  deadLetter,
  deliverUpTo,
  erase,
  fresh,
  HOOK,
  journal,
  LETTER,
  RAW,
  reconcile,
  retain,
  runRule,
} from './support.ts';

const AT_ONCE = { afterDays: 0 };
const BOTH = { retention: { raw: AT_ONCE, originals: AT_ONCE } };
const stored = async ({ lake }) => [
  ...(await pathsIn(lake, 'landing/')),
  ...(await pathsIn(lake, 'raw/')),
];

test('no rule follows a stream unless it is on', () => {
  const rulesWith = (settings) =>
    followersOf(fresh(settings).config, STREAM).filter(({ kind }) => kind === 'retention');
  expect(rulesWith({})).toEqual([]);
  expect(rulesWith({ retention: { ...BOTH.retention, enabled: false } })).toEqual([]);
  expect(rulesWith(BOTH)).toHaveLength(2);
  expect(() => fresh({ retention: { raw: {} } })).toThrow('afterDays');
});

test('each rule waits for its age and for compaction, and a dry run writes nothing', async () => {
  const runtime = fresh({ retention: { originals: { afterDays: 1 }, raw: { afterDays: 3 } } });
  const { original } = await land(runtime, 'a', '{a: 1} // why', 'application/json5');
  await journal(runtime);
  expect(await retain(runtime)).toMatchObject({ deleted: [], waitsFor: ['its age', 'its age'] });
  runtime.clock.ahead = 2 * DAY;
  expect(await retain(runtime)).toMatchObject({ deleted: [], waitsFor: ['compaction', 'its age'] });
  await compact(runtime);
  const before = new Map(runtime.lake.blobs);
  expect((await retain(runtime, true)).deleted).toEqual([original]);
  expect(runtime.lake.blobs).toEqual(before);
  await retain(runtime);
  expect(await stored(runtime)).toEqual([`${RAW}a.json`]);
  runtime.clock.ahead = 4 * DAY;
  await runRule(runtime, 'raw');
  expect(await stored(runtime)).toEqual([]);
  expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { retention: 1 } });
});

test('a payload with no original is not held for its dead letter', async () => {
  const runtime = fresh({ retention: { originals: AT_ONCE }, deliver: ['hook'] });
  await land(runtime, 'a', '{}');
  await compact(runtime);
  await deadLetter(runtime.lake, 1, 0);
  await deliverUpTo(runtime.lake, 1);
  expect(await retain(runtime)).toMatchObject({ deleted: [], kept: [], waitsFor: [] });
});

test('a batch whose file is gone is not held for its dead letter', async () => {
  const runtime = fresh({ retention: { originals: AT_ONCE }, deliver: ['hook'] });
  const { file } = await run(runtime, 'a.csv', 'v\n1\n');
  await compact(runtime);
  await deadLetter(runtime.lake, 1, 0);
  await deliverUpTo(runtime.lake, 1);
  expect((await retain(runtime)).kept).toEqual(['It is in a dead letter of hook.']);
  await runtime.lake.remove(file.path);
  expect((await retain(runtime)).kept).toEqual([]);
});

test('a dead letter keeps its payload, and no other, until it is closed', async () => {
  const runtime = fresh({ ...BOTH, deliver: ['hook'] });
  for (const id of ['a', 'b']) await land(runtime, id, 'v\n1\n', 'text/csv');
  await compact(runtime);
  expect((await retain(runtime)).waitsFor).toContain('delivery to hook');
  expect(await stored(runtime)).toHaveLength(4);
  await deadLetter(runtime.lake, 1, 0);
  await deliverUpTo(runtime.lake, 1);
  expect((await retain(runtime)).kept).toContain('It is in a dead letter of hook.');
  expect(await stored(runtime)).toEqual([expect.stringMatching('/a\\.'), `${RAW}a.ndjson`]);
  await closeLetter(runtime, HOOK, LETTER);
  for (const rule of ['raw', 'originals']) await runRule(runtime, rule);
  expect(await stored(runtime)).toEqual([]);
  expect((await pathsIn(runtime.lake)).filter((path) => path.includes('/held/'))).toEqual([]);
});

test("a superseded batch's parts stay until the sinks have got its correction", async () => {
  const runtime = fresh({ retention: { raw: AT_ONCE }, deliver: ['hook'] });
  const { id, outputs } = await run(runtime, 'day.csv', 'k\na\nb\n');
  await run(runtime, 'day.csv', 'k\na\n', { corrects: id });
  await compact(runtime);
  await deliverUpTo(runtime.lake, 1);
  expect((await retain(runtime)).deleted).toEqual([]);
  await deadLetter(runtime.lake, 2, 0);
  await deliverUpTo(runtime.lake, 2);
  expect((await retain(runtime)).deleted).toEqual([]);

  // A busy stream always owes something, and what came later does not count.
  await closeLetter(runtime, HOOK, LETTER);
  runtime.clock.ahead = DAY;
  await land(runtime, 'later', '{}');
  await journal(runtime);
  expect((await retain(runtime)).deleted).toEqual(expect.arrayContaining(outputs));
});

test('an accepted payload that grows too long for a row is reported, and stays', async () => {
  const runtime = fresh({ retention: { raw: AT_ONCE } });
  const { path } = await land(runtime, 'grown', `[${'1e20,'.repeat(1_250_000)}0]`);
  await compact(runtime);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({
    rows: 0,
    unreadable: { latest: [{ path, reason: expect.stringContaining('26 MiB') }] },
  });
  expect(await retain(runtime)).toMatchObject({ deleted: [], kept: [expect.any(String)] });
  expect((await reconcile(runtime)).findings).toMatchObject([{ kind: 'missing', subject: path }]);
});

test('a marker that the lake refuses does not stop a rule', async () => {
  const runtime = fresh({ retention: { raw: AT_ONCE }, deliver: ['hook'] });
  await land(runtime, 'a', '{}');
  await compact(runtime);
  await deadLetter(runtime.lake, 1, 0);
  await deliverUpTo(runtime.lake, 1);
  await runRule(runtime, 'raw');
  await closeLetter(runtime, HOOK, LETTER);
  const { list } = runtime.lake;
  runtime.lake.list = (prefix, options) =>
    options?.cursor === 'refused'
      ? Promise.reject(new LakegateError('invalid_request', 'No.'))
      : list(prefix, options);
  const path = `system/retention/${STREAM}/raw/state.json`;
  const { value, etag } = await readJson(runtime.lake, path);
  await replaceJson(runtime.lake, path, { ...value, held: 'refused' }, etag);
  await runRule(runtime, 'raw');
  expect(await stored(runtime)).toEqual([]);
});

test('what did not reach the table stays', async () => {
  const runtime = fresh(BOTH);
  for (const id of ['damaged', 'lost']) await land(runtime, id, '{a: 1}', 'application/json5');
  await journal(runtime);
  runtime.lake.blobs.get(`${RAW}damaged.json`).bytes[4] ^= 1;
  await runtime.lake.remove(`${RAW}lost.json`);
  await compact(runtime);
  expect((await retain(runtime)).deleted).toEqual([]);
  expect(await stored(runtime)).toHaveLength(3);
});

test('an id that was erased and has landed again has its own age', async () => {
  const runtime = fresh({ retention: { raw: { afterDays: 2 }, originals: { afterDays: 2 } } });
  await land(runtime, 'a', '{a: 1}', 'application/json5');
  await compact(runtime);
  await erase(runtime, 'a');
  runtime.clock.ahead = 3 * DAY;
  await land(runtime, 'a', '{a: 1}', 'application/json5');
  await compact(runtime);
  expect((await retain(runtime)).deleted).toEqual([]);
  expect((await reconcile(runtime)).findings).toEqual([]);
  runtime.clock.ahead = 6 * DAY;
  expect((await retain(runtime)).deleted).toHaveLength(2);
});

test.each([
  ['application/json', 'application/x-ndjson'],
  ['application/x-ndjson', 'application/json'],
  ['application/yaml', 'application/json'],
])('the original of %s goes without that of %s under the same id', async (first, second) => {
  const mapping = { requests: true, fields: { v: { from: 'v' } } };
  const runtime = fresh({ retention: { originals: { afterDays: 2 } }, mapping });
  const older = await land(runtime, 'a', '{"v":1}', first);
  await compact(runtime);
  runtime.clock.ahead = 3 * DAY;
  const newer = await land(runtime, 'a', '{"v":2}', second);
  await compact(runtime);
  expect((await retain(runtime)).deleted).toEqual([older.original]);
  expect(await pathsIn(runtime.lake, 'landing/')).toEqual([newer.original]);
});

describe('a batch', () => {
  test('goes when every consumer has acknowledged it, and payloads stay', async () => {
    const rule = { acknowledgedBy: ['etl', 'audit'] };
    const runtime = fresh({ retention: { raw: rule, originals: rule } });
    await land(runtime, 'a', '{}');
    const batch = await run(runtime, 'a.csv', 'v\n1\n2\n');
    await compact(runtime);
    await acknowledge(runtime, batch, 'etl', 'key');
    await expect(acknowledge(runtime, batch, 'ETL', 'key')).rejects.toThrow('etl, audit');
    expect(await retain(runtime)).toMatchObject({
      deleted: [],
      kept: Array(2).fill('It is not yet acknowledged by audit.'),
    });
    await acknowledge(runtime, batch, 'audit', 'key');
    await retain(runtime);
    expect(await stored(runtime)).toEqual([`${RAW}a.json`]);
    expect((await reconcile(runtime)).findings).toEqual([]);
    // With an age, the payloads that the cursor has passed fall due after all.
    expect((await retain(fresh(BOTH, runtime.lake))).deleted).toEqual([`${RAW}a.json`]);
  });

  test("keeps a duplicate's file while it may have to be read", async () => {
    const runtime = fresh({ ...BOTH, supersede: true });
    await run(runtime, 'a.csv', 'v\n1\n');
    await run(runtime, 'a.csv', 'v\n1\n');
    const elsewhere = await run(runtime, 'b.csv', 'v\n1\n');
    await compact(runtime);
    await retain(runtime);
    expect(await stored(runtime)).toEqual([elsewhere.file.path]);
    await run(runtime, 'a.csv', 'v\n2\n');
    const revived = await finish(runtime, (await logOf(runtime.lake, elsewhere.id)).replayedBy);
    expect(revived).toMatchObject({ state: 'done', rows: { accepted: 1 } });
    await compact(runtime);
    await retain(runtime);
    expect(await stored(runtime)).toEqual([]);
    expect((await reconcile(runtime)).findings).toEqual([]);
  });

  test('keeps its file while rows are rejected, and for good if it failed', async () => {
    const strict = fresh({ ...BOTH, key: 'k', maxRejected: 1 });
    const batch = await run(strict, 'a.csv', 'k,v\n1,a\n,b\n');
    const failed = await run(strict, 'b.csv', 'k,v\n,a\n,b\n');
    expect([batch.rows.rejected, failed.state]).toEqual([1, 'failed']);
    await compact(strict);
    expect((await retain(strict)).kept).toEqual(['Its rejected rows need the file for a replay.']);
    const lenient = fresh(BOTH, strict.lake);
    const child = await finish(lenient, (await replayBatch(lenient, batch, 'admin')).id);
    expect(child.rows).toMatchObject({ accepted: 1, rejected: 0 });
    expect((await retain(lenient)).deleted).toEqual([]);
    await compact(lenient);
    await retain(lenient);
    expect(await stored(lenient)).toEqual([failed.file.path]);
  });
});

test('after a crash at any request, nothing is gone unrecorded, and the next run ends it', async () => {
  const seed = fresh(BOTH);
  await land(seed, 'a', 'v\n1\n', 'text/csv');
  await run(seed, 'a.csv', 'v\n1\n');
  await compact(seed);
  const all = await stored(seed);
  for (let crashAt = 1, hasCrashed = true; hasCrashed; crashAt++) {
    const blobs = new Map(seed.lake.blobs);
    let requests = 0;
    const failing = memoryLake(blobs, async () => {
      if (++requests >= crashAt) throw new Error('crash');
    });
    const broken = fresh(BOTH, failing);
    hasCrashed = await runRule(broken, 'raw')
      .then(() => runRule(broken, 'originals'))
      .then(
        () => false,
        () => true
      );
    const runtime = fresh(BOTH, memoryLake(blobs));
    const records = await Promise.all([1, 2].map((n) => deletedIn(runtime.lake, STREAM, n)));
    const known = [...(await stored(runtime)), ...records.flat().map(({ path }) => path)];
    expect(new Set(known)).toEqual(new Set(all));
    await retain(runtime);
    expect(await stored(runtime)).toEqual([]);
    expect((await reconcile(runtime)).findings).toEqual([]);
  }
});

test('a payload that lands again just before its deletion stays', async () => {
  const runtime = fresh({ retention: { raw: AT_ONCE } });
  await land(runtime, 'a', '1');
  await compact(runtime);
  const overtaken = memoryLake(runtime.lake.blobs, async (path) => {
    if (!path.startsWith('system/audit/')) return;
    await runtime.lake.remove(`${RAW}a.json`);
    await land(runtime, 'a', '2');
  });
  await retain(fresh(runtime.config.streams[STREAM], overtaken));
  expect(await stored(runtime)).toEqual([`${RAW}a.json`]);
});

test('steps are bounded, and a run with nothing due costs a few requests', async () => {
  let requests = 0;
  const runtime = fresh(
    { retention: { raw: AT_ONCE } },
    memoryLake(new Map(), async () => void requests++)
  );
  for (const n of range(1100)) await land(runtime, `${n}`, '{}');
  await compact(runtime);
  expect((await reconcile(runtime)).checked).toEqual({ blobs: 1100, rows: 1100, events: 1100 });
  expect((await retain(runtime, true)).deleted).toHaveLength(1100);
  expect((await retain(runtime)).pages).toBeGreaterThan(2);
  expect(await stored(runtime)).toEqual([]);
  requests = 0;
  await runRule(runtime, 'raw');
  expect(requests).toBeLessThan(8);
});
