import { loadavg } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { buildPackage } from '../scripts/build/package.ts';
import { containerSasUrl } from '../src/apps/cli/dev/azurite.ts';
import { readSnapshot } from '../src/consumers/tables/delta/snapshot.ts';
import { inLake } from '../src/consumers/tables/files.ts';
import { readOrigins } from '../src/consumers/tables/parquet/read.ts';
import { readState } from '../src/consumers/tables/state.ts';
import { parseStream } from '../src/lake/stream.ts';
import { startSteadyAzurite } from '../test/support/azurite.ts';
import { lakeAt } from '../test/support/lake.ts';
import { generated, order } from './support/kernel-inputs.ts';
import { markdownTable } from './support/measure.ts';
import { measuredGateway } from './support/workerd.ts';

// From a payload's acknowledgement until a reader of the Delta log has found its row, with the
// gateway in workerd and Azurite as the lake. Wall time, so it needs a quiet machine.
// `tsx bench/freshness.ts widening` runs only that part.

const STREAM = parseStream('shop/orders');
const A_SECOND = 25;
const SECONDS = 12;
const POLL_MS = 50;
const BULK_MIB = 4;

const ORDERS = generated(100, order) as object[];
const recordOf = (n: number, count = n): string =>
  JSON.stringify({ ...ORDERS[n % ORDERS.length], count });

interface Part {
  readonly query: object;
  /** So many large payloads come first, and one that widens a column comes with the load. */
  readonly bulk: number;
}

const PARTS: Record<string, Part> = {
  second: { query: { everySeconds: 1 }, bulk: 0 },
  default: { query: {}, bulk: 0 },
  widening: { query: {}, bulk: 15 },
};

async function measure(sasUrl: string, { query, bulk }: Part): Promise<string[]> {
  const lake = lakeAt(sasUrl);
  const gateway = await measuredGateway(sasUrl, { config: { streams: { [STREAM]: { query } } } });
  const acknowledged = new Map<string, number>();
  const seen = new Map<string, number>();
  const send = async (id: string, body: string, type = 'application/json'): Promise<void> => {
    const headers = { 'x-request-id': id, 'content-type': type };
    const status = await gateway.post(`/ingest/${STREAM}`, body, headers);
    if (status !== 201) throw new Error(`A payload got ${status}.`);
    acknowledged.set(id, performance.now());
  };
  const read = new Set<string>();
  const look = async (): Promise<void> => {
    const { files } = await readSnapshot(lake, STREAM);
    const now = performance.now();
    for (const file of files.values()) {
      if (read.has(file.path)) continue;
      read.add(file.path);
      for await (const rows of readOrigins(lake, inLake(STREAM, file))) {
        for (const { id } of rows) if (!seen.has(id)) seen.set(id, now);
      }
    }
  };
  const lookUntil = async (isOver: () => boolean): Promise<void> => {
    const end = Date.now() + 120_000;
    for (; !isOver() || seen.size < acknowledged.size; await setTimeout(POLL_MS)) {
      if (Date.now() > end) {
        const { state } = await readState(lake, STREAM);
        const lacking = acknowledged.size - seen.size;
        throw new Error(`${lacking} payloads never entered. ${JSON.stringify(state.trouble)}`);
      }
      await look();
    }
  };
  try {
    const length = Math.floor((BULK_MIB * 2 ** 20) / recordOf(0).length);
    const lines = Array.from({ length }, (_, n) => recordOf(n)).join('\n');
    for (let n = 0; n < bulk; n++) await send(`bulk-${n}`, lines, 'application/x-ndjson');
    await send('first', recordOf(0));
    await lookUntil(() => true);

    const sending: Promise<void>[] = [];
    let isSent = false;
    const looking = lookUntil(() => isSent);
    const start = performance.now();
    if (bulk > 0) sending.push(send('wide', recordOf(0, 0.5)));
    for (let n = 0; n < A_SECOND * SECONDS; n++) {
      await setTimeout(start + (1000 * n) / A_SECOND - performance.now());
      sending.push(send(`load-${n}`, recordOf(n)));
    }
    await Promise.all(sending);
    isSent = true;
    await looking;
    const delayOf = (id: string): number => (seen.get(id) ?? 0) - (acknowledged.get(id) ?? 0);
    const delays = [...acknowledged.keys()].filter((id) => id.startsWith('load-')).map(delayOf);
    delays.sort((a, b) => a - b);
    const times = [
      delays[delays.length >> 1],
      delays.at(-1),
      bulk > 0 ? delayOf('wide') : undefined,
    ];
    return times.map((ms) => (ms === undefined ? '' : `${(ms / 1000).toFixed(2)} s`));
  } finally {
    await gateway.stop();
  }
}

const asked = process.argv.slice(2);
await buildPackage();
const azurite = startSteadyAzurite({ isIndexed: true });
try {
  const rows: string[][] = [];
  for (const [name, part] of Object.entries(PARTS)) {
    if (asked.length > 0 && !asked.includes(name)) continue;
    const sasUrl = await containerSasUrl(await azurite.ready, crypto.randomUUID());
    rows.push([name, ...(await measure(sasUrl, part)), `${loadavg()[0]?.toFixed(1)}`]);
  }
  const heads = ['Part', 'Median', 'Longest', 'The event that widens', 'Load average'];
  console.log(markdownTable(heads, rows));
} finally {
  await azurite.child.stop();
}
