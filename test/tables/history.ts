// A table's log as a reader sees it, and another engine's commits without the wait for a real one.

import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';
import { tableFolder } from '../../src/consumers/tables/delta/actions.ts';
import { commitPath } from '../../src/consumers/tables/delta/log.ts';
import { readUnchecked } from '../../src/consumers/tables/delta/snapshot.ts';
import { inLake } from '../../src/consumers/tables/files.ts';
import { readRows } from '../../src/consumers/tables/parquet/read.ts';
import { writeParquet } from '../../src/consumers/tables/parquet/write.ts';
import type { Row } from '../../src/consumers/tables/row.ts';
import { parseSchema } from '../../src/consumers/tables/table.ts';
import { STREAM } from '../support/batches.ts';

const FOLDER = tableFolder(STREAM);

export function commitsOf(lake) {
  const paths = [...lake.blobs.keys()].filter((path) => /_delta_log\/\d+\.json$/.test(path)).sort();
  return paths.map((path) => {
    const lines = Buffer.from(lake.blobs.get(path).bytes).toString().trim().split('\n');
    const actions = lines.map((line) => JSON.parse(line));
    const all = (name: string) => actions.flatMap((action) => action[name] ?? []);
    const { operation } = all('commitInfo')[0];
    return { operation, add: all('add'), remove: all('remove'), metaData: all('metaData')[0] };
  });
}

export async function rowsOfFiles(lake, files) {
  const rows: Row[][] = [];
  for (const file of files) {
    for await (const chunk of readRows(lake, inLake(STREAM, file))) rows.push(chunk);
  }
  return rows.flat().sort((a, b) => a.sequence - b.sequence);
}

export async function commitForeign(lake, operation: string, actions: object[]) {
  const { version } = await readUnchecked(lake, STREAM);
  const all = [{ commitInfo: { operation, timestamp: Date.now() } }, ...actions];
  const body = Buffer.from(all.map((action) => `${JSON.stringify(action)}\n`).join(''));
  await lake.create(commitPath(STREAM, version + 1), body, { contentType: 'application/json' });
}

/** Replaces the chosen files by one with no tags. With `change`, its rows are others. */
export async function optimize(lake, isChosen = () => true, change?: (rows: Row[]) => Row[]) {
  const { files, schemaString } = await readUnchecked(lake, STREAM);
  const chosen = [...files.values()].filter(isChosen);
  if (chosen.length === 0) return;
  const rows = await rowsOfFiles(lake, chosen);
  const { bytes, stats } = writeParquet(change?.(rows) ?? rows, parseSchema(schemaString));
  const path = `part-${crypto.randomUUID()}.parquet`;
  await lake.create(FOLDER + path, bytes, { contentType: '' });
  const dataChange = change !== undefined;
  const time = Date.now();
  await commitForeign(lake, change ? 'UPDATE' : 'OPTIMIZE', [
    ...chosen.map(({ path }) => ({ remove: { path, dataChange, deletionTimestamp: time } })),
    { add: { path, size: bytes.length, modificationTime: time, dataChange, stats } },
  ]);
}

/** The live rows' cells in these columns, in the order of `_sequence`. A file may lack a column. */
export async function cellsOf(lake, ...columns: string[]) {
  const rows = [];
  for (const { path } of (await readUnchecked(lake, STREAM)).files.values()) {
    const file = new Uint8Array(lake.blobs.get(FOLDER + path).bytes).buffer;
    const compressors = { GZIP: (page: Uint8Array) => new Uint8Array(gunzipSync(page)) };
    rows.push(...(await parquetReadObjects({ file, compressors })));
  }
  rows.sort((a, b) => Number(a._sequence - b._sequence));
  return rows.map((row) => columns.map((name) => row[name] ?? null));
}

export async function unfitByColumn(lake) {
  const names = (await cellsOf(lake, '_unfit')).flatMap(([cell]) =>
    typeof cell === 'string' ? JSON.parse(cell) : (cell ?? [])
  );
  return tally(names);
}

export function tally(names: string[]) {
  const counts: Record<string, number> = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}
