import { expect, test } from 'vitest';
import {
  readErasure,
  resumeErasures,
  startErasure,
} from '../../src/consumers/retention/erasure/record.ts';
import { changeCursor, FIRST_CURSOR } from '../../src/consumers/sinks/cursor.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { deliver, finish, run, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { rowsInZone } from '../tables/duckdb.ts';
import { compact, land, rowsInRaw } from '../tables/support.ts';
import {
  erase,
  erasureStep,
  fresh,
  HOOK,
  holdersOf,
  journal,
  reconcile,
  retain,
  runErasure,
} from './support.ts';

const MARK = 'Zq7secret';
/** A table's files and its log have new names after an erasure. */
const outsideTables = (paths: string[]) => paths.filter((path) => !path.startsWith('tables/'));
const zonesOf = (paths: string[]) => [...new Set(paths.map((path) => path.split('/')[0]))].sort();

async function landEverywhere(runtime, id: string, text: string) {
  await land(runtime, id, `{v: "${text}"}`, 'application/json5');
  await land(runtime, id, `v: ${text}\n`, 'application/yaml');
  await land(runtime, id, `{"v":"${text}"}\n{${text}\n`, 'application/x-ndjson');
  await expect(land(runtime, id, `{"${text}`)).rejects.toMatchObject({
    code: 'invalid_json',
  });
  // As a replay lands the rejected part, and rejects some of it again.
  await land(runtime, `${id}\x1frejected`, `["${text}"]\n[${text}\n`, 'application/x-ndjson');
}

test.each([
  ['a', ['a.b', 'a.json', 'ab', 'A']],
  ['é/'.repeat(100), [`${'é/'.repeat(100)}x`]],
])('an id leaves every zone, and look-alikes stay (%#)', async (id, others) => {
  const runtime = fresh();
  const { lake } = runtime;
  for (const other of others) await landEverywhere(runtime, other, 'innocent');
  await landEverywhere(runtime, id, MARK);
  await compact(runtime);
  const innocent = await holdersOf(lake, 'innocent');
  const marked = await holdersOf(lake, MARK);
  expect(zonesOf(marked)).toEqual(['landing', 'quarantine', 'raw', 'tables']);

  const dry = await erase(runtime, id, true);
  expect(await holdersOf(lake, MARK)).toEqual(marked);
  const real = await erase(runtime, id);
  expect(real).toMatchObject({ blobs: dry.blobs, zoneRows: 4, phase: 'done', by: 'test' });
  expect(dry.zoneRows).toBe(4);
  expect(await holdersOf(lake, MARK)).toEqual([]);
  expect(outsideTables(await holdersOf(lake, 'innocent'))).toEqual(outsideTables(innocent));
  expect(await rowsInZone(lake)).toEqual(await rowsInRaw(lake));
  const selection = { stream: '*', state: 'all', limit: 100 } as const;
  expect((await selectEntries(lake, selection)).items).toHaveLength(3 * others.length);
  expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { erasure: 4 } });
});

test('rows leave the table also after retention has deleted their payload', async () => {
  const runtime = fresh({ retention: { raw: { afterDays: 0 } } });
  await land(runtime, 'a', `"${MARK}"`);
  await compact(runtime);
  await retain(runtime);
  expect(await erase(runtime, 'a')).toMatchObject({ blobs: [], zoneRows: 1 });
  expect(await holdersOf(runtime.lake, MARK)).toEqual([]);
});

test('a batch goes with its replays and duplicates, and its file can land again', async () => {
  const runtime = fresh({ key: 'k', maxRejected: 5 });
  const { lake } = runtime;
  const file = `k,v\n1,${MARK}\n,${MARK}\n`;
  const first = await run(runtime, 'a.csv', file);
  const duplicate = await run(runtime, 'copy.csv', file);
  const child = await finish(fresh({}, lake), (await replayBatch(runtime, first, 'admin')).id);
  await run(runtime, 'other.csv', 'k,v\n2,innocent\n');
  await compact(runtime);
  expect(zonesOf(await holdersOf(lake, MARK))).toEqual(['landing', 'raw', 'system', 'tables']);
  const { batches } = await erase(runtime, child.id);
  expect(batches.sort()).toEqual([first.id, duplicate.id, child.id].sort());
  expect(await holdersOf(lake, MARK)).toEqual([]);
  expect(outsideTables(await holdersOf(lake, 'innocent'))).toHaveLength(2);
  expect(await rowsInZone(lake)).toEqual([expect.stringContaining('innocent')]);
  expect((await reconcile(runtime)).findings).toEqual([]);
  const again = await run(runtime, 'a.csv', file);
  expect([again.duplicateOf, again.outputs.length]).toEqual([undefined, 1]);
});

test('a running batch is refused, and the batch of another stream is left alone', async () => {
  const runtime = fresh();
  const id = await deliver(runtime, 'a.csv', `v\n${MARK}\n`);
  await expect(erase(runtime, id)).rejects.toThrow('when it has ended');
  await finish(runtime, id);
  const { erasure } = await startErasure(runtime, {
    stream: 'other/stream',
    id,
    by: '',
    dryRun: false,
  });
  while (!(await erasureStep(runtime, erasure, 'other/stream')).done);
  expect(await holdersOf(runtime.lake, MARK)).toHaveLength(2);
});

test('the schedule completes an erasure that crashed at any request', async () => {
  const seed = fresh();
  await landEverywhere(seed, 'a', MARK);
  await land(seed, 'b', '{}');
  await compact(seed);
  const { erasure } = await startErasure(seed, { stream: STREAM, id: 'a', by: '', dryRun: false });
  for (let crashAt = 1, hasCrashed = true; hasCrashed; crashAt++) {
    const blobs = new Map(seed.lake.blobs);
    let requests = 0;
    const failing = memoryLake(blobs, async () => {
      if (++requests >= crashAt) throw new Error('crash');
    });
    hasCrashed = await runErasure(fresh({}, failing), erasure).then(
      () => false,
      () => true
    );
    const runtime = fresh({}, memoryLake(blobs));
    expect((await reconcile(runtime)).findings).toEqual([]);
    await resumeErasures(runtime, new Date(Date.now() + 3600_000));
    expect(runtime.started).toHaveLength(hasCrashed ? 1 : 0);
    if (hasCrashed) await runErasure(runtime, runtime.started[0].split(' ')[1]);
    expect(await holdersOf(runtime.lake, MARK)).toEqual([]);
    expect(await pathsIn(runtime.lake, 'system/erasures/')).toEqual([]);
  }
}, 120_000);

test('a compaction that is overtaken at any request brings no row back', async () => {
  const seed = fresh();
  await land(seed, 'a', `"${MARK}"`);
  await land(seed, 'b', '{}');
  await journal(seed);
  for (let at = 1, requests = 1; requests >= at - 1; at++) {
    const blobs = new Map(seed.lake.blobs);
    const other = fresh({}, memoryLake(blobs));
    other.clock.ahead = 1000;
    requests = 0;
    const paused = memoryLake(blobs, async () => {
      if (++requests === at) await erase(other, 'a');
    });
    await compact(fresh({}, paused));
    if (requests < at) await erase(other, 'a');
    await compact(other);
    expect(await rowsInZone(other.lake)).toEqual([expect.stringContaining('b.json')]);
    expect(await holdersOf(other.lake, MARK)).toEqual([]);
  }
}, 120_000);

test.for([
  { when: 'a delivery that lost its runner has ended', quietMs: 30_000, isSlow: false },
  { when: 'a write that got no answer can no longer come', quietMs: 0, isSlow: true },
])('a record sink is cleared only when $when', async ({ quietMs, isSlow }) => {
  const runtime = fresh({ deliver: ['hook'] });
  runtime.config.sinks.hook = { type: 'table', sasUrl: 'TABLE' };
  runtime.awaitStep = async (kind) => new Date(kind === 'sink' ? Date.now() + quietMs : 0);
  await changeCursor(runtime.lake, HOOK, () => ({ ...FIRST_CURSOR, isSlow }));
  const { erasure } = await startErasure(runtime, {
    stream: STREAM,
    id: 'a',
    by: '',
    dryRun: false,
  });
  const step = () => erasureStep(runtime, erasure);
  while (!(await step()).waitMs);
  runtime.clock.ahead = 20_000;
  expect((await step()).waitMs).toBeGreaterThan(0);
  runtime.clock.ahead = 31_000;
  // The secret is no URL, so turning to the sink fails, and the record says so.
  await expect(step()).rejects.toThrow('TABLE');
  const { value } = await readErasure(runtime.lake, { stream: STREAM, erasure });
  expect(value).toMatchObject({ phase: 'sinks', error: expect.any(String) });
});

test('an erasure takes all of an id from the spool, though its listing comes in pages', async () => {
  const keys = new Set(['1', '2', '3']);
  const list = async ({ cursor = '' }) => {
    const [key, next] = [...keys].filter((each) => each > cursor);
    return { objects: key ? [{ key }] : [], truncated: next !== undefined, cursor: key };
  };
  const SPOOL = { list, delete: async (some: string[]) => some.map((key) => keys.delete(key)) };
  expect(await erase({ ...fresh(), env: { SPOOL } }, 'a')).toMatchObject({ spooled: 3 });
  expect([...keys]).toEqual([]);
});

test('a spooled webhook that drains during an erasure does not escape it', async () => {
  const runtime = fresh();
  const list = async () => {
    await land(runtime, 'a', `{"v":"${MARK}"}`);
    return { objects: [] };
  };
  await erase({ ...runtime, env: { SPOOL: { list } } }, 'a');
  expect(await holdersOf(runtime.lake, MARK)).toEqual([]);
});
