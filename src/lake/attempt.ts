import { LakegateError } from '../base/errors/error.ts';
import { isBackground, withConnection } from '../base/invocation.ts';
import { type Budget, type RetryPolicy, retry } from '../base/retry.ts';
import { bodyOf } from './body-of.ts';
import type { ContainerSas, Credential } from './credential.ts';
import { explain, isDenial, isTransient } from './errors.ts';
import type { Body } from './lake.ts';
import { blobAddress } from './paths.ts';

// Blobs move by plain `fetch`. The SDK's pipeline costs more CPU than the rest of a request, and in
// a Worker its download holds the whole blob in memory.

const FOR_A_REQUEST: RetryPolicy = {
  attempts: 4,
  firstMs: 150,
  longestMs: 600,
  budgetMs: 4500,
  // A denial gets this far only when there is another SAS to try.
  isTransient: (error) =>
    !(error instanceof LakegateError) && (isTransient(error) || isDenial(error)),
};
const IN_THE_BACKGROUND: RetryPolicy = { ...FOR_A_REQUEST, budgetMs: 20_000 };

/**
 * A new connection to a lake 150 ms away takes five round trips, and a lost packet a second more.
 * Each further attempt has twice as long, as far as the budget goes.
 */
const FIRST_TIMEOUT_MS = 2200;
/** Bodies get the time that they need at this speed, on top: 64 KiB a round trip to such a lake. */
const SLOWEST_BYTES_PER_MS = 430;
/** What may still be on its way when the last piece of a body has been handed over. */
const BYTES_IN_TRANSIT = 1024 * 1024;

const AS_STORED = {
  // Cloudflare would otherwise cache a blob whose name ends in .csv, .gz or .zip.
  cache: 'no-store',
  // workerd would otherwise inflate a blob that was uploaded with a Content-Encoding.
  encodeResponseBody: 'manual',
} as const;

/** The one place where a storage call is timed out and tried again. */
export async function withRetries<Result>(
  credential: Credential,
  run: (attempt: Attempt) => Promise<Result>
): Promise<Result> {
  let sas = await credential.current();
  let refused: ContainerSas | undefined;
  const progress: Progress = { extraMs: 0, sentBytes: 0 };
  const once = async (failures: number, budget: Budget): Promise<Result> => {
    const attempt = new Attempt(sas, FIRST_TIMEOUT_MS * 2 ** failures, budget, progress);
    try {
      return await run(attempt);
    } catch (error) {
      // A call tries one other SAS. Its refusal is told too, so that the credential can turn back.
      if (!isDenial(error)) throw error;
      if (!credential.refused(sas) || refused) throw explain(error);
      refused = sas;
      sas = await credential.current();
      throw sas === refused ? explain(error) : error;
    } finally {
      attempt.stop();
    }
  };
  try {
    return await retry(isBackground() ? IN_THE_BACKGROUND : FOR_A_REQUEST, once);
  } catch (error) {
    throw explain(error);
  }
}

/** The most that any attempt of a call has had. Only more than that extends the budget again. */
interface Progress {
  extraMs: number;
  sentBytes: number;
}

export interface StorageRequest {
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body?: Body;
  /** Ends in `&`. */
  readonly query?: string | undefined;
  /** The time that the lake may need for the work itself, beyond that of a simple request. */
  readonly workMs?: number | undefined;
}

/** Makes the requests of one attempt, one after the other. Each one's time starts as it goes out. */
export class Attempt {
  #controller: AbortController | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #started = 0;
  #expires = Infinity;

  constructor(
    readonly sas: ContainerSas,
    private readonly timeoutMs: number,
    private readonly budget: Budget,
    private readonly progress: Progress
  ) {}

  /** To a blob or, with no path, to the container. */
  send(path: string | undefined, request: StorageRequest): Promise<Response> {
    const { method, headers, body, query = '', workMs = 0 } = request;
    const { container } = this.sas;
    const url = `${path === undefined ? container : blobAddress(container, path)}?${query}${this.sas.query}`;
    this.stop();
    const queued = Date.now();
    return withConnection(() => {
      this.budget.extend(Date.now() - queued);
      if (body === undefined) {
        const signal = this.#restart(workMs);
        const asStored = path !== undefined && AS_STORED;
        return fetch(url, { method, headers, signal, redirect: 'manual', ...asStored });
      }
      const content = bodyOf(body, (count) => this.#sent(count, workMs));
      if (content instanceof Uint8Array) {
        // Much cheaper than a controller and a timer, but it cannot be stopped or started anew.
        const signal = AbortSignal.timeout(this.#allow(workMs + transferMs(body.length)));
        return fetch(url, { method, headers, body: content, signal, redirect: 'manual' });
      }
      headers['content-length'] = String(body.length);
      const streamed = { body: content, duplex: 'half' };
      const signal = this.#restart(workMs + transferMs(BYTES_IN_TRANSIT));
      return fetch(url, { method, headers, ...streamed, signal, redirect: 'manual' });
    });
  }

  /** Gives the time to read so many bytes of the answer that has begun. */
  expect(bytes: number): void {
    this.#restart(transferMs(bytes));
  }

  stop(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    // workerd's clock stands still while code runs, so a timeout can be over before its request
    // leaves. That shows as an attempt that has outlasted it, and must not cost the next its time.
    this.budget.extend(Date.now() - this.#expires);
    this.#expires = Infinity;
  }

  /** A large body is timed by its progress, so a lake that hangs shows as soon as with a small one. */
  #sent(bytes: number, workMs: number): void {
    // The lake may have answered before it had the whole body.
    if (this.#expires === Infinity) return;
    if (bytes > this.progress.sentBytes) {
      this.progress.sentBytes = bytes;
      this.budget.extend(Date.now() - this.#started);
    }
    this.#restart(workMs + transferMs(BYTES_IN_TRANSIT));
  }

  #restart(extraMs: number): AbortSignal {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    const controller = this.#controller ?? new AbortController();
    this.#controller = controller;
    this.#timer = setTimeout(() => controller.abort(), this.#allow(extraMs));
    return controller.signal;
  }

  #allow(extraMs: number): number {
    this.budget.extend(extraMs - this.progress.extraMs);
    this.progress.extraMs = Math.max(this.progress.extraMs, extraMs);
    const allowedMs = Math.max(0, Math.min(this.timeoutMs + extraMs, this.budget.remainingMs));
    this.#started = Date.now();
    this.#expires = this.#started + allowedMs;
    return allowedMs;
  }
}

const transferMs = (bytes: number): number => Math.floor(bytes / SLOWEST_BYTES_PER_MS);
