import { createHttpHeaders, type HttpClient } from '@azure/core-rest-pipeline';
import { withConnection } from '../../base/invocation.ts';
import { type RetryPolicy, retry, retryAfterSeconds } from '../../base/retry.ts';
import type { SinkSettings } from '../../operations/config/settings/sinks.ts';
import { hasStatus, SinkFailure } from './failure.ts';

const DEFAULT_TIMEOUT_SECONDS = 10;
/** After this, no request starts, so a slow sink's step ends. */
const STEP_MS = 30_000;
/** The last request may start at the step's end, and take as long again. */
export const SENDING_MS = 2 * STEP_MS;
/** Only a short pause is waited out here, where it costs less than a new step that reads the lake. */
const THROTTLED: RetryPolicy = {
  attempts: 4,
  firstMs: 10,
  longestMs: 40,
  longestRetryAfterMs: 500,
  isTransient: (error) => hasStatus(error, 429, 503) && error.pauseMs !== undefined,
};
/** For a sink that throttles and names no time, as Azure Storage and Service Bus do. */
const DEFAULT_PAUSE_MS = 5000;

/** To an SDK these are answers about one item. Any other refusal is about the sink. */
const ABOUT_AN_ITEM = [400, 404, 409, 412, 413];

type Answer = Pick<Response, 'status' | 'headers'>;

/** The way to a sink for one step: it bounds each request, follows no redirect, and counts. */
export class Link {
  requests = 0;
  /** What the latest request of an SDK failed with. The SDKs wrap errors, and some drop the status. */
  failure: SinkFailure | undefined;
  /** Whether a request got no answer in time, and so may still be carried out. */
  isSlow = false;
  readonly #ends: number;
  readonly #timeoutMs: number;
  readonly #timeoutSeconds: number;
  readonly #busyStatuses: readonly number[];

  constructor({ type, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS }: SinkSettings) {
    // From a webhook, a bare 503 is more often an outage.
    this.#busyStatuses = type === 'webhook' ? [429] : [429, 503];
    this.#timeoutSeconds = timeoutSeconds;
    this.#ends = Date.now() + STEP_MS;
    this.#timeoutMs = Math.min(timeoutSeconds * 1000, STEP_MS);
  }

  /** Throws a `SinkFailure` for any answer but 2xx. The body, which could be endless, is not read. */
  async post(url: string, headers: Record<string, string>, body: string): Promise<void> {
    const response = await this.#fetch(url, { method: 'POST', headers, body });
    await response.body?.cancel();
    if (!response.ok) throw this.failureOf(response);
  }

  /** The same for an Azure service, whose answer is read. */
  async exchange(url: string, init: RequestInit): Promise<{ headers: Headers; text: string }> {
    const response = await this.#fetch(url, init);
    const text = await response.text().catch((thrown) => this.#unanswered(thrown));
    if (!response.ok) throw this.failureOf(response);
    return { headers: response.headers, text };
  }

  /** For the SDKs. */
  readonly httpClient: HttpClient = {
    sendRequest: async (request) => {
      try {
        const { url, method, headers, body } = request;
        const init = { method, headers: headers.toJSON(), body: body as string | undefined };
        const response = await this.#fetch(url, init);
        const { ok, status } = response;
        const bodyAsText = await response.text().catch((thrown) => this.#unanswered(thrown));
        if (!ok && !ABOUT_AN_ITEM.includes(status)) throw this.failureOf(response);
        this.failure = ok ? undefined : this.failureOf(response);
        const answered = createHttpHeaders(Object.fromEntries(response.headers));
        return { request, status, headers: answered, bodyAsText };
      } catch (thrown) {
        if (thrown instanceof SinkFailure) this.failure = thrown;
        throw thrown;
      }
    },
  };

  /** Runs a call of an SDK, whose own errors can hold a signed URL or a record. */
  async guard<Result>(call: () => Promise<Result>): Promise<Result> {
    try {
      return await call();
    } catch (thrown) {
      if (thrown instanceof SinkFailure) throw thrown;
      // Requests of the queue's SDK run side by side, so its own word on the status goes first.
      const { statusCode } = thrown as { statusCode?: number };
      if (statusCode && statusCode >= 400) throw SinkFailure.ofStatus(statusCode);
      throw this.failure ?? new SinkFailure("The sink's answer could not be read.");
    }
  }

  /** Also for one operation of a batch, which has a status of its own. */
  failureOf({ status, headers }: Answer): SinkFailure {
    const unstated = this.#busyStatuses.includes(status) ? DEFAULT_PAUSE_MS : undefined;
    return SinkFailure.ofStatus(status, pauseOf({ status, headers }) ?? unstated);
  }

  #fetch(url: string, init: RequestInit): Promise<Response> {
    const send = (): Promise<Response> => {
      if (Date.now() > this.#ends) throw tooSlow();
      this.requests++;
      const signal = AbortSignal.timeout(this.#timeoutMs);
      return fetch(url, { ...init, redirect: 'manual', signal }).catch((thrown) =>
        this.#unanswered(thrown)
      );
    };
    return retry(THROTTLED, async () => {
      const response = await withConnection(send);
      if (pauseOf(response) === undefined) return response;
      await response.body?.cancel();
      throw this.failureOf(response);
    });
  }

  #unanswered(thrown: Error): never {
    if (!/^(Timeout|Abort)Error$/.test(thrown.name))
      throw new SinkFailure('The sink could not be reached.');
    this.isSlow = true;
    if (this.#timeoutMs < this.#timeoutSeconds * 1000) throw tooSlow();
    throw new SinkFailure(`The sink did not answer within ${this.#timeoutSeconds} s.`);
  }
}

/** As a pause, it uses up no retry. */
const tooSlow = (): SinkFailure => new SinkFailure('The sink is slow to answer.', { pauseMs: 0 });

/** How long a throttling sink asks to be left alone. */
function pauseOf({ status, headers }: Answer): number | undefined {
  if (status !== 429 && status !== 503) return undefined;
  const readings = [
    Number.parseFloat(headers.get('x-ms-retry-after-ms') ?? ''),
    (retryAfterSeconds(headers) ?? Number.NaN) * 1000,
  ];
  return readings.find((ms) => ms >= 0);
}
