// A steady load, with the table following on the same cores.

import { setTimeout } from 'node:timers/promises';
import { rowCountOf } from '../../src/consumers/tables/delta/actions.ts';
import { readSnapshot } from '../../src/consumers/tables/delta/snapshot.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { lakeAt } from '../../test/support/lake.ts';
import { markdownTable, median } from '../support/measure.ts';
import { bodiesOf, SIZES, type Size } from './bodies.ts';
import { eventsASecond, paced, percentile, type Sent } from './load.ts';
import { BATCH, topRate } from './rates.ts';
import { options, STREAM, sum, verify, verifyStream, whole, withGateway, withLake } from './rig.ts';

const SECONDS = 16 * options.scale;
const STRETCHES = 4;
const POLL_MS = 250;
/** A table that needs longer than this after the load has not kept up. */
const DRAIN_MS = 15_000;

async function rowsIn(lake: Lake): Promise<number> {
  const { files } = await readSnapshot(lake, parseStream(STREAM));
  return sum([...files.values()].map((file) => rowCountOf(file) ?? Number.NaN));
}

/** Reads the table's log until it has all that `sending` sends, or has had time enough. */
export async function watchTable(sasUrl: string, sending: Promise<Pick<Sent, 'events'>>) {
  const lake = lakeAt(sasUrl);
  let [due, end] = [Infinity, Infinity];
  const ended = sending
    .then(
      ({ events }) => events,
      () => 0
    )
    .then((events) => {
      [due, end] = [events, performance.now() + DRAIN_MS];
    });
  const samples: { time: number; rows: number }[] = [];
  let rows = 0;
  for (; rows < due && performance.now() < end; await setTimeout(POLL_MS)) {
    rows = await rowsIn(lake);
    samples.push({ time: performance.now(), rows });
  }
  await ended;
  if (rows > due) verify('The table', rows, (await sending).events);
  return { samples, rows };
}

async function follow(size: Size): Promise<string[]> {
  const rate = options.share * (await topRate(size, BATCH)).eventsASecond;
  const bodies = bodiesOf(size, BATCH);
  return withLake((sasUrl) =>
    withGateway(sasUrl, { query: {} }, async (server) => {
      const before = server.cpuMs();
      const target = { server, path: `/events/${STREAM}` };
      const sending = paced(target, bodies, { eventsASecond: rate, seconds: SECONDS });
      const { samples, rows } = await watchTable(sasUrl, sending);
      const sent = await sending;
      const cpuMicroseconds = (1000 * (server.cpuMs() - before)) / sent.events;
      await verifyStream(sasUrl, STREAM, sent.events);

      const lags = Array.from({ length: STRETCHES }, (_, n) => {
        const ofStretch = samples.filter(
          ({ time }) => Math.floor((STRETCHES * (time - sent.began)) / (1000 * SECONDS)) === n
        );
        const ages = ofStretch.map(
          ({ time, rows }) => time - (sent.times[(rows / BATCH) | 0] ?? time)
        );
        return (Math.max(0, median(ages)) / 1000).toFixed(1);
      });
      const drainMs = (samples.at(-1)?.time as number) - (sent.times.at(-1) as number);
      return [
        `${size}, ${whole(rate)} a second`,
        whole(eventsASecond(sent)),
        lags.join(', '),
        rows === sent.events
          ? (drainMs / 1000).toFixed(1)
          : `Only ${whole(rows)} of ${whole(sent.events)}`,
        cpuMicroseconds.toFixed(1),
        whole(percentile(sent.latencies, 0.99)),
      ];
    })
  );
}

export async function table(): Promise<string> {
  const rows: string[][] = [];
  for (const size of SIZES) rows.push(await follow(size));
  const header = ['', 'Acknowledged, a second', 'Lag in each quarter, s', 'Last row after, s'];
  return [
    `${options.share} of the top rate for ${SECONDS} s. The lag is the median age of the oldest acknowledged event that the table lacks.`,
    markdownTable([...header, 'CPU, µs an event', 'p99 answer, ms'], rows),
  ].join('\n\n');
}
