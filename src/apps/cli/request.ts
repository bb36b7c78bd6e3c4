import type { Agent, IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Fetch } from '../client/attempt.ts';

export interface RequestOptions {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array | AsyncIterable<Uint8Array> | undefined;
  readonly signal?: AbortSignal;
}

/** The limits of a request that has no signal. They are those of `fetch`. */
const CONNECT_MS = 10_000;
const SILENCE_MS = 300_000;
/** workerd closes a connection that is idle for 5 s. */
const REUSE_MS = 4000;

const lastTaken = new WeakMap<Socket, number>();

/** Follows no redirect. Node's `fetch` takes 130 ms of CPU to start, and then four times as much. */
export function request(url: string, options: RequestOptions): Promise<IncomingMessage> {
  const { method, body, signal } = options;
  // Cloudflare's Browser Integrity Check turns away a request that names no agent.
  const headers = { 'user-agent': 'lakegate', ...options.headers };
  return new Promise((resolve, reject) => {
    // Not imported, since `fmt` and `diff` seldom make a request.
    const transport = process.getBuiltinModule(
      url.startsWith('https:') ? 'node:https' : 'node:http'
    );
    dropIdle(transport.globalAgent);
    const sent = transport.request(url, {
      method,
      headers,
      timeout: signal ? undefined : CONNECT_MS,
    });
    sent.on('socket', (socket) => lastTaken.set(socket, Date.now()));
    const stop = (): void =>
      void sent.destroy(Object.assign(new Error('No answer came in time.'), { code: 'ETIMEDOUT' }));
    if (signal) signal.addEventListener('abort', stop);
    else sent.setTimeout(SILENCE_MS, stop);
    sent.on('error', reject).on('response', (answer) => {
      // A refusal can come before the body has gone, and nobody would read the rest.
      resolve(answer.on('end', () => sent.writableFinished || sent.destroy()));
    });
    if (typeof body === 'object' && Symbol.asyncIterator in body) {
      pipeline(body, sent, (error) => error && reject(error));
    } else sent.end(body);
  });
}

/** By the clock: while a command computes, no timer fires and no closing is noticed. */
function dropIdle({ freeSockets }: Agent): void {
  for (const socket of Object.values(freeSockets).flatMap((sockets) => sockets ?? [])) {
    if (Date.now() - (lastTaken.get(socket) ?? 0) > REUSE_MS) socket.destroy();
  }
}

const cutShort = (cause: unknown): Error => new Error('The answer was cut short.', { cause });

export async function* chunksOf(answer: IncomingMessage): AsyncGenerator<Buffer | string> {
  try {
    yield* answer;
  } catch (cause) {
    throw cutShort(cause);
  }
}

/** `node:stream/consumers` goes by a Blob, and costs more than a small request does. */
export function bytesOf(answer: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    answer.on('data', (chunk) => chunks.push(chunk));
    answer.on('error', (cause) => reject(cutShort(cause)));
    answer.on('end', () => resolve(Buffer.concat(chunks)));
  });
}

export const post: Fetch = async (url, options) => {
  const answer = await request(url, options);
  const body = await bytesOf(answer);
  return {
    status: answer.statusCode as number,
    headers: { get: (name) => answer.headers[name]?.toString() ?? null },
    text: async () => body.toString(),
  };
};
