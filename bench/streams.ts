import { mkdtempSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import { buildPackage } from '../scripts/build/package.ts';
import { DAY_MS, MINUTE_MS } from '../src/base/units.ts';
import { startSteadyAzurite } from '../test/support/azurite.ts';
import type { SeenRequest } from '../test/support/proxy.ts';
import type { WorkerOptions } from '../test/support/worker.ts';
import { type Rig, startRig, tally, until } from './streams/rig.ts';
import { markdownTable } from './support/measure.ts';

// Wall time, so it needs a quiet machine. `tsx bench/streams.ts flood idle` runs only those parts.

type Row = [what: string, measured: string];

const STREAM = 'shop/orders';
const FLOOD = 2000;
const LAKE_DELAY_MS = 100;
const CONNECTIONS = 32;

const names = (source: string, length: number): string[] =>
  Array.from({ length }, (_, n) => `${source}/s${n}`);

/** The stream whose Delta table this request commits to, if any. */
const tableCommittedBy = ({ method, path }: SeenRequest): string | undefined =>
  method === 'PUT' ? /^tables\/(.+)\/_delta_log\/\d+\.json$/.exec(path)?.[1] : undefined;

function summary(times: number[]): string {
  const sorted = times.toSorted((a, b) => a - b);
  const [median = 0, most = 0] = [sorted[sorted.length >> 1], sorted.at(-1)];
  return `median ${median.toFixed(0)} ms, at most ${most.toFixed(0)} ms, of ${times.length}`;
}

async function withRig<Result>(work: (rig: Rig) => Promise<Result>, options?: WorkerOptions) {
  const rig = await startRig(await azurite.ready, options);
  return work(rig).finally(rig.stop);
}

/** Sends a payload every 200 ms, whatever became of the last, and gives the times to the sink. */
async function probe(rig: Rig, isOver: (sent: number) => boolean): Promise<number[]> {
  const times: Promise<number>[] = [];
  while (!isOver(times.length)) {
    // A payload that never arrives counts, and does not end the run.
    times.push(
      rig
        .send(STREAM)
        .then(rig.toSink)
        .catch(() => Infinity)
    );
    await setTimeout(200);
  }
  return Promise.all(times);
}

function kill(): Promise<Row[]> {
  const durableObjectsPersist = mkdtempSync(join(tmpdir(), 'lakegate-objects-'));
  // The kill takes a few milliseconds, in which the isolate could still confirm its write.
  const beside = `
    const { call } = Coordinator.prototype;
    Coordinator.prototype.call = async function (...args) {
      return args[1] === 'confirm' ? {} : call.apply(this, args);
    };`;
  const work = async (rig: Rig): Promise<Row[]> => {
    const times: number[] = [];
    while (times.length < 3) {
      const payload = await rig.send(STREAM);
      await rig.killAndRestart();
      times.push(await rig.toSink(payload));
    }
    return [['Acknowledgement to the sink, with workerd killed and started again', summary(times)]];
  };
  return withRig(work, { beside, miniflare: { durableObjectsPersist } }).finally(() =>
    rmSync(durableObjectsPersist, { recursive: true })
  );
}

const distant = (): Promise<Row[]> =>
  withRig(async (rig) => {
    const timesOf = async (streams: string[]): Promise<string> => {
      const payloads = await pMap(streams, (stream) => rig.send(stream), { concurrency: 1 });
      return summary(payloads.map(({ sent, acknowledged }) => acknowledged - sent));
    };
    await timesOf(Array(20).fill(STREAM));
    const near = await timesOf(Array(15).fill(STREAM));
    rig.proxy.delayMs = LAKE_DELAY_MS;
    return [
      ['Acknowledgement, with the lake beside it', near],
      [`The same, ${LAKE_DELAY_MS} ms away`, await timesOf(Array(15).fill(STREAM))],
      ['The same, for a new stream', await timesOf(names('shop', 15))],
    ];
  });

const rate = (): Promise<Row[]> =>
  withRig(async (rig) => {
    const perSecond = async (ms: number): Promise<string> => {
      const began = performance.now();
      let count = 0;
      const sender = async (): Promise<void> => {
        for (; performance.now() - began < ms; count++) {
          await rig.send('plain/orders', { keepAlive: true });
        }
      };
      await Promise.all(Array.from({ length: CONNECTIONS }, sender));
      return ((1000 * count) / (performance.now() - began)).toFixed(0);
    };
    await perSecond(2000);
    const withAzurite = await perSecond(4000);
    const created = { status: 201, code: '', headers: { etag: '"0x1"' } };
    rig.proxy.fault = ({ method, path }) =>
      method === 'PUT' && path.startsWith('raw/') ? created : undefined;
    return [
      [`Requests a second to one stream, over ${CONNECTIONS} connections`, withAzurite],
      ['The same, when the proxy answers for `raw/` at once', await perSecond(4000)],
    ];
  });

const sink = (): Promise<Row[]> =>
  withRig(async (rig) => {
    await rig.toSink(await rig.send(STREAM));
    return [['Acknowledgement to the sink', summary(await probe(rig, (sent) => sent === 25))]];
  });

const flood = (): Promise<Row[]> =>
  withRig(async (rig) => {
    await rig.toSink(await rig.send(STREAM));
    const tables = new Set<string>();
    rig.proxy.fault = (request) => {
      const stream = tableCommittedBy(request);
      if (stream?.startsWith('flood/')) tables.add(stream);
      return undefined;
    };
    const began = performance.now();
    const seconds = (): string => ((performance.now() - began) / 1000).toFixed(0);
    let opened: string | undefined;
    const [beside] = await Promise.all([
      probe(rig, () => opened !== undefined),
      pMap(names('flood', FLOOD), (stream) => rig.send(stream), { concurrency: 16 }).finally(() => {
        opened = seconds();
      }),
    ]);
    const end = performance.now() + 30_000;
    const later = await probe(
      rig,
      (sent) => sent > 0 && (tables.size === FLOOD || performance.now() > end)
    );
    return [
      [`To the sink, while ${FLOOD} new streams open in ${opened} s`, summary(beside)],
      [`The same, while their tables catch up (${tables.size} by ${seconds()} s)`, summary(later)],
    ];
  });

/** Gives each stream a payload, and lets all its followers take their first steps. */
async function fill(rig: Rig, count: number): Promise<void> {
  await rig.worker.tick();
  const streams = names('shop', count);
  await pMap(streams, (stream) => rig.send(stream).then(rig.toSink), { concurrency: 16 });
  const tables = () => new Set(rig.proxy.requests.flatMap((one) => tableCommittedBy(one) ?? []));
  await until('the tables', () => tables().size >= count);
  await pMap(streams, (stream) => rig.worker.hurry('retention', `${stream} raw`), {
    concurrency: 2,
  });
  await rig.quiet(3000);
}

/** Counts while the next part runs, since a count does not depend on the load. */
async function idle(meanwhile: () => Promise<void>): Promise<Row[]> {
  const counts = [20, 200];
  const rigs = await pMap(counts, async (count) => {
    const rig = await startRig(await azurite.ready);
    await fill(rig, count);
    return rig;
  });
  const requestsOf = (work: (rig: Rig) => Promise<unknown>): Promise<number[]> =>
    pMap(rigs, async (rig) => {
      const before = rig.proxy.requests.length;
      await work(rig);
      return rig.proxy.requests.length - before;
    });
  try {
    const [minute] = await Promise.all([
      requestsOf(({ worker }) => Promise.all([worker.tick(), setTimeout(MINUTE_MS)])),
      meanwhile(),
    ]);
    const day = await requestsOf(async (rig) => {
      await rig.worker.tick(new Date(Date.now() + DAY_MS));
      await rig.quiet(2000);
    });
    return counts.flatMap((count, n): Row[] => [
      [`Storage requests in an idle minute, ${count} streams`, `${minute[n]}`],
      ['The same, in the minute of the daily check', `${day[n]}`],
    ]);
  } finally {
    await Promise.all(rigs.map(({ stop }) => stop()));
  }
}

const TIMED = { kill, distant, rate, sink, flood };
const asked = process.argv.slice(2);
const isAsked = (part: string): boolean => asked.length === 0 || asked.includes(part);
const load = loadavg()[0]?.toFixed(1);
await buildPackage();
const azurite = startSteadyAzurite({ isIndexed: true });
try {
  const rows: Row[] = [];
  const timed = async (): Promise<void> => {
    for (const [name, part] of Object.entries(TIMED))
      if (isAsked(name))
        rows.push(...(await part().catch((thrown): Row[] => [[name, `Failed: ${thrown}`]])));
  };
  rows.unshift(...((await (isAsked('idle') ? idle(timed) : timed())) ?? []));
  console.log(markdownTable(['What', 'Measured'], rows));
  console.log(`\nThe load average was ${load} before the run. ${tally.retries} requests failed.`);
} finally {
  await azurite.child.stop();
}
