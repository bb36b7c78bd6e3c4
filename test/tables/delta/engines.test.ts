import { describe, expect, it } from 'vitest';
import { DAY_MS } from '../../../src/base/units.ts';
import { writeCheckpoint } from '../../../src/consumers/tables/delta/checkpoint.ts';
import { checkpointPath, commitPath } from '../../../src/consumers/tables/delta/log.ts';
import { maintain } from '../../../src/consumers/tables/delta/maintain.ts';
import { readSnapshot } from '../../../src/consumers/tables/delta/snapshot.ts';
import { keyStatistics } from '../../../src/consumers/tables/delta/statistics.ts';
import { type DeltaStep, deltaRs, hasDeltaRs } from '../../support/delta-rs.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import { rewritten } from '../parquet/support.ts';
import {
  appending,
  BYTES,
  coldLake,
  commitNext,
  dataFiles,
  FOLDER,
  maintainAll,
  merging,
  parquetFile,
  purgeAll,
  STREAM,
  stopped,
  type TestLake,
  WIDER,
} from './support.ts';

const TOTALS = 'select count(*) count, sum(n) sum from t';
const upTo = (last: number): number[] => Array.from({ length: last }, (_, index) => index + 1);
const totalsUpTo = (last: number) => [
  { count: BigInt(last), sum: BigInt((last * (last + 1)) / 2) },
];

async function appendEach(lake: TestLake, numbers: number[]): Promise<TestLake> {
  for (const n of numbers) {
    const change = { ...appending(await parquetFile(lake, [n])), transactions: { position: n } };
    await commitNext(lake, change);
    await maintainAll(lake);
  }
  return lake;
}

describe.skipIf(!hasDeltaRs)('delta-rs', () => {
  it('reads a table whose log was checkpointed, cleaned up and vacuumed', async () => {
    const lake = await appendEach(memoryLake(), upTo(95));
    const { files } = await readSnapshot(lake, STREAM);
    await commitNext(
      lake,
      merging(files.keys(), await parquetFile(lake, upTo(95), 'lakegate-a b.parquet'))
    );
    await appendEach(lake, upTo(103).slice(95));
    const trimmed = await parquetFile(lake, [104]);
    const stats = keyStatistics(JSON.parse(trimmed.stats));
    const snapshot = await commitNext(lake, {
      ...appending({ ...trimmed, stats }),
      schemaString: WIDER,
    });
    const later = new Date(Date.now() + 9 * DAY_MS);
    while ((await maintain(lake, STREAM, snapshot, later, new Set())).nextAt);
    expect(lake.blobs.has(commitPath(STREAM, 99))).toBe(false);
    expect(dataFiles(lake)).toHaveLength(10);
    const [all, old, filtered, [described], history] = await deltaRs(lake, STREAM, [
      TOTALS,
      { sql: TOTALS, version: 100 },
      "select n, more from t where n in (7, 97, 104) and name > 'name' order by n",
      { do: 'describe', version: 100, appIds: ['position'] },
      { do: 'history' },
    ]);
    expect([all, old]).toEqual([totalsUpTo(104), totalsUpTo(100)]);
    expect(filtered).toEqual([7n, 97n, 104n].map((n) => ({ n, more: null })));
    expect(described.transactions).toEqual({ position: 100n });
    expect(history[0]).toMatchObject({ operation: 'WRITE', readVersion: 103n });
  });

  it('optimizes, checkpoints, cleans up and vacuums, and Lakegate goes on', async () => {
    const lake = await appendEach(memoryLake(), upTo(6));
    await writeCheckpoint(lake, STREAM, await readSnapshot(lake, STREAM));
    const before = await readSnapshot(lake, STREAM);
    await deltaRs(lake, STREAM, [
      { do: 'optimize' },
      { do: 'setProperties', properties: { 'delta.logRetentionDuration': 'interval 0 seconds' } },
      { do: 'vacuum' },
      { do: 'checkpoint' },
      { do: 'cleanLog' },
    ]);
    expect(lake.blobs.has(commitPath(STREAM, 6))).toBe(false);
    for (const isolate of [lake, coldLake(lake)]) {
      const snapshot = await readSnapshot(isolate, STREAM);
      expect([...snapshot.files.keys()]).toEqual(dataFiles(lake));
      expect(snapshot.transactions).toEqual(before.transactions);
      expect(JSON.parse(snapshot.schemaString)).toEqual(JSON.parse(before.schemaString));
    }
    await appendEach(lake, [7, 8]);
    await purgeAll(lake);
    expect(await deltaRs(lake, STREAM, [TOTALS])).toEqual([totalsUpTo(8)]);
  });

  it('stops the table by changing its rows or its rules', async () => {
    const changes: [DeltaStep, RegExp][] = [
      [{ do: 'delete', where: 'n = 2' }, /version 3 \(DELETE\)/],
      [{ do: 'update', set: { name: "'other'" }, where: 'n = 2' }, /version 3 \(UPDATE\)/],
      [{ do: 'append', select: 'select * from t where n = 2' }, /version 3 \(WRITE\)/],
      [{ do: 'restore', to: 1 }, /version 3 \(RESTORE\)/],
      [{ do: 'addConstraint', name: 'positive', check: 'n > 0' }, /constraint/],
      [{ do: 'setProperties', properties: { 'delta.appendOnly': 'true' } }, /appendOnly/],
      [
        { do: 'setProperties', properties: { 'delta.enableDeletionVectors': 'true' } },
        /deletionVectors/,
      ],
    ];
    const original = await appendEach(memoryLake(), upTo(3));
    const lake = memoryLake();
    const streams = changes.map((_, index) => `shop/copy${index}`);
    for (const stream of streams) {
      for (const [path, blob] of original.blobs) {
        await lake.create(path.replace(FOLDER, `tables/${stream}/`), blob.bytes, blob);
      }
    }
    const steps = changes.flatMap(([step], index): DeltaStep[] =>
      [step, { do: 'checkpoint' as const }].map((step) => ({ ...step, stream: streams[index] }))
    );
    await deltaRs(lake, streams, steps);
    for (const [index, [, message]] of changes.entries()) {
      await expect(readSnapshot(lake, streams[index])).rejects.toMatchObject(stopped(message));
    }
  });
});

describe('a checkpoint that DuckDB has written again', () => {
  async function filesAfter(options: string, sql?: string) {
    const lake = await appendEach(memoryLake(), upTo(3));
    const snapshot = await readSnapshot(lake, STREAM);
    await writeCheckpoint(lake, STREAM, snapshot);
    const { path, bytes, etag } = lake.blobs.get(checkpointPath(STREAM, 2));
    await lake.replace(path, await rewritten(bytes, options, sql), BYTES, etag);
    await lake.remove(commitPath(STREAM, 0));
    const { files } = await readSnapshot(coldLake(lake), STREAM);
    return { before: [...snapshot.files.values()], after: [...files.values()] };
  }

  it.each(['zstd', 'gzip', 'snappy', 'uncompressed'])('is read as %s', async (codec) => {
    const { before, after } = await filesAfter(`COMPRESSION ${codec}`);
    expect(after).toEqual(before);
  });

  it('gives the key statistics where it has them only as a struct', async () => {
    const bounds = {
      date: 'DATE',
      _sequence: 'BIGINT',
      _path: 'VARCHAR',
      _received: 'TIMESTAMPTZ',
      n: 'DECIMAL(38, 2)',
    };
    const shape = JSON.stringify({
      numRecords: 'BIGINT',
      minValues: bounds,
      maxValues: bounds,
      nullCount: { _unfit: 'BIGINT' },
    });
    const add = `{path: add.path, size: add.size, modificationTime: add.modificationTime, tags: add.tags,
      stats_parsed: from_json(add.stats, '${shape}')}`;
    const sql = `SELECT protocol, metaData, txn, IF(add IS NULL, NULL, ${add}) AS add FROM t`;
    const { before, after } = await filesAfter('COMPRESSION zstd', sql);
    expect(after).toEqual(
      before.map((file) => ({ ...file, stats: keyStatistics(JSON.parse(file.stats)) }))
    );
  });
});
