import { describe, expect, it } from 'vitest';
import { LakegateError } from '../../../src/base/errors/error.ts';
import { NO_TABLE } from '../../../src/consumers/tables/delta/actions.ts';
import { commit, MAX_FILES } from '../../../src/consumers/tables/delta/commit.ts';
import { historyOf } from '../../../src/consumers/tables/delta/history.ts';
import { commitPath } from '../../../src/consumers/tables/delta/log.ts';
import { readSnapshot, readUnchecked } from '../../../src/consumers/tables/delta/snapshot.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import {
  appending,
  appendMany,
  coldLake,
  commitNext,
  emptyFile,
  FOLDER,
  foreignCommit,
  foreignMetadata,
  foreignOptimize,
  LOG,
  merging,
  namesIn,
  purgeAll,
  STREAM,
  stopped,
  WIDER,
} from './support.ts';

async function tableOf(commits: number) {
  const lake = memoryLake();
  await appendMany(lake, commits);
  const base = await readSnapshot(lake, STREAM);
  return { lake, base, paths: [...base.files.keys()] };
}

describe('a commit', () => {
  it('creates the table, and a new isolate reads what was committed', async () => {
    const lake = memoryLake();
    expect((await readSnapshot(lake, STREAM)).version).toBe(-1);
    const file = await emptyFile(lake, 3, 'lakegate-a b%.parquet');
    await commitNext(lake, { ...appending(file), transactions: { position: 2 ** 50 } });
    const snapshot = await readSnapshot(coldLake(lake), STREAM);
    expect(snapshot.version).toBe(0);
    expect([...snapshot.files.values()]).toMatchObject([file]);
    expect(snapshot.transactions).toEqual(new Map([['position', 2 ** 50]]));
    expect(snapshot.log.protocol).toEqual({ minReaderVersion: 1, minWriterVersion: 2 });
    const text = Buffer.from(lake.blobs.get(commitPath(STREAM, 0)).bytes).toString();
    expect(text).toContain('"path":"lakegate-a%20b%25.parquet"');
  });

  it('leaves its base as it was', async () => {
    const { lake, base, paths } = await tableOf(2);
    await commit(lake, STREAM, base, merging(paths, await emptyFile(lake, 2)));
    expect([...base.files.keys()]).toEqual(paths);
    expect(base.log.tombstones.size).toBe(0);
  });

  it.each([0, 3])('is won by one of several instances, after %i commits', async (commits) => {
    const { lake, base } = await tableOf(commits);
    const files = await Promise.all([1, 2, 3, 4].map(() => emptyFile(lake)));
    const results = await Promise.all(
      files.map((file) => commit(coldLake(lake), STREAM, base, appending(file)))
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    expect((await readSnapshot(lake, STREAM)).files.size).toBe(commits + 1);
  });

  it('stands once when its reply is lost', async () => {
    const { lake, base } = await tableOf(1);
    const change = appending(await emptyFile(lake));
    const { create } = lake;
    lake.create = async (...call) => {
      await create(...call);
      throw new LakegateError('lake_unavailable', 'The lake did not answer.');
    };
    expect((await commit(lake, STREAM, base, change)).version).toBe(1);
    expect(namesIn(lake, LOG)).toHaveLength(2);
  });

  it('fails when the lake never took it', async () => {
    const { lake, base } = await tableOf(1);
    const change = appending(await emptyFile(lake));
    let failures = 1;
    lake.fails = () => failures-- > 0;
    await expect(commit(lake, STREAM, base, change)).rejects.toMatchObject({
      code: 'lake_unavailable',
    });
    expect((await readSnapshot(lake, STREAM)).version).toBe(0);
  });

  it('refuses to remove a dead file or to add a live one', async () => {
    const { lake, base, paths } = await tableOf(1);
    const file = await emptyFile(lake);
    await expect(commit(lake, STREAM, base, merging(['gone'], file))).rejects.toThrow(
      'not a live file'
    );
    await expect(commit(lake, STREAM, base, appending(base.files.get(paths[0])))).rejects.toThrow(
      'live file already'
    );
  });

  it('stops appending at the most files, and still rewrites', async () => {
    const lake = memoryLake();
    const files = Array.from({ length: MAX_FILES }, (_, n) => ({
      path: `lakegate-${n}.parquet`,
      size: 1,
      modificationTime: 0,
    }));
    await commitNext(lake, appending(...files));
    const file = await emptyFile(lake);
    await expect(commitNext(lake, appending(file))).rejects.toMatchObject(stopped(/OPTIMIZE/));
    const split = { ...merging([files[0].path], file), add: [file, await emptyFile(lake)] };
    expect((await commitNext(lake, split)).files.size).toBe(MAX_FILES + 1);
  });
});

describe("a commit that meets another engine's", () => {
  it('goes on past an OPTIMIZE, and keeps new properties', async () => {
    const { lake, base, paths } = await tableOf(3);
    await foreignOptimize(lake, paths.slice(0, 2));
    await foreignMetadata(lake, { configuration: { owner: 'me' } });
    const file = await emptyFile(lake);
    const next = await commit(lake, STREAM, base, merging([paths[2]], file));
    expect(next.version).toBe(5);
    expect([...next.files.keys()]).toEqual(['part-0.parquet', file.path]);
    const widened = await commitNext(lake, { ...appending(), schemaString: WIDER });
    expect(widened.log.metadata.configuration).toEqual({ owner: 'me' });
  });

  it.each(['null', '{"minValues":{"n":NaN}}'])('goes on past statistics of %s', async (stats) => {
    const { lake, base, paths } = await tableOf(1);
    const add = { path: 'part-0.parquet', size: 1, modificationTime: 0, stats, dataChange: false };
    await foreignCommit(lake, { add }, { remove: { path: paths[0], dataChange: false } });
    const next = await commit(lake, STREAM, base, appending(await emptyFile(lake)));
    expect(next.files.size).toBe(2);
  });

  it('loses when a file that it removes is gone', async () => {
    const { lake, base, paths } = await tableOf(3);
    await foreignOptimize(lake, paths.slice(0, 2));
    const change = merging(paths.slice(1), await emptyFile(lake, 2));
    expect(await commit(lake, STREAM, base, change)).toBeUndefined();
  });

  it('loses when it changes the schema, and a file has come with the old one', async () => {
    const { lake, base, paths } = await tableOf(2);
    await foreignOptimize(lake, paths);
    expect(
      await commit(lake, STREAM, base, { ...appending(), schemaString: WIDER })
    ).toBeUndefined();
  });

  it('loses when the schema has changed', async () => {
    const { lake, base } = await tableOf(1);
    await foreignMetadata(lake, { schemaString: WIDER });
    expect(await commit(lake, STREAM, base, appending(await emptyFile(lake)))).toBeUndefined();
  });

  it('removes a file by the spelling that the engine gave its path', async () => {
    const { lake, paths } = await tableOf(2);
    await foreignOptimize(lake, paths, 'a=b/part 0.parquet');
    await commitNext(lake, merging(['a=b/part 0.parquet'], await emptyFile(lake, 2)));
    const text = Buffer.from(lake.blobs.get(commitPath(STREAM, 3)).bytes).toString();
    expect(text).toContain('{"remove":{"path":"a=b/part%200.parquet"');
  });

  it('stops at a DELETE, until a commit repairs the table', async () => {
    const { lake, base, paths } = await tableOf(2);
    await foreignCommit(lake, { remove: { path: paths[0], dataChange: true } });
    const change = appending(await emptyFile(lake));
    await expect(commit(lake, STREAM, base, change)).rejects.toMatchObject(stopped(/version 2/));
    const changed = await readUnchecked(lake, STREAM);
    await expect(commit(lake, STREAM, changed, change)).rejects.toMatchObject(stopped(/rebuild/));
    await commit(lake, STREAM, changed, { ...change, repairs: true });
    expect((await readSnapshot(coldLake(lake), STREAM)).version).toBe(3);
  });
});

describe('a commit on a version that the log no longer has', () => {
  it.each([0, 2])('is taken back after a purge, from %i commits', async (commits) => {
    const { lake, base } = await tableOf(commits);
    const other = coldLake(lake);
    await appendMany(other, 3);
    await purgeAll(other);
    const log = namesIn(lake, LOG);
    expect(await commit(lake, STREAM, base, appending(await emptyFile(lake)))).toBeUndefined();
    expect(namesIn(lake, LOG)).toEqual(log);
    expect((await readSnapshot(lake, STREAM)).files.size).toBe(commits + 3);
  });

  it('does not count when a purge has deleted its name but not yet its parent', async () => {
    const { lake, base } = await tableOf(2);
    const parent = lake.blobs.get(commitPath(STREAM, 1));
    const other = coldLake(lake);
    await appendMany(other, 3);
    await purgeAll(other);
    lake.blobs.set(parent.path, parent);
    expect(await commit(lake, STREAM, base, appending(await emptyFile(lake)))).toBeUndefined();
    expect((await readSnapshot(lake, STREAM)).files.size).toBe(5);
  });

  it('is taken back when the folder was deleted', async () => {
    const { lake, base } = await tableOf(2);
    const change = appending(await emptyFile(lake));
    lake.blobs.clear();
    expect(await commit(lake, STREAM, base, change)).toBeUndefined();
    expect(namesIn(lake, FOLDER)).toEqual([]);
    await expect(readSnapshot(lake, STREAM)).rejects.toMatchObject(stopped(/deleted/));
    await commit(lake, STREAM, NO_TABLE, change);
    expect((await readSnapshot(lake, STREAM)).version).toBe(0);
  });
});

it('tells the history, newest first', async () => {
  const { lake, paths } = await tableOf(3);
  await foreignOptimize(lake, paths);
  expect(await historyOf(lake, STREAM, 2)).toMatchObject([
    {
      version: 3,
      operation: 'OPTIMIZE',
      engine: 'Spark',
      dataChange: false,
      removedFiles: 3,
      addedRows: 3,
    },
    {
      version: 2,
      operation: 'WRITE',
      engine: expect.stringMatching(/^Lakegate\//),
      dataChange: true,
      addedFiles: 1,
    },
  ]);
  await purgeAll(lake);
  expect(await historyOf(lake, STREAM, 10)).toMatchObject([{ version: 4, operation: 'PURGE' }]);
  expect(await historyOf(memoryLake(), STREAM, 10)).toEqual([]);
});
