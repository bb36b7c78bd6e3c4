import { pMapIterable } from 'p-map';
import { LakegateError } from '../../base/errors/error.ts';
import { retry } from '../../base/retry.ts';
import { parseStream } from '../../lake/stream.ts';
import { attempt, type Fetch } from './attempt.ts';
import { checkKey, checkUrl } from './connection.ts';
import { encode, type Payload } from './payload.ts';
import type { Receipt } from './receipt.ts';
import { SendError } from './send-error.ts';

export const DEFAULTS = { retries: 6, timeoutMs: 60_000, concurrency: 8 };

const RETRY = {
  firstMs: 400,
  longestMs: 30_000,
  // Twice the longest that the gateway asks for. A longer wait is the caller's to decide on.
  longestRetryAfterMs: 120_000,
  isTransient: (error: unknown): boolean => error instanceof SendError && error.retryable,
};
/** The longest delay that `setTimeout` takes. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** Outcomes that may wait behind a slow payload, for each request in flight. */
const WAITING_PER_REQUEST = 8;
/** A header carries only ASCII safely, and loses spaces at either end. */
const FITS_HEADER = /^[!-~]+$/;

export interface ClientOptions {
  readonly url: string | URL;
  /** Undefined is refused when the client is made, so an environment variable can go here. */
  readonly key: string | undefined;
  /** Attempts after the first. Default: 6. */
  readonly retries?: number | undefined;
  /** For each attempt. Default: 60,000. */
  readonly timeoutMs?: number | undefined;
  /** Requests in flight in `sendAll`. Default: 8. */
  readonly concurrency?: number | undefined;
  /** In place of the global one, such as a service binding's. */
  readonly fetch?: Fetch | undefined;
}

export interface SendOptions {
  /** By default a random UUID, which this call keeps across its retries. */
  readonly id?: string | undefined;
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  /** Check against this version, not the latest. */
  readonly contractVersion?: string | number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface Message extends SendOptions {
  readonly payload: Payload;
}

export type Outcome<Sent extends Message = Message> =
  | { readonly message: Sent; readonly receipt: Receipt; readonly error?: undefined }
  | { readonly message: Sent; readonly receipt?: undefined; readonly error: LakegateError };

/**
 * Sends payloads to a gateway, so that each lands once.
 *
 * @example
 * const client = new LakegateClient({ url: 'https://gateway.example.com', key });
 * const { path } = await client.send('shop/orders', order, { id: order.id });
 */
export class LakegateClient {
  readonly #url: string;
  readonly #key: string;
  readonly #fetch: Fetch;
  readonly #limits: typeof DEFAULTS;

  constructor(options: ClientOptions) {
    this.#url = checkUrl(options.url);
    this.#key = checkKey(options.key);
    this.#fetch = options.fetch ?? ((url, init) => fetch(url, init));
    this.#limits = {
      retries: limitOf(options, 'retries', 0),
      timeoutMs: Math.min(limitOf(options, 'timeoutMs', 1), MAX_TIMEOUT_MS),
      concurrency: limitOf(options, 'concurrency', 1),
    };
  }

  /** Resolves once the payload is durably stored. Throws a `LakegateError` otherwise. */
  async send(stream: string, payload: Payload, options: SendOptions = {}): Promise<Receipt> {
    let url = `${this.#url}/ingest/${parseStream(stream)}`;
    const { bytes, contentType } = await encode(payload);
    const id = String(options.id ?? crypto.randomUUID());
    if (/^$|\p{Cs}/u.test(id)) {
      throw new LakegateError('invalid_id', 'An id is well-formed text, and not empty.');
    }
    const headers: Record<string, string> = { authorization: `Bearer ${this.#key}` };
    if (FITS_HEADER.test(id)) headers['idempotency-key'] = id;
    else url += `?id=${encodeURIComponent(id)}`;
    const described = {
      'content-type': options.contentType ?? contentType,
      'content-encoding': options.contentEncoding,
      'x-contract-version': options.contractVersion,
    };
    for (const [name, value] of Object.entries(described)) {
      if (value === undefined) continue;
      headers[name] = String(value).trim();
      if (/[^\t -~]/.test(headers[name])) {
        throw new LakegateError('invalid_request', `The ${name} is not one line of ASCII.`);
      }
    }
    const { retries, timeoutMs } = this.#limits;
    const { signal } = options;
    const delivery = { id, url, headers, body: bytes, timeoutMs, signal };
    return retry({ ...RETRY, attempts: retries + 1, signal }, () => attempt(this.#fetch, delivery));
  }

  /** Yields one outcome a message, in their order. It reads and sends only as it is iterated. */
  sendAll<Sent extends Message>(
    stream: string,
    messages: Iterable<Sent> | AsyncIterable<Sent>
  ): AsyncIterable<Outcome<Sent>> {
    const { concurrency } = this.#limits;
    const outcomeOf = async (message: Sent): Promise<Outcome<Sent>> => {
      try {
        return { message, receipt: await this.send(stream, message.payload, message) };
      } catch (error) {
        if (error instanceof LakegateError) return { message, error };
        throw error;
      }
    };
    const backpressure = concurrency * WAITING_PER_REQUEST;
    return pMapIterable(messages, outcomeOf, { concurrency, backpressure });
  }
}

function limitOf(options: ClientOptions, name: keyof typeof DEFAULTS, least: number): number {
  const value = options[name] ?? DEFAULTS[name];
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new LakegateError('invalid_config', `${name} is a whole number, ${least} or more.`);
}
