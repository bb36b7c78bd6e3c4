import { createHmac } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { ADMIN_KEY } from '../support/gateway.ts';
import { OWN_CONNECTION } from '../support/worker.ts';
import { bytesOf } from './stores.ts';

/** A request as a fixture keeps it. */
export interface Sent {
  method: string;
  path: string;
  headers?: Record<string, string>;
  text?: string;
  base64?: string;
}

const PATIENCE_MS = 60_000;

export async function until<Value>(what: string, look: () => Promise<Value>): Promise<Value> {
  for (const ends = Date.now() + PATIENCE_MS; Date.now() < ends; await setTimeout(100)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** Stripe's signature holds its time, so a webhook is signed whenever it is sent. */
function signatureOf({ path, text }: Sent, secrets: Record<string, string>) {
  const source = /^\/webhooks\/(\w+)$/.exec(path)?.[1];
  const sign = (signed: string, encoding) =>
    createHmac('sha256', secrets[`${source.toUpperCase()}_SECRET`]).update(signed).digest(encoding);
  const time = Math.floor(Date.now() / 1000);
  if (source === 'github') return { 'x-hub-signature-256': `sha256=${sign(text, 'hex')}` };
  if (source === 'shopify') return { 'x-shopify-hmac-sha256': sign(text, 'base64') };
  return source && { 'stripe-signature': `t=${time},v1=${sign(`${time}.${text}`, 'hex')}` };
}

export const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

export type Client = ReturnType<typeof clientOf>;

/** The public HTTP API, which is all that the script and the tests ask of a release. */
export function clientOf(url: string, secrets: Record<string, string>) {
  const send = async (sent: Sent) => {
    const response = await fetch(url + sent.path, {
      method: sent.method,
      body: (sent.text ?? sent.base64) === undefined ? undefined : bytesOf(sent),
      headers: {
        'content-type': 'application/json',
        ...bearer(ADMIN_KEY),
        ...OWN_CONNECTION,
        ...signatureOf(sent, secrets),
        ...sent.headers,
      },
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isJson = /[/+]json\b/.test(response.headers.get('content-type') ?? '');
    const body = isJson ? JSON.parse(bytes.toString()) : bytes.toString();
    return { status: response.status, body, bytes };
  };

  /** The body of an answer that must be a success. */
  const call = async (method: string, path: string, value?: unknown, headers = {}) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    const { status, body } = await send({ method, path, text, headers });
    if (status >= 300) throw new Error(`${method} ${path}: ${status} ${JSON.stringify(body)}`);
    return body;
  };
  const get = (path: string) => call('GET', path);
  const once = (path: string, holds: (body) => unknown) =>
    until(path, () => get(path).then((body) => holds(body) && body));

  const batch = (id: string) =>
    once(`/batches/${id}`, ({ state }) => state !== 'received' && state !== 'processing');
  const run = ({ pull, id }) =>
    once(`/pulls/${pull}/runs/${id}`, ({ state }) => state !== 'running');
  const putFile = async (path: string, text: string, headers = {}) =>
    (await call('PUT', `/files/${path}`, text, { 'content-type': 'text/csv', ...headers })).batch;

  return {
    ...{ send, call, get, once, batch, run, putFile },
    ingest: (stream: string, id: string, value: unknown, headers = {}) =>
      send({
        method: 'POST',
        path: `/ingest/${stream}?id=${id}`,
        text: JSON.stringify(value),
        headers,
      }),
    file: async (...file: Parameters<typeof putFile>) => batch(await putFile(...file)),
    pull: async (name: string, request = {}) =>
      run(await call('POST', `/pulls/${name}/runs`, request)),
    register: (subject: string, schema: unknown, more = {}) =>
      call('POST', `/registry/subjects/${subject}/versions`, {
        schemaType: 'JSON',
        schema: typeof schema === 'string' ? schema : JSON.stringify(schema),
        ...more,
      }),
    compact: async (stream: string) => {
      const { request } = await call('POST', `/compactions/${stream}`);
      return once(`/compactions/${stream}`, ({ served }) => served >= request);
    },
    /** Runs the stream's retention rules, and gives what they deleted. */
    retain: async (stream: string) => {
      const deleted = [];
      let cursor: string | undefined;
      do {
        const page = await call('POST', `/retention/${stream}`, { cursor });
        deleted.push(...page.deleted);
        cursor = page.cursor ?? undefined;
      } while (cursor);
      return deleted;
    },
  };
}
