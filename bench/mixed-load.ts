import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { generated, order } from './support/kernel-inputs.ts';
import { markdownTable, median } from './support/measure.ts';
import { ADMIN_KEY, type Measured, measuredGateway, startInstantLake } from './support/workerd.ts';

const MIB = 2 ** 20;
const LARGE_MIB = [3, 4, 5, 6, 7, 8, 10];
const SMALL_REQUESTS = 200;
const ROUNDS = 5;

const orders = generated(1000, order).map((each) => JSON.stringify(each));

function listOf(bytes: number, separator = ','): string {
  const items: string[] = [];
  for (let size = 0; size < bytes; ) {
    items.push(orders[items.length % orders.length] as string);
    size += Buffer.byteLength(items.at(-1) as string) + 1;
  }
  return items.join(separator);
}

const documentOf = (bytes: number): Buffer => Buffer.from(`[${listOf(bytes)}]`);

/** Sends 14 of its 25 MiB at once, and then just fast enough not to be cut off. */
function slowUpload({ url }: Measured): () => void {
  const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-length': 25 * MIB };
  const upload = request(`${url}/ingest/slow/upload?id=one`, { method: 'POST', headers });
  upload.on('response', ({ statusCode }) => console.log(`The slow upload ended: ${statusCode}`));
  upload.on('error', () => undefined).write(`[${listOf(14 * MIB)}`);
  const trickle = setInterval(() => upload.write(' '.repeat(40_000)), 1000);
  return () => {
    clearInterval(trickle);
    upload.destroy();
  };
}

const silentSink = createServer(() => undefined).listen(0, '127.0.0.1');
await once(silentSink, 'listening');
const lake = await startInstantLake();
const start = async (): Promise<Measured> =>
  measuredGateway(await lake.newSasUrl(), {
    config: {
      sinks: { slow: { type: 'table', sasUrl: 'TABLE' } },
      streams: { 'kept/orders': { deliver: ['slow'] } },
    },
    env: {
      TABLE: `http://127.0.0.1:${(silentSink.address() as AddressInfo).port}/account/orders?sig=none`,
    },
  });
const [quiet, busy] = [await start(), await start()];

const small = documentOf(100_000);
const large = LARGE_MIB.map((mib) => documentOf(mib * MIB));
const statuses = new Map<number, number>();

async function timed(gateway: Measured, body: Buffer): Promise<number> {
  const started = performance.now();
  const status = await gateway.post('/ingest/shop/orders', body);
  if (gateway === busy && body !== small) statuses.set(status, (statuses.get(status) ?? 0) + 1);
  else if (status !== 201) throw new Error(`A body of ${body.length} bytes got ${status}`);
  return performance.now() - started;
}

const asked = once(silentSink, 'request');
await busy.post('/ingest/kept/orders', listOf(2 * MIB, '\n'), {
  'content-type': 'application/x-ndjson',
});
await asked;
const endUpload = slowUpload(busy);
await sleep(1000);

// Each pair is taken in turn, so that the machine's other load falls on both alike.
const times = { alone: [], beside: [], during: [], large: [] } as Record<string, number[]>;
for (let count = 0; count < SMALL_REQUESTS; count++) {
  times.alone.push(await timed(quiet, small));
  times.beside.push(await timed(busy, small));
}
for (let round = 0; round < ROUNDS; round++) {
  let isDone = false;
  const all = Promise.all(large.map((body) => timed(busy, body))).finally(() => {
    isDone = true;
  });
  while (!isDone) times.during.push(await timed(busy, small));
  times.large.push(...(await all));
}

endUpload();
for (const part of [quiet, busy, lake]) await part.stop();
silentSink.closeAllConnections();
silentSink.close();

const row = (name: string, all: number[]): string[] => [
  name,
  median(all).toFixed(1),
  Math.max(...all).toFixed(0),
];
console.log(
  markdownTable(
    ['Wall time, ms', 'Median', 'Longest'],
    [
      row('100 KB, alone', times.alone),
      row('100 KB, beside the slow upload and sink', times.beside),
      row('100 KB, while the large bodies land too', times.during),
      row('3 to 10 MiB, seven at once, beside all those', times.large),
    ]
  )
);
const answers = [...statuses].map(([status, count]) => `${count} times ${status}`);
console.log(`\nAnswers to the large bodies: ${answers.join(', ')}.`);
