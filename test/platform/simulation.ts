import { createHash } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { pause } from '../../src/base/time.ts';

// Workers' limits, which local workerd does not enforce, on a clock that only waiting moves.

export const ROUND_TRIP_MS = 30;
const CONNECTIONS = 6;

export function simulateTime() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  // The real one takes real time, in which the simulated clock would run on.
  const digest = vi.spyOn(crypto.subtle, 'digest').mockImplementation(async (name, bytes) => {
    return new Uint8Array(createHash(name.replace('-', '')).update(bytes).digest()).buffer;
  });
  onTestFinished(() => {
    digest.mockRestore();
    vi.useRealTimers();
  });
}

export async function simulated<Result>(work: Promise<Result>) {
  let isOver = false;
  const result = work.finally(() => {
    isOver = true;
  });
  result.catch(() => {});
  while (!isOver) {
    await vi.dynamicImportSettled();
    await vi.advanceTimersToNextTimerAsync();
  }
  return result;
}

/** One invocation's subrequests: each takes a round trip, and a seventh waits its turn. */
export class Invocation {
  subrequests = 0;
  longestWaitMs = 0;
  readonly #freeAt = Array(CONNECTIONS).fill(0);

  async subrequest<Result>(act: () => Result) {
    this.subrequests++;
    const slot = this.#freeAt.indexOf(Math.min(...this.#freeAt));
    const waitMs = Math.max(0, this.#freeAt[slot] - Date.now());
    this.#freeAt[slot] = Date.now() + waitMs + ROUND_TRIP_MS;
    this.longestWaitMs = Math.max(this.longestWaitMs, waitMs);
    await pause(waitMs + ROUND_TRIP_MS / 2);
    const result = await act();
    await pause(ROUND_TRIP_MS / 2);
    return result;
  }

  /** Makes each call of a lake's or a binding's methods a subrequest. */
  through<Service extends object>(service: Service): Service {
    return new Proxy(service, {
      get:
        (_, method) =>
        async (...input) => {
          const result = await this.subrequest(() => service[method](...input));
          // The real lake then asks whose write it was.
          const isRefused = result === false || result?.created === false;
          return isRefused ? this.subrequest(() => result) : result;
        },
    });
  }
}

/** A service whose calls count for whichever invocation the isolate is serving. */
export function metered<Service extends object>(service: Service, current: () => Invocation) {
  return new Proxy(service, { get: (_, method) => current().through(service)[method] });
}
