// Classic checkpoints: https://github.com/delta-io/delta/blob/master/PROTOCOL.md#checkpoint-schema

import { parquetMetadata, parquetReadObjects, type SchemaElement } from 'hyparquet';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { claim, withClaim, withScratch } from '../../../base/memory.ts';
import { inflate } from '../../../formats/compression/index.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { type Action, OWN_ROWS, OWN_VERSION, type Snapshot, uriOf } from './actions.ts';
import {
  type CheckpointName,
  checkpointPath,
  checkpointPaths,
  writeLastCheckpoint,
} from './log.ts';
import { keyStatistics } from './statistics.ts';

const COLUMNS = ['protocol', 'metaData', 'txn', 'add', 'remove'] as const;
/** Bounds the memory that writing and reading take beside the snapshot. */
const GROUP_ROWS = 1000;

type Elements = SchemaElement[];
type Repetition = 'OPTIONAL' | 'REQUIRED' | 'REPEATED';

const leaf = (name: string, type: 'BOOLEAN' | 'INT32' | 'INT64'): Elements => [
  { name, type, repetition_type: 'OPTIONAL' },
];
const text = (name: string, repetition_type: Repetition = 'OPTIONAL'): Elements => [
  { name, type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type },
];
const group = (name: string, fields: Elements[], more: Partial<SchemaElement> = {}): Elements => [
  { name, repetition_type: 'OPTIONAL', num_children: fields.length, ...more },
  ...fields.flat(),
];
const REPEATED = { repetition_type: 'REPEATED' } as const;
const texts = (name: string): Elements =>
  group(name, [group('list', [text('element')], REPEATED)], { converted_type: 'LIST' });
const textMap = (name: string): Elements =>
  group(name, [group('key_value', [text('key', 'REQUIRED'), text('value')], REPEATED)], {
    converted_type: 'MAP',
  });

const SCHEMA: Elements = [
  { name: 'root', num_children: COLUMNS.length },
  ...group('protocol', [leaf('minReaderVersion', 'INT32'), leaf('minWriterVersion', 'INT32')]),
  ...group('metaData', [
    text('id'),
    text('name'),
    text('description'),
    group('format', [text('provider'), textMap('options')]),
    text('schemaString'),
    texts('partitionColumns'),
    textMap('configuration'),
    leaf('createdTime', 'INT64'),
  ]),
  ...group('txn', [text('appId'), leaf('version', 'INT64'), leaf('lastUpdated', 'INT64')]),
  ...group('add', [
    text('path'),
    textMap('partitionValues'),
    leaf('size', 'INT64'),
    leaf('modificationTime', 'INT64'),
    leaf('dataChange', 'BOOLEAN'),
    text('stats'),
    textMap('tags'),
  ]),
  ...group('remove', [
    text('path'),
    leaf('deletionTimestamp', 'INT64'),
    leaf('dataChange', 'BOOLEAN'),
  ]),
];

type CheckpointRow = Partial<Record<(typeof COLUMNS)[number], object>>;

const long = (number: number): bigint => BigInt(Math.trunc(number));

function* rowsOf({ files, transactions, log }: Snapshot): Generator<CheckpointRow> {
  const { metadata, own } = log;
  yield { protocol: log.protocol };
  const format = { provider: 'parquet', options: metadata?.format.options ?? {} };
  yield { metaData: { ...metadata, format, createdTime: long(metadata?.createdTime ?? 0) } };
  const versions = new Map(transactions).set(OWN_VERSION, own.version).set(OWN_ROWS, own.rows);
  for (const [appId, version] of versions) yield { txn: { appId, version: long(version) } };
  for (const file of files.values()) {
    const [size, modificationTime] = [long(file.size), long(file.modificationTime)];
    const path = uriOf(file);
    yield {
      add: { ...file, path, size, modificationTime, partitionValues: {}, dataChange: false },
    };
  }
  // Without statistics or tags, which hold values that may have been erased since.
  for (const tombstone of log.tombstones.values()) {
    const deletionTimestamp = long(tombstone.deletionTimestamp);
    yield { remove: { path: uriOf(tombstone), deletionTimestamp, dataChange: false } };
  }
}

/** Safe to repeat. A checkpoint that is there already stays, since someone may be reading it. */
export function writeCheckpoint(lake: Lake, stream: Stream, snapshot: Snapshot): Promise<void> {
  return withClaim(snapshot.log.bytes, async () => {
    const rows = [...rowsOf(snapshot)];
    const writer = new ByteWriter();
    const parquet = new ParquetWriter({ writer, schema: SCHEMA, statistics: false });
    const columnData = COLUMNS.map((name) => ({
      name,
      data: rows.map((row) => row[name] ?? null),
      offsetIndex: false,
    }));
    await parquet.write({ columnData, rowGroupSize: GROUP_ROWS });
    await parquet.finish();
    const { version } = snapshot;
    const options = { contentType: 'application/vnd.apache.parquet' };
    const path = checkpointPath(stream, version);
    const { created } = await lake.create(path, writer.getBytes(), options);
    const isLast = await writeLastCheckpoint(lake, stream, { version, size: rows.length });
    // The later one may be a purge's, and this one hold the values that were erased.
    if (created && !isLast) await lake.remove(path);
  });
}

const compressors = {
  GZIP: (page: Uint8Array, size: number) => inflate('gzip', page, size),
  ZSTD: (page: Uint8Array, size: number) => inflate('zstd', page, size),
};

/** Passes each action to `take`. False if a part is missing or damaged: then discard them all. */
export async function readCheckpoint(
  lake: Lake,
  stream: Stream,
  name: CheckpointName,
  take: (action: Action) => void
): Promise<boolean> {
  for (const path of checkpointPaths(stream, name)) {
    const blob = await lake.read(path);
    if (!blob || !(await withScratch(() => readPart(blob.bytes, take)))) return false;
  }
  return true;
}

async function readPart(bytes: Uint8Array, take: (action: Action) => void): Promise<boolean> {
  const file = new Uint8Array(bytes).buffer;
  const metadata = await unlessDamaged(async () => parquetMetadata(file));
  if (metadata === undefined) return false;
  const groups = metadata.row_groups;
  const largest = Math.max(0, ...groups.map(({ total_byte_size }) => Number(total_byte_size)));
  await claim(2 * bytes.length + largest);
  let rowStart = 0;
  for (const { num_rows, columns: chunks } of groups) {
    const rowEnd = rowStart + Number(num_rows);
    const columns = COLUMNS.filter((name) =>
      chunks.some(({ meta_data }) => meta_data?.path_in_schema[0] === name)
    );
    const options = { file, metadata, compressors, columns, rowStart, rowEnd };
    const rows = await unlessDamaged(() => parquetReadObjects(options));
    if (rows === undefined) return false;
    for (const row of rows) take(actionOf(row));
    rowStart = rowEnd;
  }
  return true;
}

const unlessDamaged = <Result>(decode: () => Promise<Result>): Promise<Result | undefined> =>
  decode().catch(() => undefined);

type Decoded = Record<string, unknown>;

/** As a commit would have it: numbers in place of BigInts, and nothing in place of null. */
function actionOf(row: Decoded): Action {
  const action: Record<string, Decoded> = {};
  for (const [name, struct] of Object.entries(row)) {
    const fields = Object.entries(struct ?? {}).filter(([, value]) => value != null);
    if (fields.length === 0) continue;
    action[name] = Object.fromEntries(
      fields.map(([key, value]) => [key, typeof value === 'bigint' ? Number(value) : value])
    );
  }
  // An engine can be told to checkpoint statistics only as a struct.
  if (action.add?.stats_parsed)
    action.add.stats ??= keyStatistics(action.add.stats_parsed as Decoded);
  return action;
}
