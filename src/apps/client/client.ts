import { pMapIterable } from 'p-map';
import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { retry } from '../../base/retry.ts';
import { parseStream } from '../../lake/stream.ts';
import { attempt, type Delivery, type Fetch } from './attempt.ts';
import { checkId, checkKey, checkNumber, checkUrl } from './connection.ts';
import { EventSender, type EventSenderOptions } from './events/sender.ts';
import { encode, type Payload } from './payload.ts';
import { type EventsReceipt, eventsReceiptOf, type Receipt, receiptOf } from './receipt.ts';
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

export interface SendEventsOptions extends SendOptions {
  /** The position of the first event, where several requests share an `id`. Default: 1. */
  readonly firstPosition?: number | undefined;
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
    return this.#post(`/ingest/${parseStream(stream)}`, {}, payload, options, receiptOf);
  }

  /**
   * A buffer that sends single events in batches.
   *
   * @example
   * const clicks = client.events('shop/clicks');
   * for (const click of all) await clicks.send(click);
   * await clicks.flush();
   */
  events<Context = void>(
    stream: string,
    options: EventSenderOptions<Context> = {}
  ): EventSender<Context> {
    const { contractVersion } = options;
    return new EventSender(parseStream(stream), options, (request, signal) =>
      this.sendEvents(stream, request.body, { ...request, contractVersion, signal })
    );
  }

  /** One request of events: NDJSON, a JSON array or one object. Resolves once they are stored. */
  async sendEvents(
    stream: string,
    events: Payload,
    options: SendEventsOptions = {}
  ): Promise<EventsReceipt> {
    const { firstPosition } = options;
    const query =
      firstPosition === undefined
        ? {}
        : { firstPosition: checkNumber('firstPosition', firstPosition, 1) };
    return this.#post(`/events/${parseStream(stream)}`, query, events, options, eventsReceiptOf);
  }

  /**
   * The event as it is stored, or undefined if the stream's window has none under this id. It is
   * JSON text, since `JSON.parse` rounds large numbers.
   */
  async getEvent(
    stream: string,
    eventId: string,
    { signal }: Pick<SendOptions, 'signal'> = {}
  ): Promise<string | undefined> {
    const id = checkId(eventId);
    if (id === '.' || id === '..')
      throw new LakegateError('invalid_id', 'A URL cannot hold this id.');
    const url = `${this.#url}/events/${parseStream(stream)}/${encodeURIComponent(id)}`;
    const headers = { authorization: `Bearer ${this.#key}` };
    const read = (answer: unknown, text: string): string | undefined =>
      answer === undefined ? undefined : text;
    return this.#deliver({ id, url, headers, signal, read }).catch((error) => {
      if (hasCode(error, 'not_found')) return undefined;
      throw error;
    });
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

  async #post<Result>(
    path: string,
    query: Record<string, unknown>,
    payload: Payload,
    options: SendOptions,
    read: (id: string, answer: unknown) => Result | undefined
  ): Promise<Result> {
    const { bytes: body, contentType } = await encode(payload);
    const id = checkId(options.id ?? crypto.randomUUID());
    const headers: Record<string, string> = { authorization: `Bearer ${this.#key}` };
    const parameters = Object.entries(query).map(([name, value]) => `${name}=${value}`);
    if (FITS_HEADER.test(id)) headers['idempotency-key'] = id;
    else parameters.push(`id=${encodeURIComponent(id)}`);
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
    const url = this.#url + path + (parameters.length > 0 ? `?${parameters.join('&')}` : '');
    const { signal } = options;
    return this.#deliver({ id, url, headers, body, signal, read: (answer) => read(id, answer) });
  }

  #deliver<Result>(delivery: Delivery<Result>): Promise<Result> {
    const { retries, timeoutMs } = this.#limits;
    const policy = { ...RETRY, attempts: retries + 1, signal: delivery.signal };
    return retry(policy, () => attempt(this.#fetch, delivery, timeoutMs));
  }
}

function limitOf(options: ClientOptions, name: keyof typeof DEFAULTS, least: number): number {
  return checkNumber(name, options[name] ?? DEFAULTS[name], least);
}
