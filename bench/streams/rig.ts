import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import pRetry from 'p-retry';
import { type Azurite, containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { exchange, startProxy } from '../../test/support/proxy.ts';
import { startWorker, type WorkerOptions } from '../../test/support/worker.ts';
import { ADMIN_KEY } from '../support/workerd.ts';

const BODY = JSON.stringify({ order: 1042, customer: 'Ada', lines: [{ sku: 'A-1', count: 2 }] });

export const tally = { retries: 0 };

export async function until(what: string, isSo: () => boolean, timeoutMs = 120_000): Promise<void> {
  for (const end = Date.now() + timeoutMs; !isSo(); await setTimeout(10)) {
    if (Date.now() > end) throw new Error(`Gave up waiting for ${what}.`);
  }
}

/** A webhook's receiver, which notes when it first hears of each payload. */
async function startSink() {
  const heard = new Map<string, number>();
  const server = createServer(async (request, response) => {
    const { subject } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    if (!heard.has(subject)) heard.set(subject, performance.now());
    response.writeHead(204).end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { heard, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** A gateway before an empty lake and its proxy. The streams of `shop` have a sink and retention. */
export async function startRig(azurite: Azurite, options: WorkerOptions = {}) {
  const proxy = await startProxy(await containerSasUrl(azurite, crypto.randomUUID()));
  const sink = await startSink();
  const start = () =>
    startWorker({
      ...options,
      config: {
        keys: { newStreamsAnHour: 10_000 },
        sinks: { out: { type: 'webhook', url: sink.url, secrets: ['HOOK'] } },
        streams: { 'shop/*': { deliver: ['out'], retention: { raw: { afterDays: 30 } } } },
      },
      env: {
        LAKEGATE_ADMIN_KEY: ADMIN_KEY,
        LAKE_SAS_URL: proxy.sasUrl,
        HOOK: `whsec_${randomBytes(32).toString('base64')}`,
      },
      // Miniflare would otherwise relay each subrequest through a Worker of its own.
      miniflare: { stripCfConnectingIp: false, ...options.miniflare },
    });
  const rig = {
    proxy,
    worker: await start(),
    /** Gives the payload's path, and when it was sent and acknowledged. */
    async send(stream: string, { keepAlive = false } = {}) {
      const headers = {
        authorization: `Bearer ${ADMIN_KEY}`,
        // A busy workerd drops a connection that it finds idle.
        connection: keepAlive ? 'keep-alive' : 'close',
        'content-type': 'application/json',
        'x-request-id': crypto.randomUUID(),
      };
      const sent = performance.now();
      const url = `${rig.worker.url}/ingest/${stream}`;
      const post = async (): Promise<Buffer> => {
        const { status, body } = await exchange(url, { method: 'POST', headers, body: BODY });
        if (status > 201) throw new Error(`A payload got ${status}: ${body}`);
        return body;
      };
      const body = await pRetry(post, { retries: 5, onFailedAttempt: () => void tally.retries++ });
      return { path: JSON.parse(`${body}`).path as string, sent, acknowledged: performance.now() };
    },
    /** In milliseconds from the acknowledgement. */
    async toSink({ path, acknowledged }: { path: string; acknowledged: number }): Promise<number> {
      await until('the sink', () => sink.heard.has(path));
      return (sink.heard.get(path) as number) - acknowledged;
    },
    /** Resolves once the lake has had no request for so long. */
    async quiet(ms: number): Promise<void> {
      for (let seen = -1; seen !== proxy.requests.length; await setTimeout(ms)) {
        seen = proxy.requests.length;
      }
    },
    /** Miniflare ends workerd with SIGKILL. */
    async killAndRestart(): Promise<void> {
      await rig.worker.stop();
      rig.worker = await start();
    },
    async stop(): Promise<void> {
      await rig.worker.stop();
      proxy.stop();
    },
  };
  return rig;
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
