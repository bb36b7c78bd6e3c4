// A table's data files: writing one, and what its entry in the log tells without reading it.

import { MIB } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { VersionSettings } from '../../operations/config/schema.ts';
import { segmentsFolder } from '../../stream/events/paths.ts';
import { batchOfPart, type LandedRecord } from '../records/read.ts';
import { ruleOf } from '../records/rule.ts';
import type { Schema } from './columns/schema.ts';
import { type AddFile, OWN_FILE_PREFIX, parseStatistics, tableFolder } from './delta/actions.ts';
import type { ParquetFile } from './parquet/read.ts';
import { writeParquet } from './parquet/write.ts';
import type { Row } from './row.ts';

/** What a record's objects take beside its JSON. This bounds the rows of a file too. */
const ROW_BYTES = 256;

const TAGS = { weight: 'lakegate.weight', batch: 'lakegate.batch', unfit: 'lakegate.unfit' };

export type Counts = Readonly<Record<string, number>>;

export function weightOf(records: readonly Pick<LandedRecord, 'json'>[]): number {
  return records.reduce((sum, { json }) => sum + json.length + ROW_BYTES, 0);
}

/** The memory for records of this weight, their pages and the file. */
export const writingBytes = (weight: number): number => 3 * weight + Math.min(4 * weight, 16 * MIB);

export interface FileOptions {
  readonly eventTime?: string | undefined;
  /** From `newFileName`. */
  readonly name?: string;
}

/** The names that begin with the same eight hex digits can be listed together. */
export const namePrefix = (digits: string): string => `${OWN_FILE_PREFIX}${digits}`;

export const newFileName = (digits = ''): string =>
  `${namePrefix(digits)}${crypto.randomUUID().slice(digits.length)}.parquet`;

/** The file is no part of the table until it is committed. */
export async function writeDataFile(
  lake: Lake,
  stream: Stream,
  rows: readonly Row[],
  schema: Schema,
  { eventTime, name = newFileName() }: FileOptions = {}
): Promise<AddFile> {
  const { bytes, stats, unfit } = writeParquet(rows, schema, { eventTime });
  const contentType = 'application/vnd.apache.parquet';
  await lake.create(`${tableFolder(stream)}${name}`, bytes, { contentType });
  const batch = batchOfPart(rows[0]?.path ?? '');
  const folder = `raw/${stream}/${batch}/`;
  const tags = {
    [TAGS.weight]: String(weightOf(rows)),
    ...(batch && rows.every(({ path }) => path.startsWith(folder)) && { [TAGS.batch]: batch }),
    ...(Object.keys(unfit).length > 0 && { [TAGS.unfit]: JSON.stringify(unfit) }),
  };
  return { path: name, size: bytes.length, modificationTime: Date.now(), stats, tags };
}

export const inLake = (stream: Stream, { path, size }: AddFile): ParquetFile => ({
  path: `${tableFolder(stream)}${path}`,
  size,
});

/** Undefined for a file that another engine wrote. */
export function weightOfFile({ tags }: AddFile): number | undefined {
  const weight = tags?.[TAGS.weight];
  return weight ? Number(weight) : undefined;
}

/** Set when all of its rows are known to be one batch's. */
export const batchOfFile = ({ tags }: AddFile): string | undefined => tags?.[TAGS.batch];

/** The rows that name each column in `_unfit`. Undefined if only reading the file can tell. */
export function unfitIn(file: AddFile): Counts | undefined {
  if (weightOfFile(file) !== undefined) return JSON.parse(file.tags?.[TAGS.unfit] ?? '{}');
  return summaryOf(file).isAllFit ? {} : undefined;
}

export function sumOf(all: Iterable<Counts>): Counts {
  const sums = new Map<string, number>();
  for (const counts of all) {
    for (const [name, count] of Object.entries(counts))
      sums.set(name, (sums.get(name) ?? 0) + count);
  }
  return Object.fromEntries(sums);
}

/** By the statistics: false only if no row has a path with this start and such a time received. */
export function mayHold(file: AddFile, path: string, from = -Infinity, to = Infinity): boolean {
  const { firstPath, lastPath, earliest, latest } = summaryOf(file);
  // Other engines cut a long maximum short, and times to the millisecond.
  const isOutside = `${path}\uffff` < firstPath || path > `${lastPath}\uffff`;
  return !(isOutside || to < earliest - 1 || from > latest + 1);
}

/** The same for an event with one of these ids. */
export function mayHoldEvent(file: AddFile, stream: Stream, ids: readonly string[]): boolean {
  const { firstId, lastId } = summaryOf(file);
  return mayHold(file, segmentsFolder(stream)) && mayBeWithin(file, firstId, lastId, ids);
}

/** The same for a row with one of these keys, by the settings in the table's `Schema.keyed`. */
export function mayHoldKey(file: AddFile, keys: readonly string[]): boolean {
  const { firstKey, lastKey } = summaryOf(file);
  return mayBeWithin(file, firstKey, lastKey, keys);
}

/** The same for a record of these keys, which may also be in a list, and so in a row with no key. */
export function mayHoldRecordOf(
  file: AddFile,
  { keyed }: Schema,
  settings: VersionSettings,
  keys: readonly string[] | undefined
): boolean {
  if (!keys || !keyed || ruleOf(keyed) !== ruleOf(settings)) return true;
  return parseStatistics(file.stats).nullCount?._key !== 0 || mayHoldKey(file, keys);
}

/** Other engines cut bounds their own ways, and only ASCII sorts here as its bytes do. */
function mayBeWithin(
  file: AddFile,
  first: string,
  last: string,
  texts: readonly string[]
): boolean {
  const isOurs = weightOfFile(file) !== undefined;
  return texts.some(
    (text) => !isOurs || (text >= first && text <= last) || /\P{ASCII}/u.test(text)
  );
}

/** When its latest row was received, or 0 if its statistics do not tell. */
export const latestIn = (file: AddFile): number => summaryOf(file).latest || 0;

/** The statistics of all files can take megabytes to parse. */
export function lastSequenceIn({ stats = '' }: AddFile): number {
  return Number(/"maxValues":\{[^{}]*?"_sequence":(\d+)/.exec(stats)?.[1] ?? 0);
}

interface Summary {
  readonly isAllFit: boolean;
  /** A bound that the statistics lack excludes nothing. */
  readonly firstPath: string;
  readonly lastPath: string;
  readonly firstId: string;
  readonly lastId: string;
  readonly firstKey: string;
  readonly lastKey: string;
  readonly earliest: number;
  readonly latest: number;
}

const summaries = new WeakMap<AddFile, Summary>();

function summaryOf(file: AddFile): Summary {
  const known = summaries.get(file);
  if (known) return known;
  const { numRecords, nullCount, minValues, maxValues } = parseStatistics(file.stats);
  const summary = {
    isAllFit: numRecords !== undefined && nullCount?._unfit === numRecords,
    firstPath: String(minValues?._path ?? ''),
    lastPath: String(maxValues?._path ?? ''),
    firstId: String(minValues?._id ?? ''),
    lastId: String(maxValues?._id ?? '\uffff'),
    firstKey: String(minValues?._key ?? ''),
    lastKey: String(maxValues?._key ?? '\uffff'),
    earliest: Date.parse(String(minValues?._received)),
    latest: Date.parse(String(maxValues?._received)),
  };
  summaries.set(file, summary);
  return summary;
}
