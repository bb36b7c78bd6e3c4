import { LakegateError } from '../../base/errors/error.ts';
import { MINUTE_MS } from '../../base/units.ts';
import type { Grant } from './caller.ts';

/** The shorter of the binding's two periods. It does not tell which one it has. */
const BINDING_RETRY_SECONDS = 10;

/** Cloudflare's rate-limit binding. */
export interface SharedCounter {
  limit(options: { key: string }): Promise<{ success: boolean }>;
}

/** A token bucket for each key, in this isolate. It holds a minute's requests and refills evenly. */
export class RateLimiter {
  readonly #buckets = new Map<string, { tokens: number; at: number }>();

  constructor(
    readonly defaultLimit: number,
    private readonly sharedCounter?: () => SharedCounter | undefined
  ) {}

  /** Counts one request, or throws `rate_limited`. */
  async admit({ id, rateLimit = this.defaultLimit }: Grant): Promise<void> {
    const now = Date.now();
    const { tokens: left, at } = this.#buckets.get(id) ?? { tokens: rateLimit, at: now };
    const tokens = Math.min(rateLimit, left + (Math.max(0, now - at) * rateLimit) / MINUTE_MS);
    if (tokens < 1) {
      const seconds = Math.ceil(((1 - tokens) * 60) / rateLimit);
      throw limited(`its limit of ${rateLimit} requests a minute`, seconds);
    }
    this.#buckets.set(id, { tokens: tokens - 1, at: now });
    const shared = this.sharedCounter?.();
    if (shared === undefined) return;
    // A counter that fails is no reason to refuse data.
    const outcome = await shared.limit({ key: id }).catch(() => undefined);
    if (outcome?.success === false) throw limited("the gateway's limit", BINDING_RETRY_SECONDS);
  }
}

function limited(limit: string, retryAfter: number): LakegateError {
  const message = `This key is past ${limit}. Send again in ${retryAfter} s.`;
  return new LakegateError('rate_limited', message, { details: { retryAfter } });
}
