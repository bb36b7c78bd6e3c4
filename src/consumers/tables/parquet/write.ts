import type { ColumnChunk, Statistics } from 'hyparquet/src/types.js';
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { MIB } from '../../../base/units.ts';
import type { VersionSettings } from '../../../operations/config/schema.ts';
import { type KeyOf, keyReader } from '../../../pipeline/key.ts';
import { sortable } from '../../records/ranks.ts';
import { versionReader } from '../../records/versions.ts';
import { dateOf } from '../columns/event-time.ts';
import { OWN_COLUMNS, ownColumnsOf, type Schema, VERSION_COLUMNS } from '../columns/schema.ts';
import type { Row } from '../row.ts';
import { BooleanChunk, type Chunk, NumberChunk } from './chunk.ts';
import { Layout, shredderOf } from './shred.ts';
import { deltaStatistics } from './statistics.ts';
import { TextChunk } from './text-chunk.ts';

const MAGIC = new TextEncoder().encode('PAR1');

/** The open pages of all columns share about this much. */
const OPEN_PAGES_BYTES = 16 * MIB;
const MIN_PAGE_BYTES = MIB / 64;
const MAX_PAGE_BYTES = MIB / 4;

/** Corrections find their files by the bounds of `_id` and `_path`, which start much alike. */
const OWN_BOUND_BYTES = 256;

/**
 * Spark 3 refuses a date before 1582 or a time before 1900 in a file whose calendar it does not
 * know. It takes a file of its own version 3 or later to be in the proleptic Gregorian one.
 */
const CALENDAR = { key: 'org.apache.spark.version', value: '3.0.0' };

export interface WriteOptions {
  /** A JSON Pointer to the time that gives `date`. */
  readonly eventTime?: string | undefined;
}

export interface WrittenParquet {
  readonly bytes: Uint8Array;
  /** For Delta's `add` action. */
  readonly stats: string;
  /** For each column, the rows that name it in `_unfit`. */
  readonly unfit: Record<string, number>;
}

/** A file of one row group. The records' bytes must stay as they are until it returns. */
export function writeParquet(
  rows: Iterable<Row>,
  schema: Schema,
  { eventTime }: WriteOptions = {}
): WrittenParquet {
  const layout = new Layout();
  const own = new OwnColumns(layout);
  const versions = schema.keyed && new VersionColumns(layout, schema.keyed);
  const shredder = shredderOf(layout, schema.fields);
  // Buffers grow by doubling, so a page just past a power of two would take twice its size.
  const share = 2 ** Math.floor(Math.log2(OPEN_PAGES_BYTES / layout.chunks.length));
  layout.workspace.pageBytes = Math.max(MIN_PAGE_BYTES, Math.min(MAX_PAGE_BYTES, share));
  const unfit = new Map<string, number>();
  let rowCount = 0;
  for (const row of rows) {
    const { days, isUnfit } = dateOf(row, eventTime);
    if (isUnfit) layout.unfit.add('date');
    shredder.add(row.json);
    own.add(row, days, layout.unfit);
    versions?.add(row);
    rowCount++;
    if (layout.unfit.size === 0) continue;
    for (const name of layout.unfit) unfit.set(name, (unfit.get(name) ?? 0) + 1);
    layout.unfit.clear();
  }
  own.finish();
  shredder.finish();
  return {
    bytes: fileOf(layout, ownColumnsOf(schema).length + schema.fields.length, rowCount),
    stats: deltaStatistics(layout.chunks, rowCount),
    unfit: Object.fromEntries(unfit),
  };
}

type OwnChunks = {
  readonly [Own in (typeof OWN_COLUMNS)[number] as Own['name']]: Own['type']['kind'] extends
    | 'string'
    | 'json'
    ? TextChunk
    : NumberChunk;
};

const encoder = new TextEncoder();

class OwnColumns {
  readonly #chunks: OwnChunks;
  readonly #runs: Readonly<Record<'id' | 'path' | 'digest' | 'contract' | 'headers', Run>>;
  #received = '';
  #micros = 0;

  constructor(layout: Layout) {
    const entries = OWN_COLUMNS.map(({ name, type }) => {
      const leaf = layout.leaf(name, type);
      const isText = type.kind === 'string' || type.kind === 'json';
      const boundBytes = type.kind === 'string' ? OWN_BOUND_BYTES : 0;
      const chunk = isText
        ? new TextChunk(leaf, layout.workspace, { boundBytes, isRecords: name === '_record' })
        : new NumberChunk(leaf, layout.workspace);
      return [name, layout.add(chunk)];
    });
    this.#chunks = Object.fromEntries(entries);
    const { _id, _path, _digest, _contract, _headers } = this.#chunks;
    this.#runs = {
      ...{ id: new Run(_id), path: new Run(_path), digest: new Run(_digest) },
      ...{ contract: new Run(_contract), headers: new Run(_headers) },
    };
  }

  add(row: Row, days: number, unfit: ReadonlySet<string>): void {
    const chunks = this.#chunks;
    const runs = this.#runs;
    runs.id.add(row.id);
    runs.path.add(row.path);
    runs.digest.add(row.digest);
    runs.contract.add(row.contract);
    runs.headers.add(row.headers);
    if (row.received !== this.#received) {
      this.#received = row.received;
      this.#micros = Date.parse(row.received) * 1000;
    }
    chunks._received.add(this.#micros, 0);
    chunks.date.add(days, 0);
    chunks._sequence.add(row.sequence, 0);
    chunks._ordinal.add(row.ordinal, 0);
    chunks._record.add(row.json, 0, row.json.length, 0);
    addText(chunks._unfit, unfit.size > 0 ? JSON.stringify([...unfit]) : undefined, 1);
  }

  finish(): void {
    for (const run of Object.values(this.#runs)) run.end();
  }
}

class VersionColumns {
  readonly #key: TextChunk;
  readonly #rank: TextChunk;
  readonly #deleted: BooleanChunk;
  readonly #versionOf: ReturnType<typeof versionReader>;
  readonly #keyOf: KeyOf | undefined;

  constructor(layout: Layout, settings: VersionSettings) {
    const { workspace } = layout;
    const [key, rank, deleted] = VERSION_COLUMNS;
    const text = ({ name, type }: typeof key | typeof rank, boundBytes: number): TextChunk =>
      layout.add(new TextChunk(layout.leaf(name, type), workspace, { boundBytes }));
    this.#key = text(key, OWN_BOUND_BYTES);
    this.#rank = text(rank, 0);
    this.#deleted = layout.add(
      new BooleanChunk(layout.leaf(deleted.name, deleted.type), workspace)
    );
    this.#versionOf = versionReader(settings);
    this.#keyOf = keyReader(settings);
  }

  add(row: Row): void {
    const version = this.#versionOf(row);
    if (typeof version === 'string') {
      // An erasure must find it by its key all the same.
      addText(this.#key, this.#keyOf?.(row.json), 1);
      this.#rank.addNulls(0, 0, 1);
      this.#deleted.addNulls(0, 0, 1);
    } else {
      addText(this.#key, version.key, 1);
      addText(this.#rank, version.rank && sortable(version.rank), 1);
      this.#deleted.add(version.isDeleted, 0);
    }
  }
}

/** The latest rows that share a column's value, which is encoded once for them all. */
class Run {
  #value: string | object | undefined;
  #count = 0;

  constructor(readonly chunk: TextChunk) {}

  add(value: string | object | undefined): void {
    if (value !== this.#value) this.end();
    this.#value = value;
    this.#count++;
  }

  end(): void {
    if (this.#count === 0) return;
    const value = this.#value;
    addText(this.chunk, typeof value === 'object' ? JSON.stringify(value) : value, this.#count);
    this.#count = 0;
  }
}

const ascii = new Uint8Array(OWN_BOUND_BYTES);

/** Each event has an id of its own, and a call to the encoder is slow for so short a text. */
function copyAscii(text: string): boolean {
  if (text.length > ascii.length) return false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > 0x7f) return false;
    ascii[at] = code;
  }
  return true;
}

function addText(chunk: TextChunk, text: string | undefined, count: number): void {
  if (text === undefined) chunk.addNulls(0, 0, count);
  else if (copyAscii(text)) chunk.add(ascii, 0, text.length, 0, count);
  else {
    const bytes = encoder.encode(text);
    chunk.add(bytes, 0, bytes.length, 0, count);
  }
}

function fileOf({ elements, chunks }: Layout, columnCount: number, rowCount: number): Uint8Array {
  let size = MAGIC.length;
  let uncompressed = 0n;
  const columns = chunks.map((chunk): ColumnChunk => {
    const meta_data = { ...chunk.finish(size), statistics: statisticsOf(chunk) };
    size += Number(meta_data.total_compressed_size);
    uncompressed += meta_data.total_uncompressed_size;
    return { file_offset: 0n, meta_data };
  });
  const num_rows = BigInt(rowCount);
  const footer = new ByteWriter();
  const metadata = {
    version: 1,
    created_by: 'lakegate version 1 (build hyparquet-writer)',
    schema: [{ name: 'record', num_children: columnCount }, ...elements],
    num_rows,
    row_groups: rowCount > 0 ? [{ columns, num_rows, total_byte_size: uncompressed }] : [],
    key_value_metadata: [CALENDAR],
    metadata_length: 0,
  };
  writeMetadata(footer, metadata, OWN_BOUND_BYTES);
  footer.appendBytes(MAGIC);
  const file = new ByteWriter(size + footer.index);
  file.appendBytes(MAGIC);
  for (const { pages } of chunks) {
    for (const page of pages) for (const part of page.parts()) file.appendBytes(part);
  }
  file.appendBytes(footer.getBytes());
  return file.getBytes();
}

function statisticsOf(chunk: Chunk): Statistics {
  const null_count = BigInt(chunk.nullCount);
  const bounds = chunk.bounds();
  if (!bounds) return { null_count };
  const { min, max, isCut = false } = bounds;
  const { type, converted_type } = chunk.leaf.element;
  const exactness = { is_min_value_exact: !isCut, is_max_value_exact: !isCut };
  if (converted_type === 'DECIMAL') {
    // The library would scale a number again.
    return {
      null_count,
      min_value: BigInt(min as number),
      max_value: BigInt(max as number),
      ...exactness,
    };
  }
  // Parquet asks that bounds of zero take in both of its signs.
  const min_value = type === 'DOUBLE' && min === 0 ? -0 : min;
  return { null_count, min_value, max_value: max === 0 ? 0 : max, ...exactness };
}
