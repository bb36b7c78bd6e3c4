import pMap from 'p-map';
import pRetry from 'p-retry';
import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { ISOLATE_LIMIT_MB, MemoryMeter } from '../support/memory.ts';
import { exchange, startProxy } from '../support/proxy.ts';
import { OWN_CONNECTION } from '../support/worker.ts';
import { KIB, MIB, stringOf, times } from './edges.ts';

const HEADERS = {
  authorization: `Bearer ${ADMIN_KEY}`,
  'content-type': 'application/json',
  ...OWN_CONNECTION,
};
/** Local workerd resets a connection that it has had no time to read, so it gets so many at a time. */
const WAVE = 50;

async function meteredGateway(size: number) {
  const { lake, sasUrl } = await freshLake();
  const proxy = await startProxy(sasUrl);
  const meter = new MemoryMeter();
  const gateway = await startGateway({ sasUrl: proxy.sasUrl, meter });
  onTestFinished(() => gateway.stop().then(proxy.stop));
  const request = { method: 'POST', body: Buffer.from(stringOf(size)), headers: HEADERS };

  /** A refused upload that is still on its way may be reset. Then only the log has its answer. */
  async function send(id: string) {
    const reply = await exchange(`${gateway.url}/ingest/a/b?id=${id}`, request).catch(
      () => undefined
    );
    if (reply === undefined) return [];
    const retryAfter = Number(reply.headers['retry-after']);
    return [{ status: reply.status, retryAfter, path: JSON.parse(`${reply.body}`).path }];
  }

  const logged = () =>
    gateway.logs.filter((line) => line.includes('"/ingest/')).map((line) => JSON.parse(line));

  const isAlive = () => exchange(`${gateway.url}/healthz`, { headers: HEADERS });

  async function flood(count: number) {
    const pending: ReturnType<typeof send>[] = [];
    for (let n = 0; n < count; n++) {
      pending.push(send(`${count}-${n}`));
      if (n % WAVE === WAVE - 1) await pRetry(isAlive, { retries: 3 });
    }
    return { answers: (await Promise.all(pending)).flat(), peakMb: (await meter.peak()).totalMb };
  }
  return { lake, proxy, send, flood, logged };
}

// An isolate works on about 250 of the small bodies at once, and on two of the large.
test.each([
  ['small', 30 * KIB, 400],
  ['large', 12 * MIB, 4],
])(
  'a flood of %s bodies at a stalled lake gets 503, and four times as many take no more memory',
  async (_, size, count) => {
    const { lake, proxy, send, flood, logged } = await meteredGateway(size);
    const insist = (id: string) =>
      pRetry(
        async () => {
          const [answer] = await send(id);
          // A reset has no answer. `pRetry` would not try again after a TypeError.
          expect(answer?.status ?? 503).toBeLessThan(300);
          return answer;
        },
        { retries: 20, factor: 1 }
      );
    const first = await insist('first');

    // One write in ten is let through.
    proxy.fault = ({ path }) => (/[1-9]\.json$/.test(path) ? 'hang' : undefined);
    const [some, many] = [await flood(count), await flood(4 * count)];
    expect(many.peakMb).toBeLessThan(Math.min(ISOLATE_LIMIT_MB, 1.3 * some.peakMb));
    const answers = [...some.answers, ...many.answers];
    const isDue = ({ status, retryAfter }) => status === 201 || (status === 503 && retryAfter > 0);
    expect(answers.filter((answer) => !isDue(answer))).toEqual([]);
    const refusals = logged().flatMap(({ status, code }) =>
      status < 300 ? [] : `${status} ${code}`
    );
    expect(new Set(refusals)).toEqual(new Set(['503 overloaded', '503 lake_unavailable']));

    proxy.fault = () => undefined;
    const again = await pMap(
      times(4, (n) => `${count}-${n}`),
      insist
    );
    const acknowledged = [first, ...answers, ...again].filter(({ status }) => status < 300);
    const paths = acknowledged.map(({ path }) => path);
    expect(await pathsIn(lake, 'raw/')).toEqual(expect.arrayContaining(paths));
  },
  400_000
);
