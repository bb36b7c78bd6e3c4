import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import type { DecodedRecords } from '../../src/formats/decoded.ts';
import { onCopy } from '../tables/duckdb.ts';
import { landed, read, refusal, textOf } from './harness.ts';
import { readResuming } from './windows.ts';

/** A query's rows as DuckDB writes them in Parquet, and as it writes them in JSON. */
const written = (query: string, options = '') =>
  onCopy([], async (ask, root) => {
    await ask(`COPY (${query}) TO '${root}/p' (FORMAT parquet ${options})`);
    await ask(`COPY (${query}) TO '${root}/j' (FORMAT json)`);
    return { file: readFileSync(`${root}/p`), json: readFileSync(`${root}/j`) };
  });
const canonical = (json: Buffer) => landed(json, { contentType: 'application/x-ndjson' });

test.each([
  ['9223372036854775807::BIGINT', '9223372036854775807'],
  ['18446744073709551615::UBIGINT', '18446744073709551615'],
  ['4294967295::UINTEGER', '4294967295'],
  ['-128::TINYINT', '-128'],
  ['-0.07::DECIMAL(4,2)', '-0.07'],
  ['9007199254740.993::DECIMAL(18,3)', '9007199254740.993'],
  ["'-1234567890123456789.0123456789'::DECIMAL(38,10)", '-1234567890123456789.0123456789'],
  ['0.1::FLOAT', '0.1'],
  ["DATE '0001-01-01'", '"0001-01-01"'],
  ["TIME '23:59:59.000001'", '"23:59:59.000001"'],
  ["TIMESTAMPTZ '2026-03-14 12:00:00.5+02'", '"2026-03-14T10:00:00.500Z"'],
  ["'1969-12-31 23:59:59.999999999'::TIMESTAMP_NS", '"1969-12-31T23:59:59.999999999"'],
  ["INTERVAL '1 month 2 days 3 seconds'", '{"days":2,"milliseconds":3000,"months":1}'],
  ["UUID '123e4567-e89b-12d3-a456-426614174000'", '"123e4567-e89b-12d3-a456-426614174000"'],
  ["'\\xFF\\x00'::BLOB", '"/wA="'],
  ["chr(65279) || 'é\"'", '"\ufeffé\\""'],
  ['\'{"n": 9007199254740993}\'::JSON', '{"n":9007199254740993}'],
  ["MAP {1: 'a', 2: NULL}", '{"1":"a","2":null}'],
  ["MAP {'__proto__': 1}", '{"__proto__":1}'],
  ['MAP {[1]: 2}', '[{"key":[1],"value":2}]'],
  ['[[1, NULL], [], NULL]', '[[1,null],[],null]'],
])('%s', async (sql, json) => {
  const { file } = await written(`SELECT ${sql.replace('-128', '(-128)')} AS v`);
  expect(await landed(file)).toBe(`{"v":${json}}\n`);
});

const ORDERS = (
  count: number
) => `SELECT n * 2305843009213 AS id, n % 3 = 0 AS gift, n / 7 AS share,
  CASE WHEN n % 5 > 0 THEN 'é' || md5(n::TEXT) END AS note, ['a', 'b'][n % 3] AS kind,
  CASE WHEN n % 7 > 0 THEN {city: 'c' || n % 9, tags: CASE WHEN n % 4 > 0 THEN range(n % 3) END} END AS customer,
  [CASE WHEN x <> 1 THEN {sku: x, of: MAP {'k' || x: range(x)}} END FOR x IN range(n % 4)] AS lines
  FROM range(${count}) AS t(n)`;

describe("gives the rows of DuckDB's JSON", () => {
  test.each(['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'])(
    'in %s',
    async (codec) => {
      const { file, json } = await written(ORDERS(300), `, COMPRESSION ${codec}`);
      expect(await landed(file)).toBe(await canonical(json));
    }
  );

  test.each(['V1', 'V2'])('in %s, going on within row groups', async (version) => {
    const options = `, ROW_GROUP_SIZE 4096, PARQUET_VERSION ${version}`;
    const { file, json } = await written(ORDERS(9000), options);
    const seen = await readResuming(file);
    expect(seen.text).toBe(await canonical(json));
    expect(seen.windows).toBeGreaterThan(6);
    expect(seen.largestCheckpoint).toBeLessThan(500);
    expect((await readResuming(gzipSync(file))).text).toBe(seen.text);
  });

  test.each([
    ['no rows', ORDERS(0), ''],
    [
      'a row that outgrows the first buffer',
      "SELECT repeat('x', n * 400000) AS v FROM range(3) t(n)",
      undefined,
    ],
  ])('with %s', async (_, query, expected) => {
    const { file, json } = await written(query);
    expect((await readResuming(file)).text).toBe(expected ?? (await canonical(json)));
    expect(await landed(file)).toBe(expected ?? (await canonical(json)));
  });
});

test('goes on within a column of many pages', async () => {
  const data = Array.from({ length: 20_000 }, (_, n) => (n % 9 ? `value ${n}` : null));
  const columnData = [
    { name: 'a', data },
    { name: 'b', data: data.map((_, n) => `kind ${n % 3}`) },
  ];
  const file = new Uint8Array(
    parquetWriteBuffer({ columnData, pageSize: 3000, rowGroupSize: 20_000 })
  );
  const json = data.map((a, n) => `${JSON.stringify({ a, b: `kind ${n % 3}` })}\n`).join('');
  expect((await readResuming(file)).text).toBe(json);
});

test('a NaN rejects only its row, which the excerpt keeps', async () => {
  const { file } = await written("SELECT unnest(['1', 'NaN', '3']::DOUBLE[]) AS v");
  const { value, lines, rejected, excerpt } = (await read(file)) as DecodedRecords;
  expect([textOf(value), [...lines]]).toEqual(['{"v":1}\n{"v":3}\n', [1, 3]]);
  const message = 'JSON cannot hold the NaN in the column v of row 2.';
  expect(rejected).toEqual([{ line: 2, code: 'non_finite_number', message }]);
  expect(textOf(excerpt([2, 3]).body)).toBe('{"v":NaN}\n{"v":3}\n');
});

test('refuses what it cannot read, and says why', async () => {
  const { file } = await written(ORDERS(9));
  const contentType = 'application/vnd.apache.parquet';
  expect((await refusal(file.subarray(0, -9))).message).toMatch(/cut short/);
  expect((await refusal('a,b\n', { contentType })).code).toBe('invalid_parquet');
  expect((await refusal('PARE\0\0', { contentType })).message).toMatch(/encrypted/);
  const long = await written("SELECT repeat('x', 5000000) AS v");
  expect((await refusal(long.file)).code).toBe('record_too_large');
  const wide = await written(
    "SELECT n || repeat('x', 40000) AS v FROM range(1000) t(n)",
    ', COMPRESSION zstd'
  );
  expect((await refusal(wide.file)).message).toMatch(/smaller pages or row groups/);
});

test('a damaged byte gives rows or a clear error', async () => {
  const { file } = await written(ORDERS(20), ', COMPRESSION uncompressed');
  const property = fc.asyncProperty(fc.nat(file.length - 1), fc.nat(255), async (at, byte) => {
    const outcome = await read(Buffer.from(file).fill(byte, at, at + 1)).catch((error) => error);
    expect(outcome instanceof LakegateError || outcome.kind === 'records', `${outcome.stack}`).toBe(
      true
    );
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
});
