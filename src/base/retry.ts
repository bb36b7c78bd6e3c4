import { LakegateError } from './errors/error.ts';
import { pause } from './time.ts';

// Whatever is tried again goes through this file, and at one level only: a call by the code that
// makes it, a compare-and-swap only when another writer came first, a job's step by the job runner.

export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

export interface RetryPolicy extends Backoff {
  /** The first one included. */
  readonly attempts: number;
  /** For all attempts and pauses together. No attempt starts after it. */
  readonly budgetMs?: number;
  /** A call that is asked to wait for longer fails at once. By default only the budget limits it. */
  readonly longestRetryAfterMs?: number;
  /** Asked only while an attempt is left. By default, every error is. */
  readonly isTransient?: (error: unknown) => boolean;
  readonly signal?: AbortSignal | undefined;
}

/** The time that a call has left. */
export class Budget {
  #ends: number;

  constructor(milliseconds: number) {
    this.#ends = Date.now() + milliseconds;
  }

  get remainingMs(): number {
    return this.#ends - Date.now();
  }

  /** For time that says nothing of the other side's health, such as a wait for a connection. */
  extend(milliseconds: number): void {
    this.#ends += Math.max(0, milliseconds);
  }
}

/**
 * The pause after so many failures in a row, counted from 1. It doubles each time. Up to half is
 * taken off at random, so that callers who failed together do not come back together.
 */
export function backoffMs(failures: number, { firstMs, longestMs }: Backoff): number {
  const fullMs = Math.min(longestMs, firstMs * 2 ** (failures - 1));
  return Math.round(fullMs * (1 - Math.random() / 2));
}

/**
 * Runs `attempt` until it succeeds, and otherwise throws its last error. An error with a
 * `retryAfter`, in seconds, is waited for before the backoff.
 */
export async function retry<Result>(
  policy: RetryPolicy,
  attempt: (failures: number, budget: Budget) => Promise<Result>
): Promise<Result> {
  const budget = new Budget(policy.budgetMs ?? Infinity);
  for (let failures = 0; ; ) {
    policy.signal?.throwIfAborted();
    try {
      return await attempt(failures, budget);
    } catch (error) {
      const askedMs = (Object(error).retryAfter ?? 0) * 1000;
      const pauseMs = askedMs + backoffMs(++failures, policy);
      const isLast =
        failures >= policy.attempts ||
        pauseMs >= budget.remainingMs ||
        askedMs > (policy.longestRetryAfterMs ?? Infinity);
      if (isLast || policy.isTransient?.(error) === false) throw error;
      await pause(pauseMs, policy.signal);
    }
  }
}

/** The pause that a refusal asks for. `Retry-After` holds seconds or a date. */
export function retryAfterSeconds(
  headers: Pick<Headers, 'get'>,
  now = Date.now()
): number | undefined {
  const header = headers.get('retry-after') ?? '';
  const seconds = /^[\d.]+$/.test(header) ? Number(header) : (Date.parse(header) - now) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

/** Rates are counted by the second, so the last attempt comes over a second after the first. */
const BINDING: RetryPolicy = {
  attempts: 3,
  firstMs: 800,
  longestMs: 1600,
  // Cloudflare's mark of a Durable Object that cannot keep up, which another call would only load.
  isTransient: (error) => Object(error).overloaded !== true,
};

/**
 * For a call to a binding, such as a bucket, that is safe to repeat. It throws when it is throttled
 * or briefly down, and does not try again by itself.
 */
export function retryBinding<Result>(call: () => Promise<Result>): Promise<Result> {
  return retry(BINDING, () => call());
}

/** What an attempt at a compare-and-swap returns when another writer came first. */
export const CONFLICT = Symbol('conflict');

const CONFLICTS = {
  firstMs: 20,
  longestMs: 500,
  budgetMs: 25_000,
  isTransient: (error: unknown): boolean => error === CONFLICT,
};

interface ConflictOptions {
  /** By default, as many as fit in 25 seconds. */
  readonly attempts?: number;
  /** What to throw when every attempt has lost. */
  readonly tooBusy?: () => Error;
}

/**
 * Repeats a read, change and conditional write until no other writer comes between. An error ends
 * it, since each call in it has had its own attempts.
 */
export function retryConflicts<Result>(
  attempt: () => Promise<Result | typeof CONFLICT>,
  { attempts = Infinity, tooBusy = othersCameFirst }: ConflictOptions = {}
): Promise<Result> {
  return retry({ ...CONFLICTS, attempts }, async () => {
    const result = await attempt();
    if (result === CONFLICT) throw CONFLICT;
    return result;
  }).catch((error) => {
    throw error === CONFLICT ? tooBusy() : error;
  });
}

const othersCameFirst = (): Error =>
  new LakegateError(
    'lake_unavailable',
    'Other writers kept coming first. It is safe to send again.'
  );
