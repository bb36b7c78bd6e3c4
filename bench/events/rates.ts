// The top rates: of 500 events a request against Fluent Bit, and of one against /ingest.

import { setTimeout } from 'node:timers/promises';
import getPort from 'get-port';
import { FLUENT_BIT, NO_FLUENT_BIT, startFluentBit } from '../support/fluent-bit.ts';
import { markdownTable } from '../support/measure.ts';
import { describeProfile, profiled } from '../support/profile.ts';
import type { Measured } from '../support/server.ts';
import { type Bodies, bodiesOf, SIZES, type Size } from './bodies.ts';
import { cpuMsAtRest, eventsASecond, type Flood, flood, percentile, type Sent } from './load.ts';
import {
  blobsUnder,
  linesIn,
  options,
  STREAM,
  sum,
  times,
  verify,
  verifyStream,
  WARM_UP_STREAM,
  whole,
  withGateway,
  withLake,
} from './rig.ts';

export const BATCH = 500;
const SECONDS = 4;
const WARM_UP_SECONDS = 6;
/** With one event each, it takes more connections to fill the pause between two writes. */
const SINGLE_CONNECTIONS = 8 * options.connections;
/** Fluent Bit's default of a second would count against it, at the end of so short a run. */
const FLUSH_SECONDS = 0.2;
const POLL_MS = 50;

interface Rate {
  readonly sent: Sent;
  readonly eventsASecond: number;
  readonly cpuMicroseconds: number;
  readonly storedBytes: number;
}

const floodOf = ({ eventsEach }: Bodies, seconds: number): Flood => ({
  connections: eventsEach === 1 ? SINGLE_CONNECTIONS : options.connections,
  seconds: seconds * options.scale,
});

/** Lets the engine compile, on another stream. */
export function warmUp(server: Measured, bodies: Bodies, route = 'events'): Promise<Sent> {
  const path = `/${route}/${WARM_UP_STREAM}`;
  return flood({ server, path }, bodies, floodOf(bodies, WARM_UP_SECONDS));
}

const rateOf = (sent: Sent, cpuMs: number, bytes: number, end?: number): Rate => ({
  sent,
  eventsASecond: eventsASecond(sent, end),
  cpuMicroseconds: (1000 * cpuMs) / sent.events,
  storedBytes: bytes / sent.events,
});

const lakegate = (bodies: Bodies, route: 'events' | 'ingest'): Promise<Rate> =>
  withLake((sasUrl) =>
    withGateway(sasUrl, {}, async (server) => {
      await warmUp(server, bodies, route);
      const before = await cpuMsAtRest(server);
      const target = { server, path: `/${route}/${STREAM}` };
      const sent = await flood(target, bodies, floodOf(bodies, SECONDS));
      const cpuMs = (await cpuMsAtRest(server)) - before;
      if (route === 'events')
        return rateOf(sent, cpuMs, await verifyStream(sasUrl, STREAM, sent.events));
      const blobs = await blobsUnder(sasUrl, `raw/${STREAM}/`);
      verify('raw/', blobs.length, sent.events);
      return rateOf(sent, cpuMs, sum(blobs.map(({ size }) => size)));
    })
  );

const topRates = new Map<string, Promise<Rate>>();

/** Measured once, for all the parts that ask. */
export function topRate(size: Size, eventsEach: number): Promise<Rate> {
  const key = `${size} ${eventsEach}`;
  if (!topRates.has(key)) topRates.set(key, lakegate(bodiesOf(size, eventsEach), 'events'));
  return topRates.get(key) as Promise<Rate>;
}

/** It answers before it stores. So its time ends when the lake last grew, once all events are there. */
async function untilStored(sasUrl: string, prefix: string, events: number) {
  let grown = { bytes: -1, time: 0 };
  for (; ; await setTimeout(POLL_MS)) {
    const time = performance.now();
    const blobs = await blobsUnder(sasUrl, prefix);
    const bytes = sum(blobs.map(({ size }) => size));
    if (bytes !== grown.bytes) grown = { bytes, time };
    if (time - grown.time < 5000 * FLUSH_SECONDS) continue;
    const lines = await linesIn(sasUrl, blobs);
    if (lines < events && time - grown.time < 30_000) continue;
    verify("Fluent Bit's output", lines, events);
    // A write that came after the listing was counted, and must be timed too.
    if (sum((await blobsUnder(sasUrl, prefix)).map(({ size }) => size)) === bytes) return grown;
  }
}

const fluentBit = (bodies: Bodies, events: number, output: object): Promise<Rate> =>
  withLake(async (sasUrl, azurite) => {
    const settings = { service: { flush: FLUSH_SECONDS }, output };
    const server = await startFluentBit(sasUrl, azurite, settings);
    try {
      const { connections } = options;
      await flood({ server, path: '/warm-up' }, bodies, { connections, events: events / 8 });
      // Chunks that each find no blob each create it, and can so overwrite one another's lines.
      await server.post('/events', bodies.next());
      const first = await untilStored(sasUrl, 'raw/events', bodies.eventsEach);
      const before = await cpuMsAtRest(server);
      const sent = await flood({ server, path: '/events' }, bodies, { connections, events });
      const { bytes, time } = await untilStored(
        sasUrl,
        'raw/events',
        bodies.eventsEach + sent.events
      );
      return rateOf(sent, server.cpuMs() - before, bytes - first.bytes, time);
    } finally {
      await server.stop();
    }
  });

function tableOf(rates: [size: Size, server: string, rate: Rate, ours: Rate][]): string {
  const rows = rates.map(([size, server, rate, ours]) => [
    `${size}, ${server}`,
    whole(rate.eventsASecond),
    rate.cpuMicroseconds.toFixed(1),
    rate === ours ? '' : times(ours.eventsASecond / rate.eventsASecond),
    rate === ours ? '' : times(ours.cpuMicroseconds / rate.cpuMicroseconds),
    whole(rate.storedBytes),
    whole(percentile(rate.sent.latencies, 0.5)),
    whole(rate.sent.events),
    rate.sent.retries,
  ]);
  const against = ['Rate of `/events` against it', 'CPU of `/events` against it'];
  const more = ['Stored, B an event', 'Median answer, ms', 'Events', 'Retries'];
  return markdownTable(
    ['', 'In the lake, a second', 'CPU, µs an event', ...against, ...more],
    rows
  );
}

export async function batches(): Promise<string> {
  const rates: Parameters<typeof tableOf>[0] = [];
  const outputs = FLUENT_BIT ? { plain: {}, gzip: { compress: 'gzip' } } : {};
  for (const size of SIZES) {
    const ours = await topRate(size, BATCH);
    rates.push([size, '`/events`', ours, ours]);
    for (const [name, output] of Object.entries(outputs)) {
      const rate = await fluentBit(bodiesOf(size, BATCH), ours.sent.events, output);
      rates.push([size, `${FLUENT_BIT}, ${name}`, rate, ours]);
    }
  }
  const note = FLUENT_BIT
    ? 'Fluent Bit answers before it stores, and checks no id.'
    : NO_FLUENT_BIT;
  return `${BATCH} events a request, over ${options.connections} connections. ${note}\n\n${tableOf(rates)}`;
}

export async function singles(): Promise<string> {
  const rates: Parameters<typeof tableOf>[0] = [];
  for (const size of SIZES) {
    const ours = await topRate(size, 1);
    const ingest = await lakegate(bodiesOf(size, 1), 'ingest');
    rates.push([size, '`/events`', ours, ours], [size, '`/ingest`', ingest, ours]);
  }
  return `One event a request, over ${SINGLE_CONNECTIONS} connections.\n\n${tableOf(rates)}`;
}

export async function profile(size: Size, eventsEach: number): Promise<string> {
  const inspectorPort = await getPort();
  const bodies = bodiesOf(size, eventsEach);
  const work = async (server: Measured): Promise<string> => {
    await warmUp(server, bodies);
    const load = () =>
      flood({ server, path: `/events/${STREAM}` }, bodies, floodOf(bodies, SECONDS));
    const name = `events-${size.replace(' ', '')}-${eventsEach}`;
    return describeProfile(name, await profiled(inspectorPort, load));
  };
  return withLake((sasUrl) => withGateway(sasUrl, { miniflare: { inspectorPort } }, work));
}
