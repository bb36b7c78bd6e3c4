// The time to an acknowledgement, with the lake some way off.

import { startProxy } from '../../test/support/proxy.ts';
import { markdownTable } from '../support/measure.ts';
import { bodiesOf, type Size } from './bodies.ts';
import { cpuMsAtRest, paced, percentile } from './load.ts';
import { BATCH, topRate, warmUp } from './rates.ts';
import { options, STREAM, verifyStream, whole, withGateway, withLake } from './rig.ts';

export const LAKE_DELAY_MS = 30;
const SECONDS = 4 * options.scale;
/** Far enough apart that no event finds a write under way. */
const LONE_A_SECOND = 8;

export type LakeProxy = Awaited<ReturnType<typeof startProxy>>;

export const latenciesOf = (latencies: readonly number[]): string[] =>
  [0.5, 0.99, 1].map((share) => whole(percentile(latencies, share)));

export const withDistantLake = <Result>(
  work: (sasUrl: string, proxy: LakeProxy) => Promise<Result>
): Promise<Result> =>
  withLake(async (sasUrl) => {
    const proxy = await startProxy(sasUrl);
    proxy.delayMs = LAKE_DELAY_MS;
    return work(sasUrl, proxy).finally(proxy.stop);
  });

export async function latency(): Promise<string> {
  const half = async (size: Size, eventsEach: number): Promise<[Size, number, number]> => [
    size,
    eventsEach,
    (await topRate(size, eventsEach)).eventsASecond / 2,
  ];
  const loads: [size: Size, eventsEach: number, eventsASecond: number][] = [
    ['300 B', 1, LONE_A_SECOND],
    await half('300 B', BATCH),
    await half('1 KB', BATCH),
    await half('300 B', 1),
  ];
  const rows: (string | number)[][] = [];
  await withDistantLake((sasUrl, proxy) =>
    withGateway(proxy.sasUrl, {}, async (server) => {
      for (const [size, eventsEach, eventsASecond] of loads) {
        const bodies = bodiesOf(size, eventsEach);
        const stream = `${STREAM}-${rows.length}`;
        const target = { server, path: `/events/${stream}` };
        if (rows.length < 2) await warmUp(server, bodies);
        // A stream's first request also opens it.
        await server.post(target.path, bodies.next());
        await cpuMsAtRest(server);
        const sent = await paced(target, bodies, { eventsASecond, seconds: SECONDS });
        await verifyStream(sasUrl, stream, sent.events + eventsEach);
        const name = rows.length === 0 ? 'A lone event' : `${size}, ${eventsEach} a request`;
        rows.push([name, whole(eventsASecond), ...latenciesOf(sent.latencies), sent.retries]);
      }
    })
  );
  const header = ['', 'Events a second', 'Median, ms', 'p99, ms', 'Longest, ms', 'Retries'];
  const title = `With the lake ${LAKE_DELAY_MS} ms away. The loads are half the top rates.`;
  return `${title}\n\n${markdownTable(header, rows)}`;
}
