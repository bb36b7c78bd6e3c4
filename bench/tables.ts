import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import type { DataType, Field, Schema } from '../src/consumers/tables/columns/schema.ts';
import { MemoryMeter } from '../test/support/memory.ts';
import { cpuMs, formatSize, markdownTable, median } from './support/measure.ts';
import { type Measured, measuredPeer } from './support/workerd.ts';
import { HARD, USUAL } from './tables/inputs.ts';

// From canonical NDJSON to Parquet: a step's conversion in workerd, beside DuckDB on one thread.
// `--memory` measures the isolate instead. Any other argument picks the inputs whose names hold it.

const WORKER = 'bench/tables/worker.ts';
const ROUNDS = 3;

const words = process.argv.slice(2).filter((word) => word !== '--memory');
const picked = (inputs: typeof USUAL) =>
  Object.entries(inputs).filter(
    ([name]) => words.length === 0 || words.some((word) => name.includes(word))
  );

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
const membersOf = (fields: readonly Field[]): string[] =>
  fields.map(({ keys, type }) => `${quoted(keys.join('.'))} ${sqlOf(type)}`);

function sqlOf(type: DataType): string {
  if (type.kind === 'struct') return `STRUCT(${membersOf(type.fields)})`;
  if (type.kind === 'list') return `${sqlOf(type.element)}[]`;
  if (type.kind === 'map') return `MAP(TEXT, ${sqlOf(type.value)})`;
  return type.kind === 'decimal' ? `DECIMAL(${type.precision}, ${type.scale})` : type.kind;
}

async function call(worker: Measured, path: string, body?: Uint8Array): Promise<Response> {
  const response = await fetch(worker.url + path, { method: 'POST', body: body ?? null });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function spent(clock: () => number, work: () => Promise<unknown>): Promise<number> {
  const start = clock();
  await work();
  return clock() - start;
}

async function compareCpu(): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-tables-'));
  const [input, ours, theirs] = ['in.ndjson', 'ours.parquet', 'theirs.parquet'].map((name) =>
    join(folder, name)
  ) as [string, string, string];
  const duckdb = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  const worker = await measuredPeer(WORKER, '');
  const rows = [];
  for (const [name, make] of picked(USUAL)) {
    const ndjson = make();
    writeFileSync(input, ndjson);
    await call(worker, '/load', ndjson);
    const convert = async () => (await call(worker, '/convert')).json();
    const first = await spent(worker.cpuMs, convert);
    const { fields } = (await convert()) as Schema;
    // DuckDB is told the types, and writes none of the table's own columns but the record.
    const structure = JSON.stringify(`STRUCT(${membersOf(fields)})`);
    const copy = (codec: string) => () =>
      duckdb.run(
        `COPY (SELECT unnest(json_transform(json, $structure)), json::TEXT AS _record
          FROM read_ndjson_objects('${input}')) TO '${theirs}' (COMPRESSION ${codec})`.replace(
          '$structure',
          `'${structure}'`
        )
      );
    const times: [number[], number[], number[]] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      times[0].push(await spent(worker.cpuMs, convert));
      times[1].push(await spent(cpuMs, copy('snappy')));
      times[2].push(await spent(cpuMs, copy('gzip')));
    }
    writeFileSync(ours, new Uint8Array(await (await call(worker, '/file')).arrayBuffer()));
    const columns = [...fields.map((field) => quoted(field.name)), '_record'];
    const own = `SELECT ${columns} FROM '${ours}'`;
    const differences = await duckdb.runAndReadAll(
      `SELECT count(*) FROM (${own} EXCEPT ALL FROM '${theirs}')`
    );
    if (differences.getRows()[0]?.[0] !== 0n) throw new Error(`${name}: the files' rows differ`);
    const [ms, snappy, gzip] = times.map(median) as [number, number, number];
    rows.push([
      name,
      formatSize(ndjson.length),
      ...[first, ms, gzip].map((each) => `${Math.round(each)} ms`),
      ...[gzip, snappy].map((peer) => `${(ms / peer).toFixed(2)}x`),
      ...[ours, theirs].map((file) => formatSize(statSync(file).size)),
    ]);
  }
  await worker.stop();
  rmSync(folder, { recursive: true });
  const header = [
    'First step',
    'Later steps',
    'DuckDB',
    'Ratio',
    'To DuckDB with Snappy',
    'File',
    "DuckDB's",
  ];
  return markdownTable(['Step', 'Records', ...header], rows);
}

async function measureMemory(): Promise<string> {
  const rows = [];
  for (const [name, make] of picked({ ...USUAL, ...HARD })) {
    const meter = new MemoryMeter();
    const worker = await measuredPeer(WORKER, '', {}, meter);
    const ndjson = make();
    await call(worker, '/load', ndjson);
    await (await call(worker, '/convert')).arrayBuffer();
    rows.push([name, formatSize(ndjson.length), `${Math.round((await meter.peak()).totalMb)} MB`]);
    await worker.stop();
  }
  return markdownTable(['Step', 'Records', 'Isolate'], rows);
}

console.log(await (process.argv.includes('--memory') ? measureMemory() : compareCpu()));
