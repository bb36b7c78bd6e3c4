// CPU time from XML and from Parquet to canonical records, read in windows as a batch reads them.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { rangesOf } from '../../src/formats/content/source.ts';
import { firstCheckpoint } from '../../src/formats/records/open.ts';
import { RecordReader } from '../../src/formats/records/reader.ts';
import { formatSize, markdownTable } from '../support/measure.ts';
import { order } from './orders.ts';

const settings = { xml: { records: '/orders/order', lists: ['/lines'] } };

function element(name: string, value: unknown): string {
  if (Array.isArray(value)) return value.map((item) => element(name, item)).join('');
  const members = typeof value === 'object' && Object.entries(value as object);
  return `<${name}>${members ? members.map((pair) => element(...pair)).join('') : value}</${name}>`;
}

async function parquetOf(orders: readonly object[]): Promise<Buffer> {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-bench-'));
  try {
    writeFileSync(`${folder}/a.json`, orders.map((each) => JSON.stringify(each)).join('\n'));
    const connection = await (await DuckDBInstance.create()).connect();
    await connection.run(`COPY (FROM '${folder}/a.json') TO '${folder}/a.parquet'`);
    return readFileSync(`${folder}/a.parquet`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function countIn(bytes: Uint8Array): Promise<number> {
  const file = rangesOf(bytes);
  const options = { maxBytes: Infinity, findSchema: async () => undefined };
  const reader = new RecordReader(file, await firstCheckpoint(file, { settings }), options);
  let count = 0;
  while (!reader.hasEnded) count += (await reader.next())?.lines.length ?? 0;
  return count;
}

const rows: string[][] = [];
for (const [count, rounds] of [
  [50_000, 1],
  [20, 200],
] as const) {
  const orders = Array.from({ length: count }, (_, n) => order(n));
  const xml = Buffer.from(element('orders', { order: orders }));
  for (const [name, bytes] of Object.entries({ XML: xml, Parquet: await parquetOf(orders) })) {
    const before = process.cpuUsage();
    for (let round = 0; round < rounds; round++) {
      if ((await countIn(bytes)) !== count) throw new Error(`${name} lost records`);
    }
    const { user, system } = process.cpuUsage(before);
    const ms = (user + system) / 1000 / rounds;
    rows.push([`${name}, ${count} orders`, formatSize(bytes.length), ms.toFixed(1)]);
  }
}
console.log(markdownTable(['Input', 'Size', 'CPU, ms'], rows));
