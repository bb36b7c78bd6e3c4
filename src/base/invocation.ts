import { AsyncLocalStorage } from 'node:async_hooks';

/** So many requests of one invocation may wait for their headers. The platform queues the rest. */
export const CONNECTIONS = 6;

/** Keeps an invocation alive for work that nobody waits for. */
export type Background = (work: Promise<unknown>) => void;

const current = new AsyncLocalStorage<Invocation>();

/**
 * One call of a Worker's handler, or one Durable Object. It queues its outgoing requests itself,
 * since a timeout would also run while a request stands unseen in the platform's queue.
 * Handlers never share one: workerd cancels a request that waits on another's promise.
 */
export class Invocation {
  #free = CONNECTIONS;
  readonly #waiting: (() => void)[] = [];

  /** A `request` has a sender waiting for its answer. Work in the `background` has more time. */
  constructor(readonly kind: 'request' | 'background') {}

  /** All that `work` starts belongs to this invocation, even after it has returned. */
  run<Result>(work: () => Result): Result {
    return current.run(this, work);
  }

  async connect<Result>(send: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await send();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}

export const isBackground = (): boolean => current.getStore()?.kind === 'background';

/**
 * Calls `send` once a connection is free, which outside a Worker is at once. `send` starts its
 * timeout and makes one `fetch`, and leaves the answer's body to its caller.
 */
export function withConnection<Result>(send: () => Promise<Result>): Promise<Result> {
  return current.getStore()?.connect(send) ?? send();
}
