// Everything that reads a whole stream, run in a metered Worker. The benchmark runs it too.

import { setTimeout } from 'node:timers/promises';
import { canonicalize } from '../../src/canonical/index.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { rawPath } from '../../src/lake/paths.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { commitLanded } from '../support/journal.ts';
import { lakeAt } from '../support/lake.ts';
import { MemoryMeter } from '../support/memory.ts';
import { cosmosSink, type TestSink } from '../support/sinks.ts';

export interface Shape {
  /** A record with the key `k`. Those of a second batch are `changed`. */
  recordOf(k: number, changed: boolean): object;
  /** Of canonical JSON. With none, the record is one payload. */
  batchBytes?: number;
}

const MIB = 2 ** 20;
const noise = (k: number) => (Math.imul(k, 0x9e3779b1) >>> 0).toString(36);
const fields = (count: number, cellOf: (n: number) => unknown) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, cellOf(n)]));

export const SHAPES = {
  orders: (mib: number): Shape => ({
    batchBytes: mib * MIB,
    recordOf: (k, changed) => ({
      k,
      changed,
      ...fields(20, (n) => (n % 2 ? k / 4 : `text ${noise(k + n)} ${noise(k * n)}`)),
    }),
  }),
  tiny: (mib: number): Shape => ({
    batchBytes: mib * MIB,
    recordOf: (k, changed) => ({ k, v: Number(changed) }),
  }),
  wide: (mib: number): Shape => ({
    batchBytes: mib * MIB,
    recordOf: (k, changed) => ({ k, changed, ...fields(998, (n) => k + n) }),
  }),
  indented: (mib: number): Shape => ({
    recordOf: (k) => ({ k, list: Array.from({ length: (mib * MIB) / 9 }, () => 'x') }),
  }),
  payload: (mib: number): Shape => ({
    recordOf: (k) => ({
      k,
      text: Array.from({ length: (mib * MIB) / 7.5 }, (_, n) => noise(n)).join(' '),
    }),
  }),
};

/** The peak of each kind of work, in MB. */
export async function peaksOf(sasUrl: string, shape: Shape): Promise<Record<string, number>> {
  const batches = await fill(sasUrl, shape);
  const types = Object.entries(shape.recordOf(0, false)).map(([name, value]) => [
    name,
    { type: typeof value },
  ]);
  const meter = new MemoryMeter();
  const sink = await cosmosSink();
  const deliver = [{ sink: 'rows', from: '2000-01-01' }];
  const gateway = await startGateway({
    sasUrl,
    meter,
    env: sink.env,
    files: { 'contract.json': JSON.stringify({ properties: Object.fromEntries(types) }) },
    config: {
      sinks: { rows: sink.settings },
      streams: { [STREAM]: { key: 'k', contract: { file: 'contract.json' }, deliver } },
    },
  });
  try {
    const peaks: Record<string, number> = {};
    for (const [name, work] of Object.entries(workOn(gateway, sink, batches))) {
      await work();
      peaks[name] = (await meter.peak()).totalMb;
    }
    return peaks;
  } finally {
    await gateway.stop();
    sink.stop();
  }
}

/** Lands a small payload and the shape from this process, and gives the batches' ids. */
async function fill(sasUrl: string, { recordOf, batchBytes }: Shape): Promise<string[]> {
  const runtime = runtimeOn(lakeAt(sasUrl));
  const payloads = batchBytes ? [{ k: 0 }] : [{ k: 0 }, recordOf(0, false)];
  for (const [index, payload] of payloads.entries()) {
    const [id, bytes] = [`p${index}`, canonicalize(JSON.stringify(payload))];
    const metadata = { id, digest: digestOf(bytes), received: new Date().toISOString() };
    await runtime.lake.create(rawPath(STREAM, id, 'json'), bytes, { contentType: '', metadata });
  }
  await commitLanded(runtime, STREAM);
  const ids: string[] = [];
  for (const changed of batchBytes ? [false, true] : []) {
    const lines: string[] = [];
    for (let bytes = 0; bytes < batchBytes; bytes += lines.at(-1).length) {
      lines.push(`${JSON.stringify(recordOf(lines.length, changed))}\n`);
    }
    ids.push((await run(runtime, `${changed}.ndjson`, lines.join(''))).id);
  }
  return ids;
}

function workOn(gateway: Gateway, sink: TestSink, [from, to]: string[]) {
  const ask = async (path: string, body?: object) => {
    const answer = await gateway.json(body ? 'POST' : 'GET', path, body);
    // Metering can hold the Worker up for longer than it waits for the lake.
    if (answer.body.code === 'lake_unavailable') return ask(path, body);
    if (answer.status >= 300) throw new Error(`${path}: ${JSON.stringify(answer.body)}`);
    return answer.body;
  };
  const until = async (path: string, isDone: (body) => boolean) => {
    for (; !isDone(await ask(path)); ) {
      await setTimeout(500);
    }
  };
  const everyPage = async (path: string, first = '') => {
    for (let { cursor } = await ask(path + first); cursor; ) {
      ({ cursor } = await ask(`${path}&cursor=${encodeURIComponent(cursor)}`));
    }
  };
  return {
    async Table() {
      await ask(`/compactions/${STREAM}`, {});
      await until(`/compactions/${STREAM}`, ({ served }) => served > 0);
    },
    History: () => until(`/history/${STREAM}?key=0`, ({ complete }) => complete),
    ...(to && { 'Batch diff': () => everyPage(`/batches/${to}/diff?from=${from}`) }),
    async Reconcile() {
      const inventory = `/inventories/${STREAM}?of=`;
      await everyPage(`${inventory}raw`);
      for (const { file } of (await ask(`${inventory}files`)).items) {
        await everyPage(`${inventory}zone`, `&cursor=${encodeURIComponent(`0 ${file}`)}`);
      }
    },
    async Delivery() {
      // A sink starts by itself, and may have ended beside the work before, whose peak then has it.
      while (sink.front.requests.length === 0) await gateway.tick();
      // Its log line flushes the meter's trace.
      await ask(`/deliveries/${STREAM}`);
    },
    async Erasure() {
      const { erasure } = await ask(`/erasures/${STREAM}`, { id: 'p0' });
      await until(`/erasures/${STREAM}/${erasure}`, ({ phase }) => phase === 'done');
    },
  };
}
