// `npm run bench -- batches` takes a file of 40 MB. `npx tsx bench/batches.ts --large` takes 400 MB.

import { createHash } from 'node:crypto';
import { createReadStream, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { AzureLake } from '../src/lake/azure-lake.ts';
import { fixedCredential } from '../src/lake/credential.ts';
import { parseSasUrl } from '../src/lake/credentials/urls.ts';
import type { Lake } from '../src/lake/lake.ts';
import type { Batch } from '../src/sources/batches/batch.ts';
import { readBatch } from '../src/sources/batches/log.ts';
import { MemoryMeter } from '../test/support/memory.ts';
import { CONTRACT, writeFiles } from './batches/file.ts';
import { withDuckDb, withNodeScript } from './batches/peers.ts';
import { cpuMs, formatRatio, markdownTable } from './support/measure.ts';
import { ADMIN_KEY, type Measured, measuredGateway, startInstantLake } from './support/workerd.ts';

const ROWS = process.argv.includes('--large') ? 5_000_000 : 500_000;
// The large file begins with the small one's rows, and must not be held for that.
const GATEWAY = {
  config: { streams: { 'vendor/orders': { contract: { file: 'orders.json' }, supersede: false } } },
  files: { 'orders.json': JSON.stringify(CONTRACT) },
};

async function secondsOf(work: () => Promise<void>): Promise<number> {
  const start = cpuMs();
  await work();
  return (cpuMs() - start) / 1000;
}

/** Gives the batch, and the Worker's CPU time at the moment when the upload was answered. */
async function send(
  gateway: Measured,
  lake: Lake,
  name: string,
  body: Uint8Array
): Promise<{ batch: Batch; uploadedMs: number }> {
  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const url = `${gateway.url}/files/vendor/orders/${name}`;
  const answer = await fetch(url, { method: 'PUT', headers, body });
  const uploadedMs = gateway.cpuMs();
  if (answer.status !== 202) throw new Error(await answer.text());
  const { batch: id } = (await answer.json()) as { batch: string };
  for (; ; await setTimeout(250)) {
    const batch = await readBatch(lake, id);
    if (batch?.error) throw new Error(batch.error.message);
    if (batch?.isClosed) return { batch, uploadedMs };
  }
}

async function refuseOtherRecords(lake: Lake, { outputs }: Batch, expected: string): Promise<void> {
  const [ours, theirs] = [createHash('sha256'), createHash('sha256')];
  for (const path of outputs) ours.update((await lake.read(path))?.bytes ?? '');
  for await (const chunk of createReadStream(expected)) theirs.update(chunk);
  if (ours.digest('hex') !== theirs.digest('hex')) throw new Error('The records differ');
}

/** In a run of its own, since the meter slows the Worker down. */
async function isolateMbFor(file: string): Promise<number> {
  const meter = new MemoryMeter();
  const { gateway, lake } = await start(meter);
  try {
    await send(gateway, lake, 'large', readFileSync(file));
    return (await meter.peak()).totalMb;
  } finally {
    await gateway.stop();
  }
}

async function start(meter?: MemoryMeter): Promise<{ gateway: Measured; lake: Lake }> {
  const sasUrl = await azurite.newSasUrl({ instant: false });
  const lake = new AzureLake(fixedCredential(parseSasUrl(sasUrl, 'SAS')));
  return { gateway: await measuredGateway(sasUrl, { ...GATEWAY, meter }), lake };
}

const folder = mkdtempSync(join(tmpdir(), 'lakegate-batches-'));
const azurite = await startInstantLake();
const table: string[][] = [];
try {
  const [path, small, out] = ['a.csv', 'small.csv', 'out.ndjson'].map((name) =>
    join(folder, name)
  ) as [string, string, string];
  await writeFiles(path, ROWS);
  await writeFiles(small, 1200);
  for (const extension of ['', '.gz']) {
    const file = path + extension;
    // A small file loads the code of each, and leaves the rest cold.
    await withDuckDb(small + extension, out);
    await withNodeScript(small + extension, out);
    const duckDb = await secondsOf(() => withDuckDb(file, out));
    const script = await secondsOf(() => withNodeScript(file, out));
    const isolateMb = await isolateMbFor(file);

    const { gateway, lake } = await start();
    try {
      await send(gateway, lake, 'small', readFileSync(small + extension));
      const [idleMb, idleMs] = [gateway.memoryMb('VmRSS'), gateway.cpuMs()];
      const { batch, uploadedMs } = await send(gateway, lake, 'large', readFileSync(file));
      const ours = (gateway.cpuMs() - uploadedMs) / 1000;
      await refuseOtherRecords(lake, batch, out);
      table.push([
        `${(statSync(path).size / 1e6).toFixed(0)} MB${extension && ', gzipped'}`,
        ...[(uploadedMs - idleMs) / 1000, ours, script, duckDb].map((time) => time.toFixed(2)),
        formatRatio(script / ours),
        isolateMb.toFixed(0),
        (gateway.memoryMb('VmHWM') - idleMb).toFixed(0),
      ]);
    } finally {
      await gateway.stop();
    }
  }
} finally {
  await azurite.stop();
  rmSync(folder, { recursive: true });
}

console.log(`${ROWS} rows of CSV to checked, canonical NDJSON, in seconds of CPU time.`);
console.log('The script is uDSV, Ajv and safe-stable-stringify.\n');
const header = [
  'File',
  'Upload',
  'Batch',
  'Node script',
  'DuckDB',
  'Against the script',
  'Isolate, MB',
  'Resident growth, MiB',
];
console.log(markdownTable(header, table));
