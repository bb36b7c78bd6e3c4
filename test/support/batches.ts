import { setTimeout } from 'node:timers/promises';
import { ContractCatalog } from '../../src/contracts/catalog.ts';
import { Registry } from '../../src/contracts/registry/registry.ts';
import { compileInProcess } from '../../src/contracts/validation/in-process.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import type { Runtime } from '../../src/pipeline/runtime.ts';
import { type Batch, isAtRest, isLive } from '../../src/sources/batches/batch.ts';
import { newBatchId, readBatch, receiveBatch } from '../../src/sources/batches/intake.ts';
import { advance } from '../../src/sources/batches/job.ts';
import { listBatches } from '../../src/sources/batches/log.ts';
import { downloadRejected } from '../../src/sources/batches/rejected/download.ts';
import { journalOn } from './journal.ts';
import { shardsOn } from './shards.ts';

export const STREAM = parseStream('vendor/orders');

/** A runtime in this process. Its jobs do not start by themselves, so a test can order their steps. */
export function runtimeOn(lake: Lake, settings: object = {}) {
  const registry = new Registry(lake, compileInProcess);
  const clock = { ahead: 0, last: 0 };
  // Never the same twice, so that files are received in the order in which a test sends them.
  const now = () => {
    clock.last = Math.max(Date.now() + clock.ahead, clock.last + 1);
    return new Date(clock.last);
  };
  const started: string[] = [];
  const config = configSchema.parse({ streams: { [STREAM]: settings } });
  const runtime: Runtime = {
    config,
    events: shardsOn({ lake, config, now }, () => runtime),
    lake,
    now,
    findSchema: registry.findSchema,
    contracts: new ContractCatalog({ registry, builtIn: {}, compile: compileInProcess }),
    journal: journalOn(lake, now),
    secret: (name) => `the value of ${name}`,
    startJob: async (_kind, id) => void started.push(id),
    resumeJob: async (_kind, id) => void started.push(id),
    awaitStep: async () => new Date(0),
  };
  return Object.assign(runtime, { clock, started, registry });
}

/** Puts a file in landing/ and logs its batch, as a way in does. */
export async function deliver(
  runtime: Runtime,
  name: string,
  content: Uint8Array | string,
  { contentType = 'application/octet-stream', metadata = {}, ...origin } = {}
) {
  const id = newBatchId(runtime.now());
  const path = `landing/${STREAM}/${id}/file`;
  const bytes = Buffer.from(content);
  await runtime.lake.create(path, bytes, { contentType, metadata });
  const size = bytes.length;
  await receiveBatch(runtime, {
    id,
    stream: STREAM,
    name,
    sender: 'vendor',
    ...origin,
    path,
    size,
    contentType,
  });
  return id;
}

export const step = (runtime: Runtime, id: string) => advance(runtime, id, () => {});

export async function finish(runtime: Runtime, id: string) {
  for (let progress = await step(runtime, id); !progress.done; progress = await step(runtime, id)) {
    if (progress.waitMs) await setTimeout(20);
  }
  return logOf(runtime.lake, id);
}

export async function logOf(lake: Lake, id: string) {
  const batch = await readBatch(lake, id);
  if (batch === undefined) throw new Error(`No batch ${id}`);
  return batch;
}

export const run = async (...delivery: Parameters<typeof deliver>) =>
  finish(delivery[0], await deliver(...delivery));

/** Waits for a batch that a gateway runs. */
export async function ended(lake: Lake, id: string) {
  for (; ; await setTimeout(100)) {
    const batch = await logOf(lake, id);
    if (isAtRest(batch) && batch.isClosed) return batch;
  }
}

export async function outputOf(lake: Lake, { outputs }: Pick<Batch, 'outputs'>) {
  const blobs = await Promise.all(outputs.map((path) => lake.read(path)));
  return Buffer.concat(blobs.map((blob) => blob?.bytes ?? Buffer.from('missing'))).toString();
}

/** Runs the batches that are still open, and gives the records whose rows count. */
export async function liveRecords(runtime: ReturnType<typeof runtimeOn>) {
  for (const started of runtime.started) await finish(runtime, started.split(' ')[0]);
  const { items } = await listBatches(runtime.lake, STREAM, {});
  const live = items.filter((batch) => isLive(batch) && !batch.duplicateOf);
  const texts = await Promise.all(live.map((batch) => outputOf(runtime.lake, batch)));
  return texts
    .flatMap((text) => text.split('\n'))
    .flatMap((line) => (line ? JSON.parse(line) : []));
}

/** A CSV file of `count` rows, with ids from `first`. */
export const csvRows = (first: number, count: number, v = 'x') =>
  `id,v\n${Array.from({ length: count }, (_, n) => `${first + n},${v}\n`).join('')}`;

export async function rejectedOf(lake: Lake, id: string) {
  const rows = await downloadRejected(lake, await logOf(lake, id), 'ndjson');
  const text = await new Response(rows).text();
  return text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
}
