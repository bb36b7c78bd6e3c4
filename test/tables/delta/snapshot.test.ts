import { describe, expect, it } from 'vitest';
import { MemoryBudget, Scope } from '../../../src/base/memory-budget.ts';
import { MIB } from '../../../src/base/units.ts';
import type { Snapshot } from '../../../src/consumers/tables/delta/actions.ts';
import { writeCheckpoint } from '../../../src/consumers/tables/delta/checkpoint.ts';
import {
  checkpointPath,
  checkpointPaths,
  commitPath,
} from '../../../src/consumers/tables/delta/log.ts';
import { readSnapshot, readUnchecked } from '../../../src/consumers/tables/delta/snapshot.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import {
  appending,
  appendMany,
  BYTES,
  coldLake,
  commitNext,
  emptyFile,
  foreignCommit,
  foreignMetadata,
  foreignOptimize,
  LOG,
  maintainAll,
  merging,
  SCHEMA_STRING,
  STREAM,
  stopped,
  type TestLake,
} from './support.ts';

const POINTER = `${LOG}_last_checkpoint`;

async function lakeWith(commits: number): Promise<TestLake> {
  const lake = memoryLake();
  await appendMany(lake, commits);
  return lake;
}

async function overwrite(lake: TestLake, path: string, content: string | Uint8Array) {
  await lake.remove(path);
  await lake.create(path, Buffer.from(content), BYTES);
}

const contentOf = ({ version, schemaString, files, transactions, log }: Snapshot) => {
  const { tombstones, metadata, own, bytes } = log;
  return { version, schemaString, files, transactions, tombstones, metadata, own, bytes };
};

async function expectStop(lake: TestLake, message: RegExp): Promise<void> {
  for (const isolate of [lake, lake, coldLake(lake)]) {
    await expect(readSnapshot(isolate, STREAM)).rejects.toMatchObject(stopped(message));
  }
}

describe('a snapshot', () => {
  it('costs two requests when nothing is new', async () => {
    const lake = await lakeWith(3);
    lake.requests.length = 0;
    await readSnapshot(lake, STREAM);
    expect(lake.requests).toEqual([commitPath(STREAM, 2), commitPath(STREAM, 3)]);
  });

  it('is the same from a checkpoint as from the commits', async () => {
    const lake = await lakeWith(90);
    const paths = [...(await readSnapshot(lake, STREAM)).files.keys()];
    await commitNext(lake, {
      ...merging(paths.slice(9), await emptyFile(lake, 81)),
      transactions: { position: 2 ** 50 },
    });
    await foreignOptimize(lake, paths.slice(0, 2), 'a b/é.parquet');
    await appendMany(lake, 20);
    const cold = coldLake(lake);
    expect(contentOf(await readSnapshot(cold, STREAM))).toEqual(
      contentOf(await readSnapshot(lake, STREAM))
    );
    expect(cold.requests).toContain(checkpointPath(STREAM, 100));
    expect(cold.requests).not.toContain(commitPath(STREAM, 99));
  });

  it.each([1, 5, 7, 13, 40, 320])(
    'catches up with %i commits of another isolate',
    async (count) => {
      const lake = await lakeWith(1);
      await appendMany(coldLake(lake), count);
      lake.requests.length = 0;
      expect((await readSnapshot(lake, STREAM)).files.size).toBe(1 + count);
      expect(lake.requests.length).toBeLessThan(60);
    }
  );

  it.each([
    ['empty', ''],
    ['cut short', '{"version":2'],
    ['null', 'null'],
    ['of a checkpoint that is gone', '{"version":150,"size":3}'],
    ['of a later table', '{"version":900,"size":3}'],
  ])('is read when _last_checkpoint is %s, which is then mended', async (_, text) => {
    const lake = await lakeWith(205);
    await overwrite(lake, POINTER, text);
    const cold = coldLake(lake);
    expect((await readSnapshot(cold, STREAM)).files.size).toBe(205);
    expect(cold.requests.length).toBeLessThan(25);
    await maintainAll(cold);
    expect(JSON.parse(Buffer.from(lake.blobs.get(POINTER).bytes).toString()).version).toBe(204);
  });

  it('passes over a checkpoint that is cut short, and one that lacks a part', async () => {
    const lake = await lakeWith(205);
    const { bytes } = lake.blobs.get(checkpointPath(STREAM, 200));
    await overwrite(lake, checkpointPath(STREAM, 200), bytes.subarray(0, 2000));
    await overwrite(lake, checkpointPaths(STREAM, { version: 202, parts: 2 })[0], bytes);
    expect((await readSnapshot(coldLake(lake), STREAM)).files.size).toBe(205);
  });

  it('reads a checkpoint in several parts', async () => {
    const lake = await lakeWith(4);
    const snapshot = await readSnapshot(lake, STREAM);
    const files = [...snapshot.files];
    for (const [index, path] of checkpointPaths(STREAM, { version: 3, parts: 2 }).entries()) {
      const scratch = memoryLake();
      await writeCheckpoint(scratch, STREAM, {
        ...snapshot,
        files: new Map(files.slice(2 * index, 2 * index + 2)),
      });
      await overwrite(lake, path, scratch.blobs.get(checkpointPath(STREAM, 3)).bytes);
    }
    for (const version of [0, 1, 2]) await lake.remove(commitPath(STREAM, version));
    expect((await readSnapshot(coldLake(lake), STREAM)).files).toEqual(snapshot.files);
    await overwrite(lake, POINTER, '{"version":3,"size":9,"parts":2}');
    const cold = coldLake(lake);
    expect((await readSnapshot(cold, STREAM)).files).toEqual(snapshot.files);
    expect(cold.requests).not.toContain(LOG);
  });

  it('goes on in a copy of the folder that has lost its metadata', async () => {
    const lake = await lakeWith(2);
    for (const [path, { bytes }] of [...lake.blobs]) await overwrite(lake, path, bytes);
    expect((await commitNext(lake, appending(await emptyFile(lake)))).version).toBe(2);
  });

  it('counts against the memory that steps may claim while it is cached', async () => {
    const fitsBeside = (bytes: number) => {
      const budget = new MemoryBudget();
      budget.add(new Scope(budget, undefined, true), 32 * MIB);
      return budget.tryTake({ scope: new Scope(budget, undefined, true), bytes });
    };
    expect(fitsBeside(30 * MIB)).toBe(true);
    const files = Array.from({ length: 10_000 }, (_, n) => ({
      path: `lakegate-${n}-${'x'.repeat(800)}.parquet`,
      size: 1,
      modificationTime: 0,
    }));
    await commitNext(memoryLake(), appending(...files));
    expect([fitsBeside(30 * MIB), fitsBeside(24 * MIB)]).toEqual([false, true]);
  });

  it('keeps only key statistics of the oldest files of a large table', async () => {
    const lake = memoryLake();
    const bounds = { _sequence: 7, note: 'x'.repeat(1500) };
    const stats = JSON.stringify({ numRecords: 2, minValues: bounds, maxValues: bounds });
    const files = Array.from({ length: 5000 }, (_, n) => ({
      path: `lakegate-${n}.parquet`,
      size: 1,
      modificationTime: 0,
      stats,
    }));
    await commitNext(lake, appending(...files));
    expect(lake.blobs.get(commitPath(STREAM, 0)).size).toBeLessThan(6 * MIB);
    const snapshot = await readSnapshot(coldLake(lake), STREAM);
    expect(snapshot.log.bytes).toBeLessThanOrEqual(5 * MIB);
    expect(snapshot.files.get('lakegate-4999.parquet').stats).toBe(stats);
    expect(JSON.parse(snapshot.files.get('lakegate-0.parquet').stats)).toEqual({
      numRecords: 2,
      minValues: { _sequence: 7 },
      maxValues: { _sequence: 7 },
      nullCount: {},
    });
  });
});

describe('a table stops at', () => {
  const features = {
    minReaderVersion: 3,
    minWriterVersion: 7,
    writerFeatures: ['deletionVectors'],
  };
  it.each([
    [{ minReaderVersion: 1, minWriterVersion: 4 }, /writer version 4/],
    [features, /deletionVectors.*DROP FEATURE/],
  ])('the protocol %j', async (protocol, message) => {
    const lake = await lakeWith(1);
    await foreignCommit(lake, { protocol });
    await expectStop(lake, message);
  });

  const invariant = SCHEMA_STRING.replace('"metadata":{', '"metadata":{"delta.invariants":"{}",');
  it.each([
    ['partitions', { partitionColumns: ['date'] }, /partitioned/],
    [
      'a constraint',
      { configuration: { 'delta.constraints.positive': 'n > 0' } },
      /constraints.positive/,
    ],
    ['an invariant', { schemaString: invariant }, /invariants/],
    ['appendOnly', { configuration: { 'delta.appendOnly': 'TRUE' } }, /appendOnly.*UNSET/],
    [
      'txns that expire',
      { configuration: { 'delta.setTransactionRetentionDuration': '1 day' } },
      /forget/,
    ],
  ])('%s, until that is undone', async (_, changes, message) => {
    const lake = await lakeWith(1);
    const { metadata } = (await readSnapshot(lake, STREAM)).log;
    await foreignMetadata(lake, changes);
    await expectStop(lake, message);
    await foreignMetadata(lake, metadata);
    expect((await readSnapshot(lake, STREAM)).version).toBe(2);
  });

  it.each([
    ['an append', { add: { path: 'part-1.parquet', size: 1, dataChange: true } }],
    ['a file elsewhere', { add: { path: 'abfss://a@b/c.parquet', size: 1, dataChange: false } }],
    ['a file in a parent', { remove: { path: '%2E%2E/refunds/c.parquet', dataChange: false } }],
    ['a replaced table', { metaData: { id: 'another', format: {}, schemaString: SCHEMA_STRING } }],
  ])('%s', async (_, action) => {
    const lake = await lakeWith(1);
    await foreignCommit(lake, { commitInfo: { operation: 'WRITE' } }, action);
    await foreignCommit(lake, { commitInfo: { operation: 'VACUUM END' } });
    await expectStop(lake, /version 1 \(WRITE\).*lakegate rebuild shop\/orders/);
  });

  it('a DELETE behind a checkpoint, even when its commit is cleaned up', async () => {
    const lake = await lakeWith(3);
    const [path] = (await readSnapshot(lake, STREAM)).files.keys();
    await foreignCommit(lake, { remove: { path, dataChange: true } });
    await foreignCommit(lake, { commitInfo: { operation: 'VACUUM END' } });
    await writeCheckpoint(lake, STREAM, await readUnchecked(coldLake(lake), STREAM));
    await expectStop(coldLake(lake), /rows in version 3/);
    for (const version of [0, 1, 2, 3]) await lake.remove(commitPath(STREAM, version));
    await expectStop(lake, /its 3 rows to 2/);
  });

  it('a log that is put back to an older copy', async () => {
    const lake = await lakeWith(5);
    for (const version of [3, 4]) await lake.remove(commitPath(STREAM, version));
    for (const _ of [1, 2]) {
      await expect(readSnapshot(lake, STREAM)).rejects.toMatchObject(
        stopped(/put back from version 4/)
      );
    }
  });

  it('a log that is deleted, until it is back', async () => {
    const lake = await lakeWith(2);
    const blobs = [...lake.blobs];
    lake.blobs.clear();
    for (const _ of [1, 2]) {
      await expect(readSnapshot(lake, STREAM)).rejects.toMatchObject(
        stopped(/deleted at version 1/)
      );
    }
    for (const [path, blob] of blobs) lake.blobs.set(path, blob);
    expect((await readSnapshot(lake, STREAM)).version).toBe(1);
  });

  it.each([
    [20, [0], 0],
    [30, [3, 4, 5, 6, 7, 8, 9, 10, 11, 12], 3],
    [120, [106], 106],
    [120, [112], 112],
  ])('a gap in a log of %i commits at %j', async (commits, versions, first) => {
    const lake = await lakeWith(commits);
    for (const version of versions) await lake.remove(commitPath(STREAM, version));
    await expectStop(coldLake(lake), new RegExp(`lacks commit ${first}\\.`));
  });

  it.each(['', '{"add":{"pa'])('a commit that holds only %j', async (text) => {
    const lake = await lakeWith(1);
    await overwrite(lake, commitPath(STREAM, 1), text);
    await expectStop(lake, /damaged commit, 1/);
  });
});
