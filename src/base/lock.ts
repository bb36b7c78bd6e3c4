import { pause } from './time.ts';

const POLL_MS = 5;

/**
 * Keeps the requests of one isolate from doing the same work at once. They poll a plain value,
 * because workerd does not let one request wait on another's promise. It spreads load and
 * guards nothing: the work must be right when it does overlap.
 */
export class AdvisoryLock<Key> {
  readonly #held = new Map<Key, { readonly until: number }>();

  /**
   * After `maxWaitMs`, a caller goes ahead without the lock. After `leaseMs` a lock lapses, because a
   * request that is cancelled never releases its own.
   */
  constructor(
    private readonly maxWaitMs: number,
    private readonly leaseMs = 1000
  ) {}

  isHeld(key: Key): boolean {
    return Date.now() < (this.#held.get(key)?.until ?? 0);
  }

  /** Skips the work as soon as `shared` has a result, which another holder may have made. */
  async run<Result>(
    key: Key,
    work: () => Promise<Result>,
    shared?: () => Result | undefined
  ): Promise<Result> {
    const deadline = Date.now() + this.maxWaitMs;
    for (;;) {
      const result = shared?.();
      if (result !== undefined) return result;
      if (!this.isHeld(key) || Date.now() >= deadline) break;
      await pause(POLL_MS);
    }
    const lease = { until: Date.now() + this.leaseMs };
    this.#held.set(key, lease);
    try {
      return await work();
    } finally {
      if (this.#held.get(key) === lease) this.#held.delete(key);
    }
  }
}
