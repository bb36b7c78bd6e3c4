import { afterEach, beforeEach, expect, vi } from 'vitest';
import { toDelta } from '../../../src/consumers/tables/columns/delta-schema.ts';
import type { Schema } from '../../../src/consumers/tables/columns/schema.ts';
import { type AddFile, tableFolder } from '../../../src/consumers/tables/delta/actions.ts';
import { type Change, commit } from '../../../src/consumers/tables/delta/commit.ts';
import { commitPath, logFolder } from '../../../src/consumers/tables/delta/log.ts';
import { maintain } from '../../../src/consumers/tables/delta/maintain.ts';
import { purge } from '../../../src/consumers/tables/delta/purge.ts';
import { readSnapshot, readUnchecked } from '../../../src/consumers/tables/delta/snapshot.ts';
import { writeParquet } from '../../../src/consumers/tables/parquet/write.ts';
import type { Lake } from '../../../src/lake/lake.ts';
import { parseStream } from '../../../src/lake/stream.ts';
import { memoryLake } from '../../support/memory-lake.ts';

export type TestLake = ReturnType<typeof memoryLake>;

export const STREAM = parseStream('shop/orders');
export const FOLDER = tableFolder(STREAM);
export const LOG = logFolder(STREAM);
export const BYTES = { contentType: 'application/octet-stream' };

const SCHEMA: Schema = {
  fields: [
    { name: 'n', type: { kind: 'long' }, keys: ['n'] },
    { name: 'name', type: { kind: 'string' }, keys: ['name'] },
  ],
};
export const SCHEMA_STRING = toDelta(SCHEMA);
export const WIDER = toDelta({
  fields: [...SCHEMA.fields, { name: 'more', type: { kind: 'double' }, keys: ['more'] }],
});

/** The same blobs as a new isolate sees them, with nothing cached. */
export const coldLake = (lake: TestLake): TestLake => memoryLake(lake.blobs);

export const namesIn = (lake: TestLake, prefix: string): string[] =>
  [...lake.blobs.keys()]
    .filter((path) => path.startsWith(prefix))
    .map((path) => path.slice(prefix.length))
    .sort();

export const dataFiles = (lake: TestLake): string[] =>
  namesIn(lake, FOLDER).filter((name) => !name.startsWith('_delta_log/'));

/** Stops the clock for the tests of a file, and gives a way to move it on. */
export function useClock(): (ms: number) => void {
  beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'] }));
  afterEach(() => void vi.useRealTimers());
  return (ms) => void vi.setSystemTime(Date.now() + ms);
}

async function stored(
  lake: Lake,
  bytes: Uint8Array,
  stats: string,
  path: string
): Promise<AddFile> {
  await lake.create(FOLDER + path, bytes, BYTES);
  return { path, size: bytes.length, modificationTime: Date.now(), stats, tags: { of: 'test' } };
}

const newName = (): string => `lakegate-${crypto.randomUUID()}.parquet`;

/** An uncommitted Parquet file with a row for each number. */
export function parquetFile(lake: Lake, numbers: number[], path = newName()): Promise<AddFile> {
  const rows = numbers.map((n) => ({
    sequence: n,
    id: `order-${n}`,
    path: `raw/${STREAM}/order-${n}.json`,
    ordinal: 0,
    digest: 'digest',
    received: '2026-01-02T03:04:05.678Z',
    json: Buffer.from(JSON.stringify({ n, name: `name-${n}` })),
  }));
  const { bytes, stats } = writeParquet(rows, SCHEMA, {});
  return stored(lake, bytes, stats, path);
}

/** For tests in which nothing reads the rows. */
export const emptyFile = (lake: Lake, rows = 1, path = newName()): Promise<AddFile> =>
  stored(lake, new Uint8Array(1), `{"numRecords":${rows}}`, path);

export const appending = (...add: AddFile[]): Change => ({
  operation: 'WRITE',
  schemaString: SCHEMA_STRING,
  dataChange: true,
  add,
});

export const merging = (remove: Iterable<string>, merged: AddFile): Change => ({
  operation: 'OPTIMIZE',
  dataChange: false,
  remove: [...remove],
  add: [merged],
});

export async function commitNext(lake: Lake, change: Change) {
  return commit(lake, STREAM, await readSnapshot(lake, STREAM), change);
}

export async function appendMany(lake: Lake, count: number): Promise<void> {
  for (let index = 0; index < count; index++) {
    await maintainOnce(lake, await commitNext(lake, appending(await emptyFile(lake))));
  }
}

const maintainOnce = (lake: Lake, snapshot, keep: string[] = []) =>
  maintain(lake, STREAM, snapshot, new Date(), new Set(keep));

/** Runs the steps that are due now, and gives the time of the next. */
export async function maintainAll(lake: Lake, keep: string[] = []): Promise<number | undefined> {
  for (;;) {
    const { nextAt } = await maintainOnce(lake, await readSnapshot(lake, STREAM), keep);
    if (!(nextAt <= Date.now())) return nextAt;
  }
}

export async function purgeAll(lake: Lake, holdsErased = async (_file: { path: string }) => false) {
  let cursor: string | undefined;
  do cursor = await purge(lake, STREAM, holdsErased, cursor);
  while (cursor !== undefined);
}

/** Commits these actions as another engine would. */
export async function foreignCommit(lake: TestLake, ...actions: object[]): Promise<void> {
  const { version } = await readUnchecked(coldLake(lake), STREAM);
  const lines = actions.map((action) => JSON.stringify(action)).join('\n');
  await lake.create(commitPath(STREAM, version + 1), Buffer.from(lines), BYTES);
}

export async function foreignOptimize(lake: TestLake, remove: string[], path = 'part-0.parquet') {
  const { tags: _, ...merged } = await emptyFile(lake, remove.length, path);
  await foreignCommit(
    lake,
    { commitInfo: { operation: 'OPTIMIZE', engineInfo: 'Spark' } },
    { add: { ...merged, path: encodeURI(path), dataChange: false } },
    ...remove.map((path) => ({
      remove: { path, deletionTimestamp: Date.now(), dataChange: false },
    }))
  );
}

export async function foreignMetadata(lake: TestLake, changes: object): Promise<void> {
  const { log } = await readUnchecked(coldLake(lake), STREAM);
  await foreignCommit(lake, { metaData: { ...log.metadata, ...changes } });
}

export const stopped = (message: RegExp) => ({
  code: 'table_changed',
  message: expect.stringMatching(message),
});
