import { gunzipSync } from 'node:zlib';
import type { Gateway } from '../support/gateway.ts';

export const basic = (key: string) => ({ authorization: `Basic ${btoa(`${key}:`)}` });

/** Each blob under a prefix, as text. */
export async function blobsUnder(gateway: Gateway, prefix: string) {
  const { items } = await gateway.lake.list(prefix);
  return Promise.all(
    items.map(async ({ path, metadata }) => {
      const bytes = Buffer.from(await (await gateway.fetch(`/objects/${path}`)).arrayBuffer());
      return { path, metadata, text: String(path.endsWith('.gz') ? gunzipSync(bytes) : bytes) };
    })
  );
}

export async function linesIn(gateway: Gateway, stream: string) {
  const blobs = await blobsUnder(gateway, `raw/${stream}/`);
  return blobs.flatMap(({ text }) => text.split('\n').slice(0, -1));
}

export const eventsOf = async (gateway: Gateway, stream: string) =>
  (await linesIn(gateway, stream)).map((line) => JSON.parse(line));

/** All that the gateway has kept of a source, and its log. */
export async function traceOf(gateway: Gateway, source: string) {
  const zones = ['raw', 'quarantine'].map((zone) => blobsUnder(gateway, `${zone}/${source}/`));
  return JSON.stringify([await Promise.all(zones), gateway.logs]);
}

export async function post(gateway: Gateway, path: string, body: unknown, headers = {}) {
  const isRaw = typeof body === 'string' || body instanceof Uint8Array;
  const response = await fetch(gateway.url + path, {
    method: 'POST',
    body: isRaw ? body : JSON.stringify(body),
    headers: { connection: 'close', ...headers },
  });
  return { status: response.status, headers: response.headers, body: await response.json() };
}
