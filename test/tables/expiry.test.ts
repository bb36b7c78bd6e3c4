import { expect, test, vi } from 'vitest';
import { auditFolder, auditPage } from '../../src/consumers/retention/audit.ts';
import { requestedStep } from '../../src/consumers/retention/run.ts';
import { follow } from '../../src/consumers/tables/job.ts';
import { requestRebuild } from '../../src/consumers/tables/requests.ts';
import { reconcile } from '../retention/support.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { stepOf } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { currentOf, layoutOf, lines } from './current.ts';
import { compact, finishSteps, land, liveRows, range } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});
// So that a search takes many steps, and stops within files.
vi.mock('../../src/consumers/tables/sizes.ts', async (original) => ({
  ...(await original()),
  ROWS_SCANNED: 70,
}));

const DAY = 86_400_000;
const OLD = '2020-01-01';
const NEW = '2999-01-01';
const DATED = { query: { eventTime: '/day' }, supersede: 'same-name' };
const KEYED = { ...DATED, key: 'id', newestBy: 'at', deletedWhen: { deleted: true } };
const RULE = { retention: { table: { afterDays: 30 } } };

const valuesIn = async (lake) =>
  (await liveRows(lake)).map(({ json }) => JSON.parse(Buffer.from(json).toString()).v).sort();

async function retain(runtime, dryRun: boolean) {
  let [rows, cursor] = [0, undefined];
  do {
    const page = await requestedStep(runtime, STREAM, { by: 'tester', dryRun, cursor });
    rows += page.rows?.count ?? 0;
    cursor = page.cursor;
  } while (cursor);
  await finishSteps(runtime);
  return rows;
}

test("old rows go, but no key's newest version, no delete that counts and none that hides another", async () => {
  const lake = memoryLake();
  const before = runtimeOn(lake, KEYED);
  const records = [
    { id: 1, at: 1, day: OLD, v: 'replaced' },
    { id: 1, at: 2, day: OLD, v: 'newest' },
    { id: 2, at: 1, day: OLD, v: 'replaced by a new one' },
    { id: 2, at: 2, day: NEW, v: 'new' },
    { id: 3, at: 1, day: OLD, v: 'before a delete' },
    { id: 3, at: 2, day: OLD, v: 'delete', deleted: true },
    { id: 4, at: 5, day: OLD, v: 'gives its rank' },
    { id: 4, day: OLD, v: 'bare delete', deleted: true },
    { id: 5, at: 2, day: OLD, v: 'hides the late one', deleted: true },
    { id: 5, at: 1, day: NEW, v: 'late' },
  ];
  for (const [n, record] of records.entries()) {
    await land(before, `p${n}`, JSON.stringify(record));
    if (n % 3 === 0) await compact(before);
  }
  await run(before, 'a.ndjson', lines({ id: 5, at: 3, day: OLD, v: 'to be corrected' }));
  await compact(before);

  const dry = runtimeOn(lake, { ...KEYED, retention: { ...RULE.retention, enabled: false } });
  expect(await retain(dry, true)).toBe(3);
  expect(await liveRows(lake)).toHaveLength(11);

  const runtime = runtimeOn(lake, { ...KEYED, ...RULE });
  runtime.clock.ahead = 1000;
  await retain(runtime, false);
  const kept = [1, 3, 5, 6, 7, 8, 9].map((n) => records[n].v);
  expect(await valuesIn(lake)).toEqual([...kept, 'to be corrected'].sort());
  const { items } = await auditPage(lake, auditFolder(STREAM, 'retention'), undefined);
  expect(items.reduce((sum, { rows }) => sum + rows.count, 0)).toBe(3);
  expect(items[0]).toMatchObject({ rule: 'table', by: 'tester', settings: { afterDays: 30 } });

  const stale = [3, 4].map((id) => ({ id, at: 1, day: NEW, v: 'stale' }));
  await run(runtime, 'a.ndjson', lines(...stale));
  await compact(runtime);
  expect(await currentOf(runtime)).toEqual(['1=newest', '2=new']);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('it leaves the current state of any versions, and a rebuild brings back only what was lost', async () => {
  let seed = 11;
  const below = (count: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % count;
  };
  const lake = memoryLake();
  const before = runtimeOn(lake, KEYED);
  for (const file of range(4)) {
    const records = range(100).map((n) => {
      const deleted = below(4) === 0;
      const at = deleted && below(2) ? undefined : 2 * file + below(4);
      return { id: below(60), at, deleted, day: below(8) > file ? OLD : NEW, v: `${file}.${n}` };
    });
    await run(before, `${file}.ndjson`, lines(...records));
    await compact(before);
  }
  const current = await currentOf(before);
  const runtime = runtimeOn(lake, { ...KEYED, ...RULE });
  const dry = runtimeOn(lake, { ...KEYED, retention: { ...RULE.retention, enabled: false } });
  const due = await retain(dry, true);
  expect(due).toBeGreaterThan(40);
  await compact(runtime);
  const left = await valuesIn(lake);
  expect(left).toHaveLength(400 - due);
  expect(await currentOf(runtime)).toEqual(current);
  expect((await reconcile(runtime)).findings).toEqual([]);

  await lake.remove((await layoutOf(runtime)).files[0].path);
  expect((await reconcile(runtime)).findings.map(({ kind }) => kind)).toContain('missing');
  await requestRebuild(before, STREAM);
  await finishSteps(before);
  expect(await valuesIn(lake)).toEqual(left);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('with no key, a whole date goes when it falls due, and the job wakes for that', async () => {
  const runtime = runtimeOn(memoryLake(), RULE);
  await land(runtime, 'ada', '{"v":"a"}');
  await compact(runtime);
  expect((await stepOf(follow, runtime, STREAM)).waitMs).toBeLessThanOrEqual(DAY);
  runtime.clock.ahead = 30 * DAY;
  await finishSteps(runtime);
  expect(await valuesIn(runtime.lake)).toEqual(['a']);
  runtime.clock.ahead = 31 * DAY;
  await finishSteps(runtime);
  expect(await valuesIn(runtime.lake)).toEqual([]);
  expect((await reconcile(runtime)).findings).toEqual([]);
  const [path] = await pathsIn(runtime.lake, `system/tables/${STREAM}/expired/`);
  expect(Buffer.from((await runtime.lake.read(path)).bytes).toString()).not.toContain('ada.json');
});

test('reconcile notices a wrong _key', async () => {
  const lake = memoryLake();
  const runtime = runtimeOn(lake, { key: 'a' });
  const other = runtimeOn(memoryLake(), { key: 'b' });
  for (const each of [runtime, other]) {
    await land(each, 'p', '{"a":1,"b":2}');
    await compact(each);
  }
  const [own, wrong] = await Promise.all([runtime, other].map(layoutOf));
  await lake.remove(own.files[0].path);
  await lake.create(own.files[0].path, (await other.lake.read(wrong.files[0].path)).bytes, {
    contentType: 'application/vnd.apache.parquet',
  });
  const details = (await reconcile(runtime)).findings.map(({ detail }) => detail);
  expect(details).toContain('Columns differ from the records: _key.');
});
