// Reads every file in the data/ folder of apache/parquet-testing, and compares its rows with DuckDB's.
// Usage: npx tsx scripts/check-parquet.ts FOLDER

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as duckdb from '@duckdb/node-api';
import Big from 'big.js';
import { LakegateError } from '../src/base/errors/error.ts';
import { decode } from '../src/formats/decode.ts';

/** Made to be broken, or to need 2 GiB for one row. */
const REFUSED = /corrupt-checksum|encrypted$|large_string_map/;
/** In nanoseconds, from int96_from_spark.md. */
const SPARK_YEAR_290000 = '#9089380393200000000000';
/** Quotes each number, so that none is rounded. */
const TOKENS = /"(?:[^"\\]|\\.)*"|(-?\d[\d.eE+-]*)/g;

const number = (value: unknown): string => `#${new Big(String(value)).toFixed()}`;
const moment = (value: unknown): string =>
  String(value).replace(
    /^(\d{4}-\d\d-\d\d)[T ]([\d:]+)(?:\.(\d{1,6})\d*)?(?:Z|\+00)?$/,
    (_, day, time, part = '') => `${day} ${time}.${part.padEnd(6, '0')}`
  );

/** Whether our value is DuckDB's. */
function isSame(ours: unknown, theirs: duckdb.DuckDBValue): boolean {
  const at = (key: string | number): unknown => (ours as Record<string, unknown> | null)?.[key];
  const all = (pairs: [string | number, duckdb.DuckDBValue][]): boolean =>
    ours !== null &&
    Object.keys(ours as object).length === pairs.length &&
    pairs.every(([key, value]) => at(key) !== undefined && isSame(at(key), value));
  if (theirs instanceof duckdb.DuckDBListValue) return all([...theirs.items.entries()]);
  if (theirs instanceof duckdb.DuckDBStructValue) return all(Object.entries(theirs.entries));
  if (theirs instanceof duckdb.DuckDBMapValue) {
    return all(theirs.entries.map(({ key, value }) => [String(key), value]));
  }
  if (theirs !== null && typeof theirs === 'object' && 'bytes' in theirs) {
    return ours === Buffer.from(theirs.bytes).toString('base64');
  }
  if (typeof theirs === 'number' && !Number.isInteger(theirs)) {
    const value = Number(String(ours).slice(1));
    return value === theirs || Math.fround(value) === theirs;
  }
  if (/^(number|bigint)$/.test(typeof theirs) || theirs instanceof duckdb.DuckDBDecimalValue) {
    return (
      ours === number(theirs) ||
      (typeof theirs === 'number' && Math.fround(Number(String(ours).slice(1))) === theirs)
    );
  }
  // A time after the year 9999 stays a number. DuckDB misreads the one in int96_from_spark.
  if (
    theirs instanceof duckdb.DuckDBTimestampTZValue ||
    theirs instanceof duckdb.DuckDBTimestampValue
  ) {
    if (ours === number(theirs.micros) || ours === SPARK_YEAR_290000) return true;
  }
  if (theirs !== null && typeof theirs === 'object') return moment(ours) === moment(theirs);
  return isDeepStrictEqual(ours, theirs);
}

async function check(path: string): Promise<string> {
  const limits = { maxBytes: 2 ** 28 };
  const context = { settings: { format: 'parquet' as const }, findSchema: async () => undefined };
  const decoded = await decode(readFileSync(path), { ...context, limits }).catch((error) => error);
  if (decoded instanceof Error) {
    const isDue = decoded instanceof LakegateError && REFUSED.test(path);
    return `${isDue ? 'refused' : 'FAILED'}: ${decoded.message}`;
  }
  if (REFUSED.test(path)) return 'FAILED: it was read';
  const text = Buffer.from(decoded.value).toString();
  const lines = text
    .replace(TOKENS, (token, digits) => (digits ? `"${number(digits)}"` : token))
    .split('\n');
  const rows = await connection.runAndReadAll('FROM read_parquet($1)', [path]).then(
    (result) => result.getRowObjects(),
    () => undefined
  );
  if (!rows) return `read, but not by DuckDB: ${decoded.lines.length} rows`;
  if (rows.length !== decoded.lines.length + decoded.rejected.length) return 'FAILED: other rows';
  for (const [index, line] of decoded.lines.entries()) {
    const [ours, theirs] = [JSON.parse(lines[index] as string), rows[line - 1] ?? {}];
    const name = Object.keys(theirs).find((key) => !isSame(ours[key], theirs[key] ?? null));
    if (name === undefined) continue;
    return `DIFFERS in row ${line}, ${name}: ${JSON.stringify(ours[name])} and ${theirs[name]}`;
  }
  const codes = new Set(decoded.rejected.map(({ code }: { code: string }) => code));
  return `same: ${decoded.lines.length} rows${codes.size > 0 ? `, and ${decoded.rejected.length} ${[...codes]}` : ''}`;
}

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Name the data/ folder of a checkout of apache/parquet-testing.');
const connection = await (await duckdb.DuckDBInstance.create()).connect();
await connection.run("SET TimeZone = 'UTC'");
const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
for (const name of names.filter((each) => /\.parquet(\.encrypted)?$/.test(each)).sort()) {
  const outcome = await check(join(folder, name));
  if (/^[A-Z]/.test(outcome)) process.exitCode = 1;
  console.log(`${name}: ${outcome.slice(0, 200)}`);
}
