import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance, type DuckDBResultReader } from '@duckdb/node-api';
import type { DataType, Field } from '../../../src/consumers/tables/columns/schema.ts';
import type { ParquetFile } from '../../../src/consumers/tables/parquet/read.ts';
import type { Row } from '../../../src/consumers/tables/row.ts';
import type { Lake } from '../../../src/lake/lake.ts';
import { memoryLake } from '../../support/memory-lake.ts';

const database = DuckDBInstance.create(':memory:', { threads: '1' });

export const field = (
  name: string,
  type: DataType | 'string' | 'json' | 'boolean' | 'long' | 'double' | 'timestamp' | 'date',
  keys = [name]
): Field => ({
  name,
  type: typeof type === 'string' ? { kind: type } : type,
  keys,
});

/** The lines of one payload. They must be canonical. */
export const rowsOf = (lines: readonly string[], origin: Partial<Row> = {}): Row[] =>
  lines.map((line, ordinal) => ({
    sequence: ordinal + 1,
    id: 'a',
    path: 'raw/shop/orders/a.ndjson',
    ordinal,
    digest: 'sha256:00',
    received: '2026-03-15T01:02:03.456Z',
    json: new TextEncoder().encode(line),
    ...origin,
  }));

type Run = (sql: string) => Promise<DuckDBResultReader>;

/** Lets DuckDB query the file as `t`, in a folder where it is `in.parquet`. */
export async function inDuckDb<Result>(
  bytes: Uint8Array,
  work: (run: Run, folder: string) => Promise<Result>
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-parquet-'));
  const connection = await (await database).connect();
  try {
    writeFileSync(join(folder, 'in.parquet'), bytes);
    await connection.run(`SET TimeZone = 'UTC'; CREATE TEMP VIEW t AS FROM '${folder}/in.parquet'`);
    return await work((sql) => connection.runAndReadAll(sql), folder);
  } finally {
    connection.closeSync();
    rmSync(folder, { recursive: true });
  }
}

export const select = (bytes: Uint8Array, sql: string): Promise<unknown[][]> =>
  inDuckDb(bytes, async (run) => (await run(sql)).getRowsJson());

/** The file as DuckDB writes it again, with these options of `COPY`. */
export const rewritten = (
  bytes: Uint8Array,
  options: string,
  sql = 'FROM t'
): Promise<Uint8Array> =>
  inDuckDb(bytes, async (run, folder) => {
    await run(`COPY (${sql}) TO '${folder}/out.parquet' (${options})`);
    return readFileSync(join(folder, 'out.parquet'));
  });

export async function stored(bytes: Uint8Array): Promise<[Lake, ParquetFile]> {
  const lake = memoryLake();
  const path = 'tables/shop/orders/a.parquet';
  await lake.create(path, bytes, { contentType: 'application/octet-stream' });
  return [lake, { path, size: bytes.length }];
}

export async function chunksOf<Item>(chunks: AsyncIterable<Item[]>): Promise<Item[][]> {
  const all: Item[][] = [];
  for await (const chunk of chunks) all.push(chunk);
  return all;
}

/** For comparing: Vitest is slow on many typed arrays. */
export const asText = (rows: readonly Row[]): string[] =>
  rows.map(({ sequence, id, path, ordinal, digest, received, contract, headers, json }) =>
    JSON.stringify([sequence, id, path, ordinal, digest, received, contract, headers]).concat(
      Buffer.from(json).toString()
    )
  );
