import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import type { Pull } from '../../src/operations/config/settings/pulls.ts';
import { isLive } from '../../src/sources/batches/batch.ts';
import { listBatches } from '../../src/sources/batches/log.ts';
import { readRun } from '../../src/sources/pulls/history.ts';
import { advance } from '../../src/sources/pulls/job.ts';
import type { Run, RunRequest } from '../../src/sources/pulls/run.ts';
import { startOnRequest } from '../../src/sources/pulls/start.ts';
import { readState } from '../../src/sources/pulls/state.ts';
import { finish, logOf, outputOf, runtimeOn } from './batches.ts';
import type { Gateway } from './gateway.ts';
import { freshLake } from './lake.ts';

export interface Seen {
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
  at: number;
}

/** An API on loopback for one test. An answer that is no `Response` is sent as JSON. */
export async function startApi(answer: (request: Seen) => unknown) {
  const seen: Seen[] = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url as string, `http://${request.headers.host}`);
    const call = { url, headers: request.headers, at: Date.now(), body: await text(request) };
    seen.push(call);
    const given = await answer(call);
    if (given === 'hang up') return void response.destroy();
    const reply = given instanceof Response ? given : Response.json(given);
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    response.end(Buffer.from(await reply.arrayBuffer()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

export const status = (code: number, headers = {}) => new Response(null, { status: code, headers });

export const SECRET = 'tok/en+of the-source=1';

/** Pulls in this process, on a clock that leaps over waits. Their stream is shop/orders. */
export async function pullsOn(pulls: Record<string, object>, others: object = {}) {
  const { lake } = await freshLake();
  const withStream = Object.entries(pulls).map(([name, pull]) => [
    name,
    { stream: 'shop/orders', ...pull },
  ]);
  const config = configSchema.parse({ pulls: Object.fromEntries(withStream), ...others });
  const secret = (name: string) => (name === 'KEY' ? SECRET : `the value of ${name}`);
  const runtime = Object.assign(runtimeOn(lake), { config, secret });

  const start = (name: string, request: RunRequest = {}) =>
    startOnRequest(runtime, { name, pull: config.pulls?.[name] as Pull }, request, 'test');
  const step = (run: Run) => advance(runtime, run.pull, () => {});
  const complete = async (run: Run) => {
    for (;;) {
      const progress = await step(run);
      const now = (await readRun(lake, run.pull, run.id)) as Run;
      if (now.state !== 'running') return now;
      for (const id of now.batches) await finish(runtime, id);
      if (!progress.done) runtime.clock.ahead += progress.waitMs ?? 0;
    }
  };
  return {
    ...{ runtime, lake, start, step, complete },
    run: async (name: string, request?: RunRequest) => complete(await start(name, request)),
    active: async (name: string) => (await readState(lake, name)).run,
    rows: async (run: Run) => rowsOf(lake, run),
    /** The rows of every batch that is live. */
    table: async (stream = 'shop/orders') => {
      const { items } = await listBatches(lake, parseStream(stream), {});
      const live = items.filter((batch) => isLive(batch) && !batch.duplicateOf).reverse();
      return rowsOf(lake, { batches: live.map(({ id }) => id) } as Run);
    },
  };
}

/** Fails one write of a pull after it is stored, once `spared` others have passed. */
export function failWrite(lake: Lake, spared: number) {
  const [create, replace] = [lake.create.bind(lake), lake.replace.bind(lake)];
  let left = spared;
  const dying =
    (write) =>
    async (path, ...rest) => {
      const result = await write(path, ...rest);
      if (/^(landing|system\/pulls)\//.test(path) && left-- === 0) {
        throw new LakegateError('lake_unavailable', 'Killed');
      }
      return result;
    };
  Object.assign(lake, { create: dying(create), replace: dying(replace) });
  return {
    hasFailed: () => left < 0,
    restore: () => void Object.assign(lake, { create, replace }),
  };
}

export async function publishedBy(lake: Lake, { batches }: Run) {
  const outputs = batches.map(async (id) => outputOf(lake, await logOf(lake, id)));
  return (await Promise.all(outputs)).join('');
}

export async function rowsOf(lake: Lake, run: Run) {
  return (await publishedBy(lake, run))
    .split('\n')
    .flatMap((line) => (line ? [JSON.parse(line)] : []));
}

export async function blobsUnder(lake: Lake, prefix: string) {
  const blobs: Record<string, Buffer> = {};
  for await (const { path } of everyItem((cursor) => lake.list(prefix, { cursor }))) {
    blobs[path] = Buffer.from((await lake.read(path))?.bytes ?? []);
  }
  return blobs;
}

/** Waits for a run in a gateway. */
export async function endOf(gateway: Gateway, { pull, id }: Run): Promise<Run> {
  for (; ; await setTimeout(200)) {
    const { body } = await gateway.json('GET', `/pulls/${pull}/runs/${id}`);
    if (body.state !== 'running') return body;
  }
}

export const runIn = async (gateway: Gateway, name: string, request: RunRequest = {}) =>
  endOf(gateway, (await gateway.json('POST', `/pulls/${name}/runs`, request)).body);
