import { describe, expect, test, vi } from 'vitest';
import { sortable } from '../../src/consumers/records/ranks.ts';
import {
  inOrder,
  type KeyedVersion,
  type Latest,
  newestOf,
  versionReader,
  withVersion,
} from '../../src/consumers/records/versions.ts';
import { startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { DIALECTS, ddlOf, materializedSql } from '../../src/consumers/tables/ddl/statements.ts';
import { mayHoldKey } from '../../src/consumers/tables/files.ts';
import { readTable } from '../../src/consumers/tables/table.ts';
import { runErasure } from '../retention/support.ts';
import { rejectedOf, run, runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { afterDdl, currentOf, layoutOf, lines } from './current.ts';
import { erase } from './erasing.ts';
import { compact, land, liveRows, range } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const KEYED = { key: 'id', newestBy: 'at', deletedWhen: { '/deleted': true } };

let sent = 0;
async function send(runtime, ...records: unknown[]) {
  for (const record of records) await land(runtime, `p${sent++}`, JSON.stringify(record));
  await compact(runtime);
}

const versionOf = (settings, record: unknown) =>
  versionReader(settings)({
    ...{ id: 'a', path: 'raw/a/b/a.json', ordinal: 0, received: '2027-01-01T00:00:00.000Z' },
    json: Buffer.from(JSON.stringify(record)),
  });

test('ranks sort as text as they do as numbers', () => {
  const ranks = [
    ...['-1e999999999', '-120', '-12.5', '-12', '-12 -1', '-12 3', '-0.001', '0', '0 0', '1e-400'],
    ...['1', '1 9', '1 10', '1.05', '9', '10', '9007199254740992', '9007199254740993', '1e400'],
  ];
  expect(ranks.map(sortable).toSorted()).toEqual(ranks.map(sortable));
  expect(new Set(ranks.map(sortable)).size).toBe(ranks.length);
  expect(['1.50', '15e-1', '-0'].map(sortable)).toEqual(['1.5', '1.5', '0'].map(sortable));
});

test.each([
  [{ deleted: true }, { deleted: 'true' }, true],
  [{ deleted: true }, { deleted: false }, false],
  [{ '/s/op': ['D', 'X'] }, { s: { op: 'X' } }, true],
  [{ a: 1, b: 2 }, { a: 1 }, false],
  [{ gone_at: { not: null } }, { gone_at: '2026-01-01' }, true],
  [{ gone_at: { not: null } }, { gone_at: null }, false],
  [{ gone_at: { not: null } }, {}, false],
  [{}, {}, false],
])('deletedWhen %j on %j', (deletedWhen, record, isDeleted) => {
  expect(versionOf({ key: 'id', deletedWhen }, { id: 1, ...record })).toMatchObject({ isDeleted });
});

test('a bare delete takes effect, stale data does not undo it, and a re-creation does', async () => {
  const runtime = runtimeOn(memoryLake(), KEYED);
  await send(
    runtime,
    { id: 1, at: 9, v: 'a' },
    { id: 1, at: 10, v: 'b' },
    { id: 2, at: 1, v: 'x' }
  );
  await send(runtime, { id: 1, at: 8, v: 'late' }, { id: 2, v: 'no time' });
  expect(await currentOf(runtime)).toEqual(['1=b', '2=x']);
  await send(runtime, { id: 1, deleted: true }, { id: 1, at: 7, v: 'stale' });
  expect(await currentOf(runtime)).toEqual(['2=x']);
  await send(runtime, { id: 1, at: 11, v: 'again' });
  expect(await currentOf(runtime)).toEqual(['1=again', '2=x']);
});

test('the view, a sorted history and a store agree on any versions', async () => {
  let seed = 7;
  const below = (count: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % count;
  };
  const runtime = runtimeOn(memoryLake(), KEYED);
  for (const file of range(4)) {
    const records = range(200).map((n) => {
      const deleted = below(3) === 0;
      const at = deleted && below(2) ? undefined : [-1.5, 0, 2, 10, '2026-01-01'][below(5)];
      return { id: below(150), at, deleted, v: `${file}.${n}` };
    });
    await run(runtime, `${file}.ndjson`, lines(...records));
  }
  await compact(runtime);
  const all = (await liveRows(runtime.lake)).map((row) => ({
    ...(versionReader(KEYED)(row) as KeyedVersion),
    v: JSON.parse(Buffer.from(row.json).toString()).v,
  }));
  const expected = [...new Set(all.map(({ key }) => key))].flatMap((key) => {
    const versions = all.filter((each) => each.key === key);
    const newest = inOrder(versions).at(-1);
    const shuffled = versions
      .map((each) => ({ each, at: below(1000) }))
      .sort((a, b) => a.at - b.at);
    const latest = shuffled.reduce<Latest>((known, { each }) => withVersion(known, each), {});
    expect(newestOf(latest)).toBe(newest);
    return newest.isDeleted ? [] : `${key}=${newest.v}`;
  });
  expect(expected.length).toBeGreaterThan(50);
  expect((await currentOf(runtime)).sort()).toEqual(expected.sort());
});

test('each change of the settings rewrites the table, and fields make way for its columns', async () => {
  const lake = memoryLake();
  const under = async (settings: object) => {
    const runtime = runtimeOn(lake, settings);
    await compact(runtime);
    return runtime;
  };
  const plain = runtimeOn(lake);
  await send(
    plain,
    { id: 1, sku: 'A', at: 2, v: 'a', _deleted: 'no' },
    { id: 1, sku: 'B', at: 1, v: 'b', _deleted: 'yes' }
  );
  expect(ddlOf(await layoutOf(plain), 'duckdb')).not.toContain('_current');
  expect(await currentOf(await under({ key: 'id' }), '_deleted_2')).toEqual(['1=yes']);
  expect(await currentOf(await under({ key: 'id', newestBy: 'at' }))).toEqual(['1=a']);
  expect(await currentOf(await under({ key: 'sku' }))).toEqual(['A=a', 'B=b']);
  const deletedWhen = { _deleted: 'yes' };
  expect(await currentOf(await under({ key: 'sku', deletedWhen }))).toEqual(['A=a']);
  await under({ key: ['/sku'], deletedWhen });
  const { notes, snapshot } = await readTable(lake, STREAM);
  expect(notes.rewrites).toBe(4);
  const [file] = snapshot.files.values();
  expect([['A'], ['C'], ['C', 'B']].map((keys) => mayHoldKey(file, keys))).toEqual([
    true,
    false,
    true,
  ]);
  expect((await layoutOf(await under({}))).columns.map(({ name }) => name)).not.toContain('_key');
});

test('the MERGE follows updates, deletes, corrections and erasure, and writes only what changed', async () => {
  const runtime = runtimeOn(memoryLake(), { ...KEYED, supersede: 'same-name' });
  const merge = async (changes: number, expected: string[]) => {
    await compact(runtime);
    const sql = materializedSql(await layoutOf(runtime), 'duckdb');
    expect(await afterDdl(runtime, sql)).toEqual([{ Count: String(changes) }]);
    const copy = `SELECT _key || '=' || (_record->>'v') AS row FROM vendor_orders_current_copy ORDER BY 1`;
    expect((await afterDdl(runtime, copy)).map(({ row }) => row)).toEqual(expected);
  };
  await run(runtime, 'a.ndjson', lines(...[1, 2, 3].map((id) => ({ id, at: 1, v: 'a' }))));
  await merge(3, ['1=a', '2=a', '3=a']);
  await merge(0, ['1=a', '2=a', '3=a']);
  await run(runtime, 'b.ndjson', lines({ id: 1, at: 2, v: 'b' }, { id: 2, deleted: true }));
  await merge(2, ['1=b', '3=a']);
  await run(runtime, 'b.ndjson', lines({ id: 4, at: 2, v: 'c' }));
  await land(runtime, 'ada', '{"id":5,"at":1,"v":"ada"}');
  await merge(4, ['1=a', '2=a', '3=a', '4=c', '5=ada']);
  await erase(runtime, 'ada');
  await merge(1, ['1=a', '2=a', '3=a', '4=c']);
});

test('the MERGE follows a late redaction', async () => {
  const plain = runtimeOn(memoryLake(), KEYED);
  const merged = async (runtime) => {
    await afterDdl(runtime, materializedSql(await layoutOf(runtime), 'duckdb'));
    return afterDdl(runtime, `SELECT _record FROM vendor_orders_current_copy`);
  };
  await send(plain, { id: 1, at: 1, phone: '555' });
  expect(await merged(plain)).toEqual([{ _record: '{"at":1,"id":1,"phone":"555"}' }]);
  const sensitive = { secret: 'PII', drop: ['/phone'] };
  const runtime = { ...runtimeOn(plain.lake, { ...KEYED, sensitive }), env: { PII: 'set' } };
  const request = { stream: STREAM, by: 'test', dryRun: false, redacts: true };
  await runErasure(runtime, (await startErasure(runtime, request)).erasure);
  expect(await merged(runtime)).toEqual([{ _record: '{"at":1,"id":1}' }]);
});

describe("Debezium's envelope", () => {
  const change = (op: string, lsn: number, row: object) => ({
    ...{ op, source: { connector: 'postgresql', lsn, ts_ms: 5 }, ts_ms: 5 },
    ...(op === 'd' ? { before: row, after: null } : { before: null, after: row }),
  });
  const FEED = [
    change('u', 100, { id: 1, at: 7, v: 'second' }),
    change('u', 99, { id: 1, at: 7, v: 'first' }),
    change('r', 50, { id: 1, at: 6, v: 'snapshot' }),
    change('r', 50, { id: 2, at: 6, v: 'moves' }),
    // A change of the primary key, with only that in the log.
    change('d', 101, { id: 2, at: 0, v: null }),
    null,
    change('c', 101, { id: 3, at: 8, v: 'moved' }),
    { op: 't', source: { lsn: 102 } },
  ];

  test.each([
    [{ key: 'id' }, false],
    [{ key: '/after/id', newestBy: '/after/at' }, false],
    [{ key: 'id', newestBy: '/source/ts_ms', query: { nested: 'flatten' } }, false],
    [{ key: 'id', newestBy: 'at' }, true],
    [{ key: '/payload/after/id', query: { nested: 'flatten' } }, true],
  ])('mirrors a table with %j', async (settings, isWrapped) => {
    const runtime = runtimeOn(memoryLake(), { ...settings, maxRejected: '50%' });
    const wrapped = FEED.map((payload) => ({ schema: payload && { type: 'struct' }, payload }));
    const batch = await run(runtime, 'feed.ndjson', lines(...(isWrapped ? wrapped : FEED)));
    expect(await rejectedOf(runtime.lake, batch.id)).toMatchObject([
      { line: 8, message: expect.stringMatching('truncate') },
    ]);
    await compact(runtime);
    const sql = 'SELECT * EXCLUDE (_sequence, _received, _record) FROM vendor_orders_current';
    expect(await afterDdl(runtime, `${sql} ORDER BY id`)).toEqual([
      { id: '1', at: '7', v: 'second', _key: '1' },
      { id: '3', at: '8', v: 'moved', _key: '3' },
    ]);
    const table = await layoutOf(runtime);
    for (const dialect of DIALECTS) {
      expect(ddlOf(table, dialect)).toMatch(/^CREATE OR \w+ VIEW \S*vendor_orders_current\S AS$/m);
    }
  });

  test.each([
    [{ file: 'mysql-bin.000010', pos: 154, row: 2 }, '10 154 2'],
    [{ commit_lsn: '00000000:00000001:000a', change_lsn: null }, '65546 0 0'],
    [{ scn: '2868546' }, '2868546 0'],
    [{ ts_ms: 1700000000000 }, '1700000000000 0'],
    [{ lsn: null, ts_ms: 1700000000000 }, undefined],
  ])('is ordered by the position in %j', (source, rank) => {
    expect(versionOf({ key: 'id' }, { op: 'r', after: { id: 1 }, source })).toMatchObject({ rank });
  });

  test.each([
    ['id', { id: 'entry-1' }, false],
    ['/source/lsn', {}, false],
    ['id', { id: 2 }, true],
    ['/before/id', {}, true],
    [['/source/connector', 'id'], {}, true],
  ])('deletes only if the key %j of %j is that of its row', (key, own, isDeleted) => {
    expect(versionOf({ key }, { ...own, ...FEED[4] })).toMatchObject({ isDeleted });
  });

  test('is an ordinary record in a stream with no key', () => {
    expect(versionOf({}, FEED[4])).toMatchObject({ key: 'a', rank: undefined, isDeleted: false });
  });
});
