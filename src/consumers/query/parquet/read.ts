import { gunzipSync } from 'node:zlib';
import { type AsyncBuffer, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import type { LandedRecord } from '../../records/read.ts';
import { HEADERS_KEY } from '../columns/column.ts';

/** A file up to this size is fetched in one request. Of a larger one, only the columns in need. */
const MAX_WHOLE_BYTES = 2 ** 19;

/** A row without its record. */
export type RowOrigin = Omit<LandedRecord, 'json'>;

const compressors = { GZIP: (page: Uint8Array) => gunzipSync(page) };

/** The library's decoder would drop a U+FEFF from the start of an id. */
const decoder = new TextDecoder('utf-8', { fatal: false, ignoreBOM: true });

const ORIGIN = ['_id', '_path', '_ordinal', '_digest', '_received', '_contract'];

/** Where each row of this version of a file came from. Throws `BlobChanged` when it is replaced. */
export async function readOrigins(lake: Lake, blob: BlobInfo): Promise<RowOrigin[]> {
  return originsIn(await bufferOf(lake, blob));
}

export async function readRows(lake: Lake, blob: BlobInfo): Promise<LandedRecord[]> {
  const file = await bufferOf(lake, blob);
  const parsers = { stringFromBytes: (bytes: Uint8Array) => bytes };
  const rows = await parquetReadObjects({ file, columns: ['_record'], parsers, compressors });
  return (await originsIn(file)).map((origin, row) => ({ ...origin, json: rows[row]?._record }));
}

async function originsIn(file: AsyncBuffer): Promise<RowOrigin[]> {
  const metadata = await parquetMetadataAsync(file, { initialFetchSize: 2 ** 16 });
  const parsers = { stringFromBytes: (bytes?: Uint8Array) => bytes && decoder.decode(bytes) };
  const headers = metadata.key_value_metadata?.find(({ key }) => key === HEADERS_KEY)?.value;
  const columns = headers ? [...ORIGIN, headers] : ORIGIN;
  return (await parquetReadObjects({ file, metadata, columns, parsers, compressors })).map(
    (row) => ({
      id: row._id,
      path: row._path,
      ordinal: Number(row._ordinal),
      digest: row._digest,
      received: row._received.toISOString(),
      contract: row._contract ?? undefined,
      ...(headers && row[headers] && { headers: JSON.parse(row[headers]) }),
    })
  );
}

async function bufferOf(lake: Lake, { path, size, etag }: BlobInfo): Promise<AsyncBuffer> {
  const slice = async (start: number, end = size): Promise<ArrayBuffer> => {
    const blob = await lake.read(path, { offset: start, length: end - start, ifMatch: etag });
    return blob?.bytes.buffer as ArrayBuffer;
  };
  return size <= MAX_WHOLE_BYTES ? slice(0) : { byteLength: size, slice };
}
