import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parquetMetadata } from 'hyparquet';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';
import { describe, expect, it, vi } from 'vitest';
import { MIB } from '../../../src/base/units.ts';
import { readOrigins, readRows } from '../../../src/consumers/tables/parquet/read.ts';
import { writeParquet } from '../../../src/consumers/tables/parquet/write.ts';
import { BlobChanged } from '../../../src/lake/errors.ts';
import { asText, chunksOf, field, rewritten, rowsOf, stored } from './support.ts';

const noise = (seed: number): string => createHash('sha512').update(String(seed)).digest('base64');
const lines = Array.from({ length: 40_000 }, (_, n) => `{"n":${n},"s":"${noise(n)}"}`);
const rows = [
  ...rowsOf(['"\ufeff"'], { id: '\ufeffé', contract: 'orders@2', headers: { 'x-topic': 'a' } }),
  ...rowsOf(lines),
];
const { bytes } = writeParquet(rows, { fields: [field('n', 'long')] });
const rowsIn = async (file: Uint8Array, skip?: number): Promise<string[]> =>
  asText((await chunksOf(readRows(...(await stored(file)), skip))).flat());

/** A file of 20 rows, with these Thrift fields in the header of the page of `_record`. */
function withPageHeader(change: (header) => object): Uint8Array {
  const file = writeParquet(rowsOf(lines.slice(0, 20)), { fields: [] }).bytes;
  const metadata = parquetMetadata(file.buffer as ArrayBuffer);
  const chunks = metadata.row_groups[0].columns.map(({ meta_data }) => meta_data);
  const chunk = chunks.find(({ path_in_schema }) => path_in_schema[0] === '_record');
  const reader = { view: new DataView(file.buffer), offset: Number(chunk.data_page_offset) };
  const header = deserializeTCompactProtocol(reader);
  const changed = new ByteWriter();
  changed.appendBytes(file);
  serializeTCompactProtocol(changed, change(header));
  changed.appendBytes(file.subarray(reader.offset, reader.offset + header.field_3));
  chunk.data_page_offset = BigInt(file.length);
  chunk.total_compressed_size = BigInt(changed.index - file.length);
  for (const each of chunks) each.statistics = undefined;
  writeMetadata(changed, metadata);
  changed.appendBytes(file.subarray(-4));
  return changed.getBytes();
}

describe('reading a data file', () => {
  it('gives the rows that were written, about a MiB at a time', async () => {
    const [lake, file] = await stored(bytes);
    const read = vi.spyOn(lake, 'read');
    const chunks = await chunksOf(readRows(lake, file));
    expect(asText(chunks.flat())).toEqual(asText(rows));
    const sizes = chunks.map((chunk) => chunk.reduce((sum, { json }) => sum + json.length, 0));
    expect(Math.max(...sizes)).toBeLessThan(1.1 * MIB);
    const lengths = read.mock.calls.map(([, range]) => range?.length ?? file.size);
    expect(Math.max(...lengths)).toBeLessThanOrEqual(MIB);
    expect(lengths.reduce((sum, length) => sum + length)).toBeLessThan(1.1 * file.size);
  });

  it('fetches no record for the origins', async () => {
    const [lake, file] = await stored(bytes);
    const read = vi.spyOn(lake, 'read');
    const origins = (await chunksOf(readOrigins(lake, file))).flat();
    expect(origins).toHaveLength(rows.length);
    expect(origins.slice(0, 2)).toEqual(rows.slice(0, 2).map(({ json: _, ...origin }) => origin));
    const fetched = read.mock.calls.reduce((sum, [, range]) => sum + (range?.length ?? 0), 0);
    expect(fetched).toBeLessThan(file.size / 10);
  });

  it('gives a record of megabytes', async () => {
    const large = rowsOf(['1', `"${'ab'.repeat(2 * MIB)}"`, '2']);
    expect(await rowsIn(writeParquet(large, { fields: [] }).bytes)).toEqual(asText(large));
  });

  it.each(['snappy', 'zstd', 'zstd, PARQUET_VERSION v2'])(
    "gives the rows of another engine's file with %s, from any row on",
    async (codec) => {
      const other = await rewritten(bytes, `ROW_GROUP_SIZE 16384, COMPRESSION ${codec}`);
      expect(await rowsIn(other)).toEqual(asText(rows));
      expect(await rowsIn(other, 39_000)).toEqual(asText(rows.slice(39_000)));
    }
  );

  it('gives the rows that Spark wrote, with INT96 times', async () => {
    const file = readFileSync(new URL('spark-3.5.parquet', import.meta.url));
    const records = [
      '',
      '{"at":"0001-01-01T00:00:00Z","d":"1582-10-10","m":{},"ok":false}',
      '{"at":"n/a"}',
    ];
    const [, second, third] = rowsOf(records, {
      contract: 'orders@1',
      headers: { 'x-topic': 'a' },
    });
    expect(await rowsIn(file)).toEqual(asText([third, second]));
  });

  it('reads a page whose header holds large statistics', async () => {
    const field_5 = { field_5: new Uint8Array(1.5 * MIB) };
    const file = withPageHeader((header) => ({
      ...header,
      field_5: { ...header.field_5, field_5 },
    }));
    expect(await rowsIn(file)).toEqual(asText(rowsOf(lines.slice(0, 20))));
  });

  it('refuses a page that would not fit in the memory', async () => {
    const file = withPageHeader((header) => ({ ...header, field_2: 100 * MIB }));
    await expect(rowsIn(file)).rejects.toThrow('has a page that is too large for a Worker');
  });

  it.each([1, 32_768, 40_000, 40_001])('skips %i rows', async (skip) => {
    expect(await rowsIn(bytes, skip)).toEqual(asText(rows.slice(skip)));
  });

  it("does not take a contract's column in a file of curated/ for one of its own", async () => {
    const sql = `SELECT * REPLACE ('theirs' AS _headers), _headers AS _headers_2 FROM t LIMIT 2`;
    const keys = `KV_METADATA {'lakegate.format': '1', 'lakegate.headers': '_headers_2'}`;
    expect(await rowsIn(await rewritten(bytes, keys, sql))).toEqual(
      asText(rows.slice(0, 2).map((row) => ({ ...row, sequence: 0 })))
    );
  });

  it.each([
    ['* EXCLUDE (_record)', 'The column _record of tables/shop/orders/a.parquet is missing.'],
    [
      '* REPLACE (NULL::TEXT AS _id)',
      'The column _id of tables/shop/orders/a.parquet holds a null.',
    ],
  ])('refuses a file of %s', async (columns, message) => {
    const other = await rewritten(bytes, 'FORMAT parquet', `SELECT ${columns} FROM t LIMIT 1`);
    await expect(rowsIn(other)).rejects.toMatchObject({ code: 'state_unreadable', message });
  });

  it('fails when the file is gone', async () => {
    const [lake, file] = await stored(bytes);
    await lake.remove(file.path);
    await expect(chunksOf(readRows(lake, file))).rejects.toThrow(BlobChanged);
  });
});
