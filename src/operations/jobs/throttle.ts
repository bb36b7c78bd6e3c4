import { MINUTE_MS } from '../../base/units.ts';
import type { Progress } from './job.ts';

const STEPS_AT_ONCE = 4;
/** Steps that were put off come back this far apart, and not all together. */
const SPACING_MS = 100;
const LONGEST_WAIT_MS = 5 * MINUTE_MS;
/** A step whose object is reset never reaches its `finally`, so it stops counting by itself. */
const COUNTS_FOR_MS = 10_000;

/**
 * Bounds the steps of jobs that can wait. Many Durable Objects share an isolate's one thread, so a
 * thousand compactions that fall due together would hold up its sinks and acknowledgements.
 */
export class Throttle {
  readonly #running = new Set<{ readonly began: number }>();
  #lastReturn = 0;

  async run(step: () => Promise<Progress>): Promise<Progress> {
    const now = Date.now();
    for (const each of this.#running) {
      if (now - each.began > COUNTS_FOR_MS) this.#running.delete(each);
    }
    if (this.#running.size >= STEPS_AT_ONCE) {
      const next = Math.max(this.#lastReturn, now) + SPACING_MS;
      // Past the longest wait, any time up to it spreads them as well.
      if (next - now > LONGEST_WAIT_MS) {
        return { done: false, waitMs: Math.ceil(Math.random() * LONGEST_WAIT_MS) };
      }
      this.#lastReturn = next;
      return { done: false, waitMs: next - now };
    }
    const own = { began: now };
    this.#running.add(own);
    return step().finally(() => this.#running.delete(own));
  }
}
