import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { buildPackage } from '../scripts/build/package.ts';
import { canonicalize } from '../src/canonical/index.ts';
import { readState } from '../src/consumers/query/state.ts';
import { digestOf } from '../src/lake/digest.ts';
import type { Lake } from '../src/lake/lake.ts';
import { parseStream } from '../src/lake/stream.ts';
import { landingOf, type PayloadLanded } from '../src/stream/event.ts';
import { query } from '../test/query/duckdb.ts';
import { journalOn } from '../test/support/journal.ts';
import { MemoryMeter } from '../test/support/memory.ts';
import { memoryLake } from '../test/support/memory-lake.ts';
import { generated, order } from './support/kernel-inputs.ts';
import { formatSize, markdownTable } from './support/measure.ts';
import { serveBlobs } from './support/memory-blobs.ts';
import { measuredGateway } from './support/workerd.ts';

// The built Worker in workerd, on blobs served from memory. `--large` adds 100,000 payloads.

const STREAM = parseStream('shop/orders');
const COUNTS = process.argv.includes('--large') ? [10_000, 100_000] : [10_000];

const TYPES: Record<string, string> = { string: 'string', number: 'number', boolean: 'boolean' };
const properties = Object.entries(generated(1, order)[0] as object).map(([name, value]) => [
  name,
  { type: TYPES[typeof value] },
]);
const options = {
  files: { 'order.json': JSON.stringify({ properties: Object.fromEntries(properties) }) },
  config: { streams: { [STREAM]: { contract: { file: 'order.json' } } } },
};

/** Lands the values as the pipeline would, and returns their size. */
async function land(lake: Lake, values: readonly unknown[]): Promise<number> {
  const events: PayloadLanded[] = [];
  let size = 0;
  for (const value of values) {
    const id = crypto.randomUUID();
    const bytes = canonicalize(JSON.stringify(value));
    const path = `raw/${STREAM}/${id}.json`;
    const metadata = { id, digest: digestOf(bytes), received: new Date().toISOString() };
    await lake.create(path, bytes, { contentType: 'application/json', metadata });
    events.push(landingOf({ path, metadata }) as PayloadLanded);
    size += bytes.length;
  }
  await journalOn(lake).append(STREAM, events);
  return size;
}

type Lists = Record<string, readonly unknown[]>;
type Row = (string | number)[];

/** A run for each list of values, one after the other on one lake. With a meter, only its figure. */
async function runs(lists: Lists, meter?: MemoryMeter): Promise<Row[]> {
  const lake = memoryLake();
  const server = await serveBlobs(lake);
  const gateway = await measuredGateway(server.sasUrl, { ...options, meter });
  const compact = async (): Promise<void> => {
    const { served } = (await readState(lake, STREAM)).state;
    await gateway.post(`/compactions/${STREAM}`, '');
    while ((await readState(lake, STREAM)).state.served === served) await setTimeout(20);
  };
  await compact();
  const idle = gateway.memoryMb('VmRSS');
  const rows = [];
  for (const [name, values] of Object.entries(lists)) {
    const size = await land(lake, values);
    // Landing blocks this process, which must now notice that workerd has closed an idle connection.
    await setTimeout(200);
    server.requests = 0;
    const [started, cpu] = [performance.now(), gateway.cpuMs()];
    await compact();
    if (meter) {
      rows.push([`${Math.round((await meter.peak()).totalMb)} MB`]);
      continue;
    }
    const seconds = [performance.now() - started, gateway.cpuMs() - cpu].map((ms) => ms / 1000);
    const files = (await lake.list('curated/')).items;
    rows.push([
      ...[name, formatSize(size), ...seconds.map((each) => `${each.toFixed(2)} s`)],
      ...[server.requests, files.length],
      formatSize(files.reduce((sum, file) => sum + file.size, 0)),
      `${Math.round(gateway.memoryMb('VmHWM') - idle)} MB`,
    ]);
  }
  await gateway.stop();
  server.stop();
  const [counted] = await query(lake, 'SELECT count(*) AS n, count(DISTINCT _id) AS ids FROM t');
  const landed = String(Object.values(lists).flat().length);
  if (counted?.n !== landed || counted.ids !== landed) throw new Error('Rows are wrong');
  return rows;
}

/** The meter slows the Worker down, so it gets a run of its own. */
async function measured(lists: Lists): Promise<Row[]> {
  const timed = await runs(lists);
  const metered = await runs(lists, new MemoryMeter());
  return timed.map((row, index) => [...row, ...(metered[index] as Row)]);
}

await buildPackage();
const rows = [];
for (const count of COUNTS) {
  const name = `${count.toLocaleString('en')} orders`;
  rows.push(
    ...(await measured({ [name]: generated(count, order), '100 more': generated(100, order) }))
  );
}
rows.push(
  ...(await measured({ 'One large payload': [randomBytes(19_600_000).toString('base64')] }))
);
const header = [
  'Run',
  'Raw',
  'Time',
  'CPU',
  'Requests',
  'Files',
  'Parquet',
  'RSS over idle',
  'Isolate',
];
console.log(markdownTable(header, rows));
console.log(
  '\nBlobs are served from memory. RSS counts garbage. Isolate is the peak that the limit applies to.'
);
