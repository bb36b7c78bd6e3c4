import { parquetMetadataAsync } from 'hyparquet';
import { readPage } from 'hyparquet/src/column.js';
import { convert, DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { getSchemaPath } from 'hyparquet/src/schema.js';
import type { ColumnDecoder, FileMetaData, RowGroup } from 'hyparquet/src/types.js';
import { LakegateError } from '../../../base/errors/error.ts';
import { withClaim } from '../../../base/memory.ts';
import { DAY_MS, MIB } from '../../../base/units.ts';
import { compressors, type Fetch, Pages } from '../../../formats/parquet/pages.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import type { Lake } from '../../../lake/lake.ts';
import { PIECE_BYTES, PIECE_RECORDS } from '../../records/read.ts';
import type { Row, RowOrigin, RowVersion } from '../row.ts';

/** A request fetches at least this much of a column, and all of a file that is no larger. */
const FETCH_BYTES = MIB;
const FOOTER_BYTES = 2 ** 16;
/** Of a page before and after it is inflated, together. A step's allowance covers a usual one. */
const USUAL_PAGE_BYTES = 4 * MIB;
const MAX_PAGE_BYTES = 80 * MIB;

/** In the footer of a file in `curated/`, where a contract may have taken the name `_sequence`. */
const CURATED_KEY = 'lakegate.format';
/** Names the column of headers in such a file. */
const CURATED_HEADERS_KEY = 'lakegate.headers';

export interface ParquetFile {
  /** From the container's root. */
  readonly path: string;
  readonly size: number;
}

/** The library's decoder would drop a U+FEFF from the start of an id. */
const decoder = new TextDecoder('utf-8', { fatal: false, ignoreBOM: true });

const AS_BYTES = { ...DEFAULT_PARSERS, stringFromBytes: (bytes: Uint8Array) => bytes };
const AS_TEXT = {
  ...DEFAULT_PARSERS,
  stringFromBytes: (bytes: Uint8Array) => decoder.decode(bytes),
};

/**
 * A file's rows in its order, after the first `skip`, about a MiB of records at a time. Throws
 * `BlobChanged` if the file is gone. With `allowsNulls`, a row that lacks a value has an empty one.
 */
export function readRows(
  lake: Lake,
  file: ParquetFile,
  skip = 0,
  allowsNulls = false
): AsyncGenerator<Row[]> {
  return read(lake, file, skip, true, allowsNulls) as AsyncGenerator<Row[]>;
}

/** The same, without fetching the records. */
export function readOrigins(lake: Lake, file: ParquetFile, skip = 0): AsyncGenerator<RowOrigin[]> {
  return read(lake, file, skip, false, false);
}

/** The same for the columns that order the rows. */
export async function* readVersions(
  lake: Lake,
  file: ParquetFile,
  skip: number,
  isKeyed: boolean
): AsyncGenerator<RowVersion[]> {
  const fetch = await fetcherOf(lake, file);
  const metadata = await footerOf(file, fetch);
  const names = ['_sequence', '_path', '_ordinal', '_received', 'date'];
  if (isKeyed) names.push('_key', '_rank', '_deleted');
  const timeOf = rememberingLast((time: number) => new Date(time).toISOString());
  let groupStart = 0;
  for (const group of metadata.row_groups) {
    const first = Math.max(0, skip - groupStart);
    groupStart += Number(group.num_rows);
    const source = { file, fetch, metadata, group, allowsNulls: false };
    const columns = names.map((name) => new ColumnReader(source, name, first));
    const [sequence, path, ordinal, received, date, key, rank, deleted] = columns;
    const next = (): RowVersion => {
      const text = key?.optional<string>();
      return {
        sequence: Number(sequence?.required()),
        path: path?.required() as string,
        ordinal: Number(ordinal?.required()),
        received: timeOf(Number(received?.required())),
        days: Number(date?.required()) / DAY_MS,
        key: deleted?.optional() === undefined ? undefined : text,
        sortKey: rank?.optional(),
      };
    };
    for (let left = Number(group.num_rows) - first; left > 0; ) {
      await Promise.all(columns.map((column) => column.fill()));
      const length = Math.min(left, PIECE_RECORDS, ...columns.map((column) => column.ready));
      left -= length;
      yield Array.from({ length }, next);
    }
  }
}

async function* read(
  lake: Lake,
  file: ParquetFile,
  skip: number,
  hasRecords: boolean,
  allowsNulls: boolean
): AsyncGenerator<RowOrigin[]> {
  const fetch = await fetcherOf(lake, file);
  const metadata = await footerOf(file, fetch);
  const noted = new Map(metadata.key_value_metadata?.map(({ key, value }) => [key, value]));
  const isCurated = noted.has(CURATED_KEY);
  const names = [
    ...['_id', '_path', '_ordinal', '_digest', '_received', '_contract'],
    isCurated ? undefined : '_sequence',
    isCurated ? noted.get(CURATED_HEADERS_KEY) : '_headers',
    hasRecords ? '_record' : undefined,
  ];
  let groupStart = 0;
  for (const group of metadata.row_groups) {
    const count = Number(group.num_rows);
    const first = Math.max(0, skip - groupStart);
    groupStart += count;
    const source = { file, fetch, metadata, group, allowsNulls };
    const columns = names.map((name) =>
      name === undefined ? undefined : new ColumnReader(source, name, first)
    );
    yield* rowsOf(columns, count - first);
  }
}

async function footerOf({ path, size }: ParquetFile, fetch: Fetch): Promise<FileMetaData> {
  let isFetching = false;
  const slice = async (start: number, end = size): Promise<ArrayBuffer> => {
    isFetching = true;
    const bytes = await fetch(start, end);
    isFetching = false;
    return new Uint8Array(bytes).buffer;
  };
  const file = { byteLength: size, slice };
  return parquetMetadataAsync(file, { initialFetchSize: FOOTER_BYTES }).catch((thrown) => {
    if (isFetching) throw thrown;
    throw new LakegateError('state_unreadable', `The footer of ${path} cannot be read.`);
  });
}

async function* rowsOf(
  columns: readonly (ColumnReader | undefined)[],
  count: number
): AsyncGenerator<RowOrigin[]> {
  const [id, path, ordinal, digest, received, contract, sequence, headers, record] = columns;
  const present = columns.filter((column) => column !== undefined);
  const timeOf = rememberingLast((time: number) => new Date(time).toISOString());
  const headersOf = rememberingLast((json: string) => JSON.parse(json));
  for (let left = count; left > 0; ) {
    await Promise.all(present.map((column) => column.fill()));
    const most = Math.min(left, PIECE_RECORDS, ...present.map((column) => column.ready));
    const rows: RowOrigin[] = [];
    for (let bytes = 0; rows.length < most && bytes < PIECE_BYTES; ) {
      const kept = headers?.optional<string>();
      const json = record?.required<Uint8Array>();
      bytes += json?.length ?? 0;
      rows.push({
        sequence: Number(sequence?.required() ?? 0),
        id: id?.required() as string,
        path: path?.required() as string,
        ordinal: Number(ordinal?.required()),
        digest: digest?.required() as string,
        received: timeOf(Number(received?.required())),
        contract: contract?.optional(),
        headers: kept === undefined ? undefined : headersOf(kept),
        ...(json && { json }),
      });
    }
    left -= rows.length;
    yield rows;
  }
}

/** The rows of one blob share their origin's strings and objects. */
function rememberingLast<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  let last: { key: Key; value: Value } | undefined;
  return (key) => {
    if (last === undefined || last.key !== key) last = { key, value: make(key) };
    return last.value;
  };
}

async function fetcherOf(lake: Lake, { path, size }: ParquetFile): Promise<Fetch> {
  const fetch: Fetch = async (start, end) => {
    const blob = await lake.read(path, { offset: start, length: end - start });
    if (blob?.size !== size) throw new BlobChanged();
    return blob.bytes;
  };
  if (size > FETCH_BYTES) return fetch;
  const whole = await fetch(0, size);
  return async (start, end) => whole.subarray(start, end);
}

interface Source {
  readonly file: ParquetFile;
  readonly fetch: Fetch;
  readonly metadata: FileMetaData;
  readonly group: RowGroup;
  readonly allowsNulls: boolean;
}

/** A top-level column of one row group, a page at a time. */
class ColumnReader {
  readonly #source: Source;
  readonly #name: string;
  readonly #decoder: ColumnDecoder;
  readonly #pages: Pages;
  #dictionary: ArrayLike<unknown> | undefined;
  #values: ArrayLike<unknown> = [];
  /** Past the values at hand while there are rows to skip. */
  #index: number;

  constructor(source: Source, name: string, skip: number) {
    this.#source = source;
    this.#name = name;
    this.#index = skip;
    const chunk = source.group.columns.find(
      ({ meta_data }) => meta_data?.path_in_schema.join('.') === name
    )?.meta_data;
    if (!chunk) throw this.#fault('is missing');
    const schemaPath = getSchemaPath(source.metadata.schema, [name]);
    this.#decoder = {
      pathInSchema: [name],
      type: chunk.type,
      element: schemaPath.at(-1)?.element as ColumnDecoder['element'],
      schemaPath,
      codec: chunk.codec,
      compressors,
      parsers: name === '_record' ? AS_BYTES : AS_TEXT,
    };
    const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
    const end = start + Number(chunk.total_compressed_size);
    this.#pages = new Pages(source.fetch, start, end, FETCH_BYTES);
  }

  get ready(): number {
    return this.#values.length - this.#index;
  }

  optional<Value>(): Value | undefined {
    return (this.#values[this.#index++] ?? undefined) as Value | undefined;
  }

  required<Value>(): Value {
    const value = this.optional<Value>();
    if (value !== undefined) return value;
    if (!this.#source.allowsNulls) throw this.#fault('holds a null');
    return (this.#name === '_record' ? new Uint8Array() : '') as Value;
  }

  /** Reads on until a value is ready. */
  async fill(): Promise<void> {
    while (this.ready <= 0) {
      if (this.#pages.hasEnded) throw this.#fault('has too few values');
      this.#index -= this.#values.length;
      this.#values = [];
      await this.#readPage();
    }
  }

  async #readPage(): Promise<void> {
    const page = await this.#pages.header();
    if (!page) throw this.#fault('has a page that cannot be read');
    const { header, headerSize } = page;
    const size = headerSize + header.compressed_page_size;
    const count = (header.data_page_header ?? header.data_page_header_v2)?.num_values;
    const held =
      size + (this.#decoder.codec === 'UNCOMPRESSED' ? 0 : header.uncompressed_page_size);
    const decode = async (): Promise<void> => {
      const reader = { ...(await this.#pages.readerOf(size)), offset: headerSize };
      const dictionary = this.#dictionary as unknown[] | undefined;
      try {
        const { data = [] } = readPage(reader, header, this.#decoder, dictionary, undefined, 0);
        if (count === undefined) this.#dictionary = convert(data, this.#decoder);
        else this.#values = data;
      } catch {
        throw this.#fault(`has a page that cannot be read as ${this.#decoder.codec}`);
      }
    };
    if (count !== undefined && count <= this.#index) this.#index -= count;
    else if (held > MAX_PAGE_BYTES) throw this.#fault('has a page that is too large for a Worker');
    else await (held > USUAL_PAGE_BYTES ? withClaim(held, decode) : decode());
    this.#pages.skip(size);
  }

  #fault(what: string): LakegateError {
    const { path } = this.#source.file;
    return new LakegateError('state_unreadable', `The column ${this.#name} of ${path} ${what}.`);
  }
}
