import { parquetMetadata, parquetSchema } from 'hyparquet';
import type {
  ColumnChunk,
  CompressionCodec,
  SchemaElement,
  SchemaTree,
} from 'hyparquet/src/types.js';
import { LakegateError } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { hasMark } from '../compression/signature.ts';
import { payloadTooLarge } from '../payload.ts';
import { compressors, type Fetch } from './pages.ts';
import { checkStruct } from './thrift.ts';

const MAX_FOOTER_BYTES = 2 * MIB;
/** The library's objects take so many times the footer's bytes. */
const FOOTER_GROWTH = 24;
const MAX_FOOTER_OBJECTS = 2 ** 19;
const MAX_DEPTH = 100;
/** Each column holds its whole path, so a few long names over many columns would fill the memory. */
const MAX_PATHS_LENGTH = 8 * MIB;
const MAX_ROWS = 2 ** 32 - 2;

export interface Chunk {
  readonly codec: CompressionCodec;
  readonly start: number;
  /** No page starts from here on. */
  readonly statedEnd: number;
  readonly end: number;
}

export interface Footer {
  readonly schema: SchemaTree;
  readonly groups: readonly { readonly rows: number; readonly chunks: readonly Chunk[] }[];
  readonly rows: number;
}

export const invalidParquet = (message: string, offset?: number): LakegateError =>
  new LakegateError('invalid_parquet', message, offset ? { details: { offset } } : {});

export const unsupportedParquet = (message: string): LakegateError =>
  new LakegateError('unsupported_parquet', message);

const ENCRYPTED = 'The Parquet file is encrypted. Send it without encryption.';

export function checkFirstBytes(head: Uint8Array): void {
  if (hasMark(head, 'PARE')) throw unsupportedParquet(ENCRYPTED);
  if (!hasMark(head, 'PAR1')) throw invalidParquet('The content does not start as Parquet does.');
}

export async function readFooter(fetch: Fetch, size: number, isRoomy: boolean): Promise<Footer> {
  const tail = bufferOf(await fetch(Math.max(0, size - 8), size));
  const length = hasMark(tail, 'PAR1', 4) ? tail.readUInt32LE(0) + 8 : size;
  if (length + 4 > size) {
    throw invalidParquet('The Parquet file has no footer, so it may be cut short. Send it again.');
  }
  if (length > MAX_FOOTER_BYTES && !isRoomy) {
    throw payloadTooLarge(`${MAX_FOOTER_BYTES} bytes in its Parquet footer`, MAX_FOOTER_BYTES);
  }
  return withClaim(FOOTER_GROWTH * length, async () => {
    const bytes = new Uint8Array(await fetch(size - length, size));
    try {
      return footerOf(bytes, size - length);
    } catch (error) {
      if (error instanceof LakegateError) throw error;
      throw invalidParquet('The footer of the Parquet file cannot be read.', size - length);
    }
  });
}

function footerOf(bytes: Uint8Array<ArrayBuffer>, offset: number): Footer {
  const view = new DataView(bytes.buffer);
  checkStruct({ view, offset: 0 }, Math.max(MAX_FOOTER_OBJECTS, bytes.length / 4));
  const metadata = parquetMetadata(bytes.buffer, { geoparquet: false });
  checkPaths(metadata.schema);
  const groups = metadata.row_groups.map(({ num_rows, columns }) => {
    const starts = columns.map(startOf);
    // Old writers leave a dictionary's header out of the size, so a chunk may run up to the next.
    const chunks = columns.map((column, index): Chunk => {
      const { codec, total_compressed_size: size, num_values } = metaOf(column);
      // A group of no rows is never opened, so its values would be lost unseen.
      if (!num_rows && num_values > 0) throw new RangeError('Values in no rows');
      const start = starts[index] as number;
      const stated = start + Number(size);
      const next = starts[index + 1] ?? offset;
      const end = next > stated && next - stated < 128 ? next : stated;
      if (!(start >= 0 && start <= end && end <= offset)) throw new RangeError('Out of the file');
      return { codec, start, statedEnd: stated, end };
    });
    return { rows: Number(num_rows), chunks };
  });
  const rows = groups.reduce((sum, group) => sum + group.rows, 0);
  if (groups.some((group) => !(group.rows >= 0))) throw new RangeError('No number of rows');
  if (rows > MAX_ROWS) throw payloadTooLarge(`${MAX_ROWS} rows`, MAX_ROWS);
  return { schema: parquetSchema(metadata), groups, rows };
}

function checkPaths(schema: readonly SchemaElement[]): void {
  const open: { left: number; length: number }[] = [];
  let total = 0;
  for (const { name, num_children: left = 0 } of schema) {
    while (open.at(-1)?.left === 0) open.pop();
    const parent = open.at(-1);
    if (parent) parent.left--;
    // A level takes room even if its name is empty.
    const length = (parent?.length ?? 0) + (name?.length ?? 0) + 8;
    total += length;
    if (open.push({ left, length }) > MAX_DEPTH) {
      throw unsupportedParquet(`Columns nest over ${MAX_DEPTH} deep.`);
    }
    if (total > MAX_PATHS_LENGTH) {
      throw payloadTooLarge(
        `${MAX_PATHS_LENGTH} bytes in the paths of its Parquet columns`,
        MAX_PATHS_LENGTH
      );
    }
  }
}

function startOf(column: ColumnChunk): number {
  const { dictionary_page_offset: dictionary, data_page_offset: data } = metaOf(column);
  return Number(dictionary && (dictionary < data || !data) ? dictionary : data);
}

function metaOf(column: ColumnChunk): NonNullable<ColumnChunk['meta_data']> {
  const { meta_data: meta, crypto_metadata, file_path } = column;
  if (crypto_metadata || !meta) throw unsupportedParquet(ENCRYPTED);
  if (file_path) throw unsupportedParquet('This Parquet file only lists others. Send those.');
  if (['UNCOMPRESSED', 'SNAPPY'].includes(meta.codec) || meta.codec in compressors) return meta;
  const message = `The Parquet codec ${meta.codec} is not read. Use Snappy, zstd, gzip, Brotli or LZ4.`;
  throw new LakegateError('unsupported_codec', message);
}
