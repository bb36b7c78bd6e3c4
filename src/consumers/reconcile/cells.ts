// Compares a data file with the one that its rows would give now. Another engine may have written
// it, in other encodings, and an older one lacks the columns and fields that came later.

import {
  type AsyncBuffer,
  type FileMetaData,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
} from 'hyparquet';
import { withClaim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { compressors } from '../../formats/parquet/pages.ts';
import { BlobChanged } from '../../lake/errors.ts';
import type { Lake } from '../../lake/lake.ts';
import type { ParquetFile } from '../tables/parquet/read.ts';

/** The library holds a column of a row group whole, and another engine's can be of any size. */
const MAX_COLUMN_BYTES = 16 * MIB;
const MAX_WHOLE_BYTES = 8 * MIB;

/** The rows were read from these, so they cannot differ. */
const ORIGIN = /^_(sequence|id|path|ordinal|digest|received|contract|record|headers)$/;

/** Times as microseconds and dates as days, since a `Date` would round them. */
const parsers = {
  timestampFromMilliseconds: (millis: bigint) => millis * 1000n,
  timestampFromMicroseconds: (micros: bigint) => micros,
  timestampFromNanoseconds: (nanos: bigint) => nanos / 1000n,
  dateFromDays: (days: number) => days,
};

interface Opened {
  readonly file: AsyncBuffer;
  readonly metadata: FileMetaData;
  readonly names: readonly string[];
}

/** `expected` holds the file's rows after the first `skip`. `isPartial` if a column was too large. */
export async function differingColumns(
  lake: Lake,
  { path, size }: ParquetFile,
  skip: number,
  expected: Uint8Array
): Promise<{ differing: string[]; isPartial: boolean }> {
  const read = async (start: number, end: number): Promise<Uint8Array> => {
    const blob = await lake.read(path, { offset: start, length: end - start });
    if (blob?.size !== size) throw new BlobChanged();
    return blob.bytes;
  };
  const whole =
    size <= MAX_WHOLE_BYTES || size === expected.length ? await read(0, size) : undefined;
  if (whole && Buffer.compare(whole, expected) === 0) return { differing: [], isPartial: false };

  const wanted = await open(expected.length, async (start, end) => expected.subarray(start, end));
  const held = await open(size, whole ? async (start, end) => whole.subarray(start, end) : read);
  const count = Number(wanted.metadata.num_rows);
  const differing: string[] = [];
  let isPartial = false;
  for (const name of wanted.names.filter((each) => !ORIGIN.test(each))) {
    const bytes = bytesOf(held.metadata, name, skip, skip + count);
    if (bytes > MAX_COLUMN_BYTES) {
      isPartial = true;
      continue;
    }
    await withClaim(2 * bytes, async () => {
      const should = await cellsOf(wanted, name, 0, count);
      const does = await cellsOf(held, name, skip, count);
      if (!should.every((cell, row) => isSame(cell, does[row]))) differing.push(name);
    });
  }
  return { differing, isPartial };
}

async function open(
  byteLength: number,
  read: (start: number, end: number) => Promise<Uint8Array>
): Promise<Opened> {
  const slice = async (start: number, end = byteLength): Promise<ArrayBuffer> =>
    new Uint8Array(await read(start, end)).buffer;
  const file = { byteLength, slice };
  const metadata = await parquetMetadataAsync(file);
  // The library would round a decimal to a double. Without its annotation it is an integer or bytes.
  for (const element of metadata.schema) {
    if (element.converted_type !== 'DECIMAL' && element.logical_type?.type !== 'DECIMAL') continue;
    delete element.converted_type;
    delete element.logical_type;
  }
  const names = parquetSchema(metadata).children.map(({ element }) => element.name);
  return { file, metadata, names };
}

/** Of a column in the row groups that hold these rows. */
function bytesOf({ row_groups }: FileMetaData, name: string, from: number, to: number): number {
  let bytes = 0;
  let start = 0;
  for (const { num_rows, columns } of row_groups) {
    const isTouched = start < to && start + Number(num_rows) > from;
    start += Number(num_rows);
    for (const { meta_data } of isTouched ? columns : []) {
      if (meta_data?.path_in_schema[0] === name) bytes += Number(meta_data.total_uncompressed_size);
    }
  }
  return bytes;
}

async function cellsOf(
  { file, metadata, names }: Opened,
  name: string,
  rowStart: number,
  count: number
): Promise<unknown[]> {
  if (!names.includes(name)) return [];
  const range = { columns: [name], rowStart, rowEnd: rowStart + count };
  const options = { file, metadata, compressors, parsers, utf8: false };
  return (await parquetReadObjects({ ...options, ...range })).map((row) => row[name]);
}

/** A field that a file lacks counts as null. */
function isSame(one: unknown, other: unknown): boolean {
  if ((one ?? null) === null || (other ?? null) === null) return (one ?? null) === (other ?? null);
  if (one instanceof Uint8Array) return integerOf(one) === integerOf(other);
  if (typeof one !== 'object' || typeof other !== 'object') return Object.is(one, other);
  const [ones, others] = [one, other] as [Record<string, unknown>, Record<string, unknown>];
  if (Array.isArray(one) && one.length !== others.length) return false;
  return Object.keys({ ...ones, ...others }).every((key) => isSame(ones[key], others[key]));
}

/** A decimal without its scale. Engines store it in as few bytes as they like. */
function integerOf(value: unknown): unknown {
  if (!(value instanceof Uint8Array)) return typeof value === 'number' ? BigInt(value) : value;
  return BigInt.asIntN(8 * value.length, BigInt(`0x0${Buffer.from(value).toString('hex')}`));
}
