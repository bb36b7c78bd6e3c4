import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { forWorkerd } from '../../scripts/build/bundling.ts';
import { MIB } from '../../src/base/units.ts';
import { OWN_CONNECTION, runWorker } from '../support/worker.ts';

const ROUND_TRIP_MS = 150;
const WINDOW_BYTES = 64 * 1024;

const folder = mkdtempSync(join(tmpdir(), 'lakegate-'));
await build({
  ...forWorkerd(),
  entryPoints: { index: 'test/lake/distant-worker.ts' },
  outdir: folder,
});
const worker = await runWorker(folder, { miniflare: { durableObjects: { SHARED: 'Shared' } } });
afterAll(async () => {
  await worker.runtime.dispose();
  rmSync(folder, { recursive: true });
});

/**
 * A lake 150 ms away, where a new connection costs three more round trips and a body one for each
 * 64 KiB. Local workerd does not limit connections, so this does: the other requests stand in line.
 * A blob's path starts with its size.
 */
async function distantLake(connections = 6) {
  const line: (() => void)[] = [];
  const known = new WeakSet<object>();
  const seen = { requests: 0, mostAtOnce: 0 };
  let open = 0;
  async function answer(request: IncomingMessage, response: ServerResponse) {
    await sleep(ROUND_TRIP_MS * (known.has(request.socket) ? 1 : 4));
    known.add(request.socket);
    const size = Number(request.url?.split('/')[2]);
    if (request.method === 'PUT') {
      await once(request.resume(), 'end');
      await sleep(Math.floor(size / WINDOW_BYTES) * ROUND_TRIP_MS);
      return void response.writeHead(201, { 'content-length': 0 }).end();
    }
    response.writeHead(200, { 'content-length': size });
    for (let left = size; left > 0; left -= WINDOW_BYTES) {
      if (left < size) await sleep(ROUND_TRIP_MS);
      response.write(Buffer.alloc(Math.min(left, WINDOW_BYTES)));
    }
    response.end();
  }
  const server = createServer(async (request, response) => {
    seen.requests++;
    seen.mostAtOnce = Math.max(seen.mostAtOnce, ++open);
    if (open > connections) await new Promise<void>((resolve) => line.push(resolve));
    if (!request.destroyed) await answer(request, response).catch(() => response.destroy());
    open--;
    line.shift()?.();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const container = `http://127.0.0.1:${server.address().port}/c`;
  const call = async (order: object) => {
    const body = JSON.stringify({ container, method: 'create', ...order });
    return (await fetch(worker.url, { method: 'POST', body, headers: OWN_CONNECTION })).json();
  };
  return { seen, call };
}

// Over six connections, 210 calls take longer than the 4.5 seconds that each has.
it.each(['create', 'read'])('a %s that waits for a connection is sent once', async (method) => {
  const { seen, call } = await distantLake();
  expect(await call({ method, count: 210 })).toEqual(['done']);
  expect(seen).toEqual({ requests: 210, mostAtOnce: 6 });
});

it('the same calls time out when they wait where the Worker cannot see it', async () => {
  const { call } = await distantLake();
  expect(await call({ through: 'unqueued', count: 210 })).toContain('lake_unavailable');
});

it("the callers of a Durable Object share the object's connections", async () => {
  const { seen, call } = await distantLake();
  const callers = [1, 2, 3].map(() => call({ through: 'object', count: 70 }));
  expect((await Promise.all(callers)).flat()).toEqual(['done', 'done', 'done']);
  expect(seen).toEqual({ requests: 210, mostAtOnce: 6 });
});

it('each request of an isolate has connections of its own', async () => {
  const { seen, call } = await distantLake(12);
  const callers = [1, 2].map(() => call({ count: 60 }));
  expect((await Promise.all(callers)).flat()).toEqual(['done', 'done']);
  expect(seen).toEqual({ requests: 120, mostAtOnce: 12 });
});

it.each([
  ['create', MIB],
  ['read', 2 * MIB],
  ['readInto', 2 * MIB],
])('a %s of %i bytes has the time that the distance takes', async (method, bytes) => {
  const { seen, call } = await distantLake();
  expect(await call({ method, bytes, count: 6 })).toEqual(['done']);
  expect(seen.requests).toBe(6);
});
