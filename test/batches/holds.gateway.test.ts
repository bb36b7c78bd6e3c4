import { describe, expect, test } from 'vitest';
import { decide } from '../../src/sources/batches/corrections/decide.ts';
import { listBatches } from '../../src/sources/batches/log.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { advance as recover } from '../../src/sources/recovery.ts';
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
import { eventsIn } from '../support/journal.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';

const HOUR = 3600_000;
const fresh = async (settings = {}) => runtimeOn((await freshLake()).lake, settings);

const DATED = 'sales-2027-01-03.csv';
const FIRST = csvRows(1, 500);
const OTHERS = csvRows(501, 3);
const ONE_MENDED = FIRST.replace('\n7,x', '\n7,y');
const ALL_MENDED = csvRows(1, 501, 'y');
const REVERSED = `id,v\n${ONE_MENDED.split('\n').slice(1, -1).reverse().join('\n')}\n`;
const NEW_KEY = { sender: 'vendor-2027', keyId: 'key_2' };

describe('a second file', () => {
  test.each([
    ['late rows under a dated name', DATED, DATED, OTHERS, { hours: 100 }, 'same_name'],
    ['a second version', DATED, 'sales-2027-01-03 (1).csv', OTHERS, {}, 'same_name'],
    ['late rows, with a key', DATED, DATED, OTHERS, { key: 'id' }, 'same_name'],
    [
      'a name that says so',
      DATED,
      'sales-2027-01-03_corrected.csv',
      OTHERS,
      {},
      'named_as_correction',
    ],
    ['such a name with no date', DATED, 'sales_fixed.csv', OTHERS, {}, 'named_as_correction'],
    [
      'such a name for a snapshot',
      'c.csv',
      'c_v2.csv',
      OTHERS,
      { supersede: true },
      'named_as_correction',
    ],
    ['a mended row from a new key', DATED, DATED, ONE_MENDED, NEW_KEY, 'shared_rows'],
    ['a mended column from a new key', DATED, DATED, ALL_MENDED, NEW_KEY, 'same_ids'],
    ['a mended column within hours', 'a.csv', 'a.csv', ALL_MENDED, { hours: 9 }, 'same_ids'],
    ['a mended row, days later', 'a.csv', 'a.csv', ONE_MENDED, { hours: 100 }, 'shared_rows'],
    ['the rows in reverse, under any name', 'a.csv', 'b.csv', REVERSED, {}, 'shared_rows'],
    [
      'the rows under an earlier date',
      DATED,
      'sales-2027-01-02.csv',
      ONE_MENDED,
      {},
      'shared_rows',
    ],
    [
      "another store's snapshot",
      'store_20240117.csv',
      'store_20240118.csv',
      OTHERS,
      { supersede: true },
      'doubtful_date',
    ],
    ['other rows under a plain name', 'returns.csv', 'returns.csv', OTHERS, {}, undefined],
    [
      "other rows under a store's number",
      'store_20240117.csv',
      'store_20240117.csv',
      OTHERS,
      {},
      undefined,
    ],
    ["a partner's rows under the same name", DATED, DATED, OTHERS, NEW_KEY, undefined],
    [
      "the next day's values for the same ids",
      'a.csv',
      'a.csv',
      ALL_MENDED,
      { hours: 24 },
      undefined,
    ],
    [
      "the next hour's, when due hourly",
      'a.csv',
      'a.csv',
      ALL_MENDED,
      { hours: 1, due: { schedule: '0 * * * *' } },
      undefined,
    ],
    ['the rows under a later date', DATED, 'sales-2027-01-04.csv', ONE_MENDED, {}, undefined],
    ['the rows, on a stream with a key', 'a.csv', 'a.csv', ONE_MENDED, { key: 'id' }, undefined],
    ['no rows', DATED, DATED, csvRows(1, 0), {}, undefined],
    [
      'a correction, where all files add',
      DATED,
      DATED,
      ONE_MENDED,
      { supersede: false },
      undefined,
    ],
  ])('with %s', async (_, name, secondName, second, options, reason) => {
    const { hours = 0, sender = 'vendor', keyId, ...settings } = options;
    const runtime = await fresh(settings);
    const first = await run(runtime, name, FIRST);
    runtime.clock.ahead = hours * HOUR;
    const { state, held, rows } = await run(runtime, secondName, second, { sender, keyId });
    expect([state, held?.reason]).toEqual([reason ? 'held' : 'done', reason]);
    expect(held?.resembles).toBe(reason && first.id);
    if (reason) expect(held.message).toContain('supersede');
    expect(await liveRecords(runtime)).toHaveLength(500 + (reason ? 0 : rows.accepted));
  });

  test('with ids 7 to 12 after 1 to 6 adds its rows, though another column repeats', async () => {
    const runtime = await fresh();
    const file = (first: number) =>
      `returnId,amount\n${[0, 1, 2, 3, 4, 5].map((n) => `${first + n},${n}0\n`).join('')}`;
    for (const first of [1, 7]) await run(runtime, 'returns.csv', file(first));
    expect(await liveRecords(runtime)).toHaveLength(12);
  });

  test('is compared by all of its rows, also when it takes several steps', async () => {
    const runtime = runtimeOn(memoryLake());
    const lines = Array.from(
      { length: 30_000 },
      (_, n) => `{"id":${n},"v":"${'x'.repeat(900)}"}\n`
    );
    await run(runtime, 'a.ndjson', lines.join(''));
    const { held } = await run(runtime, 'b.ndjson', lines.reverse().join(''));
    expect(held?.reason).toBe('shared_rows');
  });

  test("is not held for tomorrow's rows when that file happens to finish first", async () => {
    const runtime = await fresh();
    const today = await deliver(runtime, DATED, FIRST);
    await run(runtime, 'sales-2027-01-04.csv', ONE_MENDED);
    expect((await finish(runtime, today)).state).toBe('done');
  });

  test('is held when it corrects a batch that is itself held', async () => {
    const runtime = await fresh();
    await run(runtime, DATED, FIRST);
    const held = await run(runtime, DATED, ONE_MENDED);
    const third = await run(runtime, 'b.csv', REVERSED, { corrects: held.id });
    expect(third.held?.reason).toBe('same_name');
  });

  test.each(['Al,Ada,Turin\nBe,Bo,Oslo\nCe,Cy,Lima\n', 'Al,Ada,Turin\n'])(
    'with no header, %j, is held, and lands once its columns are named',
    async (body) => {
      const runtime = await fresh({ supersede: true });
      const first = await run(runtime, 'a.csv', 'code,name,city\nZ9,Zoe,Bern\n');
      const batch = await run(runtime, 'a.csv', body);
      expect(batch.held).toMatchObject({ reason: 'unknown_columns', resembles: first.id });
      expect(batch.held?.message).toContain(`make it replace batch ${first.id}`);
      const mended = runtimeOn(runtime.lake, {
        csv: { headerLine: 0, columns: ['code', 'name', 'city'] },
      });
      await decide(mended, batch, { action: 'add', by: 'admin' });
      expect(await liveRecords(mended)).toContainEqual({ code: 'Al', name: 'Ada', city: 'Turin' });
    }
  );
});

test('a run of holds neither hides the batch that they resemble nor blocks other files', async () => {
  const runtime = runtimeOn(memoryLake());
  await run(runtime, 'export.csv', csvRows(1, 50));
  for (let n = 1; n <= 20; n++) await run(runtime, `export-${n}.csv`, csvRows(1, 50 + n));
  await run(runtime, 'other.csv', OTHERS);
  expect(await liveRecords(runtime)).toHaveLength(53);
  expect((await listBatches(runtime.lake, STREAM, { state: 'held' })).items).toHaveLength(20);
});

test('a feed whose name looks like a version of another is held only until one file is added', async () => {
  const runtime = await fresh();
  await run(runtime, 'orders-2027-01-03.csv', csvRows(1, 5));
  const held = await run(runtime, 'new_orders-2027-01-03.csv', csvRows(11, 5));
  await finish(runtime, (await decide(runtime, held, { action: 'add', by: 'admin' })).id);
  await run(runtime, 'orders-2027-01-04.csv', csvRows(21, 5));
  await run(runtime, 'new_orders-2027-01-04.csv', csvRows(31, 5));
  expect(await liveRecords(runtime)).toHaveLength(20);
});

describe('a held batch', () => {
  async function holding(lake?) {
    const runtime = lake ? runtimeOn(lake) : await fresh();
    const first = await run(runtime, DATED, FIRST);
    const held = await run(runtime, DATED, OTHERS);
    const choose = (action) =>
      decide(runtime, held, {
        action,
        by: 'admin',
        corrects: action === 'replace' ? first.id : undefined,
      });
    return { runtime, first, held, choose };
  }

  test('publishes nothing, sends one notice, and leaves no open work', async () => {
    const { runtime, first, held } = await holding();
    await finish(runtime, held.id);
    expect(await pathsIn(runtime.lake, `raw/${STREAM}/${held.id}/`)).toEqual([]);
    expect(await pathsIn(runtime.lake, 'system/batches/open/')).toEqual([]);
    expect((await eventsIn(runtime.lake, STREAM)).slice(1)).toMatchObject([
      { kind: 'batch.held', data: { batch: held.id, reason: 'same_name', resembles: first.id } },
    ]);
  });

  test.each([
    ['add', 'done', 503],
    ['replace', 'done', 3],
    ['discard', 'failed', 500],
  ])('that gets "%s" after a year is %s, and leaves %i rows', async (action, state, count) => {
    const { runtime, held, choose } = await holding();
    runtime.clock.ahead = 365 * 24 * HOUR;
    await Promise.all([choose(action), choose(action)]);
    expect(await liveRecords(runtime)).toHaveLength(count);
    const batch = await logOf(runtime.lake, held.id);
    expect([batch.state, batch.held, batch.isClosed]).toEqual([state, undefined, true]);
    expect(await pathsIn(runtime.lake, 'system/batches/open/')).toEqual([]);
    expect(await pathsIn(runtime.lake, 'system/batches/held/')).toEqual([]);
    await expect(choose(action === 'add' ? 'discard' : 'add')).rejects.toMatchObject({
      code: 'batch_not_held',
    });
  });

  test('that was discarded is held again when it is replayed', async () => {
    const { runtime, held, choose } = await holding();
    await choose('discard');
    const child = await replayBatch(runtime, await finish(runtime, held.id), 'admin');
    expect((await finish(runtime, child.id)).held?.reason).toBe('same_name');
  });

  test('that came twice lands once, though both are added', async () => {
    const { runtime, choose } = await holding();
    const again = await run(runtime, DATED, OTHERS);
    await choose('add');
    await decide(runtime, again, { action: 'add', by: 'admin' });
    expect(await liveRecords(runtime)).toHaveLength(503);
  });

  test('does not replace a correction that came after it', async () => {
    const { runtime, first, choose } = await holding();
    await run(runtime, DATED, ONE_MENDED, { corrects: first.id });
    await choose('replace');
    expect(await liveRecords(runtime)).toContainEqual({ id: '7', v: 'y' });
    expect(await liveRecords(runtime)).toHaveLength(500);
  });

  test('is still found by recovery when a late runner closes the hold after a decision', async () => {
    let interrupt: (() => Promise<unknown>) | undefined;
    const lake = memoryLake(new Map(), async (path) => {
      const pending = path.startsWith('system/batches/open/') ? interrupt : undefined;
      if (pending) interrupt = undefined;
      await pending?.();
    });
    const { runtime, held, choose } = await holding(lake);
    interrupt = () => choose('add');
    await step(runtime, held.id);
    runtime.started.length = 0;
    runtime.clock.ahead = HOUR;
    await recover(runtime, '', () => {});
    expect(await liveRecords(runtime)).toHaveLength(503);
  });
});
