import { describe, expect, it } from 'vitest';
import { DAY_MS, HOUR_MS } from '../../../src/base/units.ts';
import { writeCheckpoint } from '../../../src/consumers/tables/delta/checkpoint.ts';
import { checkpointPath, commitPath } from '../../../src/consumers/tables/delta/log.ts';
import { maintain } from '../../../src/consumers/tables/delta/maintain.ts';
import { purge } from '../../../src/consumers/tables/delta/purge.ts';
import { readSnapshot } from '../../../src/consumers/tables/delta/snapshot.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import {
  appending,
  appendMany,
  BYTES,
  coldLake,
  commitNext,
  dataFiles,
  emptyFile,
  FOLDER,
  foreignMetadata,
  foreignOptimize,
  LOG,
  maintainAll,
  merging,
  namesIn,
  purgeAll,
  STREAM,
  type TestLake,
  useClock,
} from './support.ts';

const wait = useClock();

const liveIn = async (lake: TestLake): Promise<string[]> =>
  [...(await readSnapshot(coldLake(lake), STREAM)).files.keys()].sort();

async function mergeAll(lake: TestLake): Promise<void> {
  const { files } = await readSnapshot(lake, STREAM);
  await commitNext(lake, merging(files.keys(), await emptyFile(lake, files.size)));
}

describe('vacuum', () => {
  it('counts the week from when a file left the table', async () => {
    const lake = memoryLake();
    await appendMany(lake, 3);
    wait(30 * DAY_MS);
    await mergeAll(lake);
    wait(7 * DAY_MS - 1);
    await maintainAll(lake);
    expect(dataFiles(lake)).toHaveLength(4);
    wait(DAY_MS);
    await maintainAll(coldLake(lake));
    expect(dataFiles(lake)).toEqual(await liveIn(lake));
  });

  it('keeps a file for a week that got no tombstone', async () => {
    const lake = memoryLake();
    await appendMany(lake, 700);
    wait(23 * HOUR_MS);
    await mergeAll(lake);
    expect((await readSnapshot(lake, STREAM)).log.tombstones.size).toBe(500);
    wait(7 * DAY_MS - 1);
    await maintainAll(lake);
    expect(dataFiles(lake)).toHaveLength(701);
    wait(DAY_MS);
    await maintainAll(lake);
    expect(dataFiles(lake)).toHaveLength(1);
  });

  it('gives every file that lived long a tombstone', async () => {
    const lake = memoryLake();
    await appendMany(lake, 600);
    wait(DAY_MS);
    await mergeAll(lake);
    await maintainAll(lake);
    expect((await readSnapshot(coldLake(lake), STREAM)).log.tombstones.size).toBe(600);
    wait(8 * DAY_MS);
    await maintainAll(lake);
    await appendMany(lake, 100);
    expect((await readSnapshot(coldLake(lake), STREAM)).log.tombstones.size).toBe(0);
  });

  it("takes orphans and another engine's dead files, but no staged or unknown file", async () => {
    const lake = memoryLake();
    await appendMany(lake, 2);
    await foreignOptimize(lake, await liveIn(lake));
    await mergeAll(lake);
    await emptyFile(lake);
    const staged = await emptyFile(lake);
    const unknown = ['part-9.parquet', 'lakegate-notes.txt', 'lakegate-x/part.parquet'];
    for (const path of unknown) await emptyFile(lake, 1, path);
    wait(100 * DAY_MS);
    await maintainAll(lake, [staged.path]);
    expect(dataFiles(lake)).toEqual([...(await liveIn(lake)), staged.path, ...unknown].sort());
  });

  it('spares a staged file that another instance commits during the sweep', async () => {
    const lake = memoryLake();
    await appendMany(lake, 1);
    const staged = await emptyFile(lake);
    wait(100 * DAY_MS);
    const stale = await readSnapshot(lake, STREAM);
    await commitNext(coldLake(lake), appending(staged));
    for (const _ of [1, 2, 3]) await maintain(lake, STREAM, stale, new Date(), new Set());
    expect(lake.requests).toContain(`${FOLDER}lakegate-`);
    expect(dataFiles(lake)).toHaveLength(2);
  });

  it.each([
    ['interval 2 weeks 1 day', 15 * DAY_MS],
    ['2 HOURS', 2 * HOUR_MS],
    ['interval 0 seconds', HOUR_MS],
  ])('obeys a retention of %s', async (retention, ms) => {
    const lake = memoryLake();
    await appendMany(lake, 2);
    await foreignMetadata(lake, {
      configuration: { 'delta.deletedFileRetentionDuration': retention },
    });
    wait(40 * DAY_MS);
    await mergeAll(lake);
    wait(ms - 1);
    await maintainAll(lake);
    expect(dataFiles(lake)).toHaveLength(3);
    wait(DAY_MS);
    await maintainAll(lake);
    expect(dataFiles(lake)).toHaveLength(1);
  });

  it('deletes nothing under a retention that it cannot read', async () => {
    const lake = memoryLake();
    await appendMany(lake, 2);
    await foreignMetadata(lake, {
      configuration: { 'delta.deletedFileRetentionDuration': '1 month' },
    });
    await mergeAll(lake);
    wait(400 * DAY_MS);
    expect(await maintainAll(lake)).toBeUndefined();
    expect(dataFiles(lake)).toHaveLength(3);
  });
});

describe('log clean-up', () => {
  it('keeps every version of the last week readable', async () => {
    const lake = memoryLake();
    await appendMany(lake, 750);
    wait(2 * DAY_MS);
    await appendMany(lake, 200);
    wait(6 * DAY_MS);
    await maintainAll(lake);
    const log = namesIn(lake, LOG).map((name) => LOG + name);
    expect(log.slice(0, 2)).toEqual([checkpointPath(STREAM, 700), commitPath(STREAM, 700)]);
    expect(log).toHaveLength(250 + 3 + 1);
    expect(await liveIn(lake)).toHaveLength(950);
  });

  it('finds a checkpoint that is pages away', async () => {
    const lake = memoryLake();
    for (let n = 0; n < 700; n++) await commitNext(lake, appending());
    await maintainAll(lake);
    wait(8 * DAY_MS);
    await maintainAll(lake);
    expect(namesIn(lake, LOG)).toHaveLength(3);
  });

  it('is off when the table says so', async () => {
    const lake = memoryLake();
    await appendMany(lake, 101);
    await foreignMetadata(lake, { configuration: { 'delta.enableExpiredLogCleanup': 'false' } });
    wait(400 * DAY_MS);
    await maintainAll(lake);
    expect(lake.blobs.has(commitPath(STREAM, 0))).toBe(true);
  });
});

describe('a quiet table', () => {
  it('wakes once, and then costs no request', async () => {
    const lake = memoryLake();
    await appendMany(lake, 120);
    await mergeAll(lake);
    const nextAt = await maintainAll(lake);
    expect(nextAt).toBe(Date.now() + 8 * DAY_MS);
    wait(8 * DAY_MS);
    expect(await maintainAll(lake)).toBeUndefined();
    expect(dataFiles(lake)).toHaveLength(1);
    expect(await maintainAll(coldLake(lake))).toBeUndefined();
    const snapshot = await readSnapshot(lake, STREAM);
    lake.requests.length = 0;
    expect(await maintain(lake, STREAM, snapshot, new Date(), new Set())).toEqual({});
    expect(lake.requests).toEqual([]);
  });

  it('wakes once more for an orphan that is younger than its last commit', async () => {
    const lake = memoryLake();
    await appendMany(lake, 1);
    wait(5 * DAY_MS);
    await emptyFile(lake);
    wait(3 * DAY_MS);
    wait((await maintainAll(lake)) - Date.now());
    expect(await maintainAll(lake)).toBeUndefined();
    expect(dataFiles(lake)).toHaveLength(1);
  });
});

describe('a purge', () => {
  const SECRET = 'ada@example.com';

  /** The file with the secret has left the table, which has been through a checkpoint. */
  async function erasedFrom(commits: number): Promise<TestLake> {
    const lake = memoryLake();
    const stats = JSON.stringify({ numRecords: 1, minValues: { email: SECRET } });
    const file = { ...(await emptyFile(lake)), stats, tags: { first: SECRET } };
    await commitNext(lake, appending(file));
    await appendMany(lake, commits);
    await commitNext(lake, { operation: 'DELETE', dataChange: true, remove: [file.path] });
    return lake;
  }

  async function expectPurged(lake: TestLake): Promise<void> {
    const { version, files } = await readSnapshot(coldLake(lake), STREAM);
    expect(namesIn(lake, LOG).map((name) => LOG + name)).toEqual([
      checkpointPath(STREAM, version),
      commitPath(STREAM, version),
      `${LOG}_last_checkpoint`,
    ]);
    expect(dataFiles(lake)).toEqual([...files.keys()].sort());
    for (const { bytes } of lake.blobs.values())
      expect(Buffer.from(bytes).includes(SECRET)).toBe(false);
  }

  it('leaves only the live files and one version', async () => {
    const lake = await erasedFrom(600);
    await foreignOptimize(lake, (await liveIn(lake)).slice(0, 5));
    await commitNext(lake, merging(['part-0.parquet'], await emptyFile(lake, 5)));
    await emptyFile(lake);
    const version = (n: number): string => String(n).padStart(20, '0');
    for (const name of [
      `${version(3)}.crc`,
      `${version(1)}.${version(9)}.compacted.json`,
      `.${version(4)}.json.1.tmp`,
      '_commit_1.json.tmp',
    ]) {
      await lake.create(LOG + name, Buffer.from(SECRET), BYTES);
    }
    await purgeAll(lake);
    await expectPurged(lake);
    expect(await liveIn(lake)).toHaveLength(596);
  });

  it("takes another engine's uncommitted file only if it holds what was erased", async () => {
    const lake = await erasedFrom(1);
    for (const name of 'abcd') await emptyFile(lake, 1, `part-${name}.parquet`);
    const asked: string[] = [];
    await purgeAll(lake, async ({ path }) => asked.push(path) % 2 === 1);
    expect(asked).toEqual([...'abcd'].map((name) => `${FOLDER}part-${name}.parquet`));
    expect(namesIn(lake, `${FOLDER}part-`)).toEqual(['b.parquet', 'd.parquet']);
  });

  it('spares a half-written file that another engine finishes meanwhile', async () => {
    const lake = await erasedFrom(1);
    await emptyFile(lake, 1, 'part-a.parquet');
    await purgeAll(lake, async ({ path }) => {
      const { etag } = await lake.head(path);
      return lake.replace(path, Buffer.from('whole'), { contentType: '' }, etag);
    });
    expect(namesIn(lake, `${FOLDER}part-`)).toEqual(['a.parquet']);
  });

  it('spares a file that was staged after it began', async () => {
    const lake = await erasedFrom(1);
    const cursor = await purge(lake, STREAM, async () => true);
    wait(1000);
    const { path } = await emptyFile(lake);
    expect(await purge(lake, STREAM, async () => true, cursor)).toBeUndefined();
    expect(dataFiles(lake)).toContain(path);
  });

  it('is not undone by a checkpoint that another instance finishes late', async () => {
    const lake = await erasedFrom(1);
    const stale = await readSnapshot(lake, STREAM);
    await purgeAll(coldLake(lake));
    await writeCheckpoint(lake, STREAM, stale);
    await expectPurged(lake);
  });

  it('starts over on a table that was made anew', async () => {
    const lake = await erasedFrom(5);
    const cursor = await purge(lake, STREAM, async () => true);
    const anew = memoryLake();
    await appendMany(anew, 2);
    await purge(anew, STREAM, async () => true, cursor);
    expect(await liveIn(anew)).toHaveLength(2);
  });

  it('takes staged files where there is no table yet', async () => {
    const lake = memoryLake();
    await emptyFile(lake);
    await purgeAll(lake);
    expect(lake.blobs.size).toBe(0);
  });

  it('leaves a readable table and ends, whichever request fails', async () => {
    const original = await erasedFrom(3);
    for (let failing = 0, hasFailed = true; hasFailed; failing++) {
      const lake = memoryLake(new Map(original.blobs));
      lake.fails = () => lake.requests.length === failing + 1;
      await purgeAll(lake).catch((error) => expect(error.code).toBe('lake_unavailable'));
      hasFailed = lake.requests.length > failing;
      expect(await liveIn(lake)).toHaveLength(3);
      await purgeAll(coldLake(lake));
      await expectPurged(lake);
    }
  });
});
