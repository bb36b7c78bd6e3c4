// Reads tables with no code of Lakegate's: the log by hand, and the Parquet files by DuckDB.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import type { Lake } from '../../src/lake/lake.ts';
import { pathsIn } from '../support/lake.ts';

const database = DuckDBInstance.create(':memory:', { threads: '1' });

export interface Copied {
  path: string;
  bytes: Uint8Array;
}

type Ask = (sql: string) => Promise<Record<string, unknown>[]>;

/** Runs `use` on a local copy of the blobs. */
export async function onCopy<Result>(
  blobs: readonly Copied[],
  use: (ask: Ask, root: string) => Promise<Result>
) {
  const root = mkdtempSync(join(tmpdir(), 'lakegate-tables-'));
  const connection: DuckDBConnection = await (await database).connect();
  try {
    for (const { path, bytes } of blobs) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), bytes);
    }
    await connection.run(`SET TimeZone = 'UTC'`);
    return await use(
      async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJson(),
      root
    );
  } finally {
    connection.closeSync();
    rmSync(root, { recursive: true });
  }
}

/** The paths of all tables' live files: those of the newest checkpoint, and then each later commit. */
export async function liveFilesIn(blobs: readonly Copied[], ask: Ask, root: string) {
  const byPath = new Map(blobs.map(({ path, bytes }) => [path, bytes]));
  const entries = [...byPath.keys()].filter((path) =>
    /^tables\/.*\/_delta_log\/\d{20}\./.test(path)
  );
  const folders = new Set(entries.map((path) => path.slice(0, path.indexOf('_delta_log/'))));
  const versionOf = (path: string) => Number(/(\d{20})\./.exec(path)?.[1]);
  const all: string[] = [];
  for (const folder of folders) {
    const log = entries.filter((path) => path.startsWith(folder)).sort();
    const checkpoint = log.findLast((path) => path.endsWith('.checkpoint.parquet'));
    const sql = `SELECT "add".path FROM '${root}/${checkpoint}' WHERE "add".path IS NOT NULL`;
    const live = new Set((checkpoint ? await ask(sql) : []).map(({ path }) => path as string));
    const first = checkpoint ? versionOf(checkpoint) + 1 : 0;
    const commits = log.filter((path) => /\d{20}\.json$/.test(path) && versionOf(path) >= first);
    for (const [n, path] of commits.entries()) {
      if (versionOf(path) !== first + n) throw new Error(`The log has a gap before ${path}`);
      for (const line of Buffer.from(byPath.get(path)).toString().trim().split('\n')) {
        const { add, remove } = JSON.parse(line);
        if (remove) live.delete(remove.path);
        if (add) live.add(add.path);
      }
    }
    all.push(...[...live].map((name) => folder + decodeURIComponent(name)));
  }
  return all;
}

export const filesAsTable = (root: string, paths: readonly string[]) =>
  paths.length === 0
    ? `(SELECT '' AS _id, '' AS _path, 0 AS _ordinal, '' AS _digest, '' AS _record WHERE false)`
    : `read_parquet([${paths.map((path) => `'${root}/${path}'`)}], union_by_name = true, hive_partitioning = false)`;

export async function copyOf(lake: Lake, prefix: string) {
  const blobs: Copied[] = [];
  for (const path of await pathsIn(lake, prefix)) blobs.push((await lake.read(path)) ?? []);
  return blobs.flat();
}

/** Runs SQL in which `t` is the stream's table, or else all tables together. */
export async function query(lake: Lake, sql: string, stream?: string) {
  const blobs = await copyOf(lake, stream ? `tables/${stream}/` : 'tables/');
  return onCopy(blobs, async (ask, root) => {
    const live = await liveFilesIn(blobs, ask, root);
    // A commit may have come after the listing had passed its files' names.
    const copied = new Set(blobs.map(({ path }) => path));
    for (const path of live.filter((each) => !copied.has(each))) {
      writeFileSync(join(root, path), (await lake.read(path)).bytes);
    }
    await ask(`CREATE TEMP VIEW t AS FROM ${filesAsTable(root, live)}`);
    return ask(sql);
  });
}

/** Each row's place in `raw/` and its record, as DuckDB reads them. */
export async function rowsInZone(lake: Lake) {
  const sql = `SELECT concat_ws(' ', _path, _ordinal, _digest, _record) AS row FROM t`;
  return (await query(lake, sql)).map(({ row }) => row as string).sort();
}
