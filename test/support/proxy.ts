import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { adlsRules, type Reply } from './adls.ts';

export interface SeenRequest {
  method: string;
  /** The blob's path inside the container; empty for a listing. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  /** Of the body, once the lake has answered. */
  replyBytes?: number;
}

/**
 * `lose-reply` lets the lake act, then cuts the connection. `corrupt` flips a bit of the request's
 * body. `cut-body` ends the connection halfway through the reply's body.
 */
export type Fault =
  | 'reset'
  | 'hang'
  | 'lose-reply'
  | 'corrupt'
  | 'cut-body'
  | { status: number; code: string; headers?: Record<string, string> };

export interface Sent {
  method?: string;
  headers?: IncomingHttpHeaders;
  body?: Buffer | string;
  /** Of silence, in milliseconds. */
  timeout?: number;
}

/** One request and its whole reply, at a fraction of the CPU that `fetch` takes. */
export async function exchange(url: URL | string, { body, ...options }: Sent = {}): Promise<Reply> {
  const sent = request(url, options).end(body);
  if (options.timeout) sent.on('timeout', () => sent.destroy(new Error('No answer')));
  // A connection that breaks in mid-reply is reported by the reply too.
  sent.on('error', () => undefined);
  const [answer] = await once(sent, 'response');
  return {
    status: answer.statusCode,
    headers: answer.headers,
    body: Buffer.concat(await answer.toArray()),
  };
}

/** Stands before the lake, to count requests, inject faults and, with `adls`, enforce ADLS's rules. */
export async function startProxy(sasUrl: string, { adls = false } = {}) {
  const rules = adls ? adlsRules() : undefined;
  const target = new URL(sasUrl);
  const server = createServer(async (incoming, outgoing) => {
    const url = new URL(incoming.url ?? '', target);
    const seen: SeenRequest = {
      method: incoming.method ?? '',
      path: decodeURIComponent(url.pathname.slice(target.pathname.length + 1)),
      query: url.searchParams,
      headers: incoming.headers,
    };
    proxy.requests.push(seen);
    const fault = proxy.fault(seen);
    if (fault === 'hang') return;
    if (fault === 'reset') return void incoming.socket.destroy();
    const chunks = await incoming.toArray().catch(() => undefined);
    if (chunks === undefined) return;
    if (typeof fault === 'object') {
      const headers = fault.headers ?? { 'x-ms-error-code': fault.code };
      return void outgoing.writeHead(fault.status, { ...headers, 'content-length': 0 }).end();
    }
    if (proxy.delayMs) await setTimeout(proxy.delayMs);
    const body = Buffer.concat(chunks);
    if (fault === 'corrupt') body[0] ^= 1;
    const forward = (method?: string, query: Record<string, string | undefined> = {}) => {
      if (method === undefined)
        return exchange(url, { method: seen.method, headers: seen.headers, body });
      const other = new URL(url);
      for (const [name, value] of Object.entries(query)) {
        if (value) other.searchParams.set(name, value);
        else other.searchParams.delete(name);
      }
      return exchange(other, { method, headers: { host: seen.headers.host } });
    };
    const reply = await (rules ? rules(seen, forward) : forward()).catch(() => undefined);
    if (reply === undefined || fault === 'lose-reply') return void incoming.socket.destroy();
    seen.replyBytes = reply.body.length;
    const { 'transfer-encoding': _, ...headers } = reply.headers;
    outgoing.writeHead(reply.status, { 'content-length': reply.body.length, ...headers });
    if (fault !== 'cut-body') return void outgoing.end(reply.body);
    outgoing.write(reply.body.subarray(0, reply.body.length >> 1), () => incoming.socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const proxy = {
    sasUrl: sasUrl.replace(target.host, `127.0.0.1:${port}`),
    adls: rules,
    requests: [] as SeenRequest[],
    /** Added to each request that goes on to the lake. */
    delayMs: 0,
    fault: (_request: SeenRequest): Fault | undefined => undefined,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
  return proxy;
}
