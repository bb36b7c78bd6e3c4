// Cloudflare evicts a loaded Worker that is not in use. Local workerd keeps each named one for ever,
// at 6 MB, and dies near 500 of them. It does free an unnamed one, once the call that loaded it is
// over. So here each Worker is loaded unnamed, by a call that stays open while it is in the pool.

import { DurableObject, RpcTarget, WorkerEntrypoint } from 'cloudflare:workers';
import { LRUCache } from 'lru-cache';

const MAX_WORKERS = 32;

export type GetCode = Parameters<WorkerLoader['get']>[1];
type Methods = Record<string, (...args: unknown[]) => unknown>;

interface Env {
  readonly LOADER: WorkerLoader;
  /** This Worker's default entrypoint. */
  readonly SELF: { load(getCode: GetCode): Promise<LoadedWorker & Disposable> };
}

class LoadedWorker extends RpcTarget {
  readonly #methods: Methods;

  constructor(worker: WorkerStub) {
    super();
    this.#methods = worker.getEntrypoint() as unknown as Methods;
  }

  async run(method: string, args: unknown[]): Promise<unknown> {
    return this.#methods[method]?.(...args);
  }
}

export default class extends WorkerEntrypoint<Env> {
  async load(getCode: GetCode): Promise<LoadedWorker> {
    const code = await getCode();
    const worker = this.env.LOADER.load(code);
    // RPC keeps its result until a full garbage collection, which V8 may put off for a gigabyte.
    code.modules = {};
    return new LoadedWorker(worker);
  }
}

/** Only a Durable Object can keep a call open from one request to the next. */
export class Pool extends DurableObject<Env> {
  /** Calls that are under way end before their Worker is freed. */
  readonly #workers = new LRUCache<string, LoadedWorker & Disposable>({
    max: MAX_WORKERS,
    dispose: (worker) => worker[Symbol.dispose](),
  });

  async run(name: string, getCode: GetCode, method: string, args: unknown[]): Promise<unknown> {
    let worker = this.#workers.get(name);
    if (worker === undefined) {
      const loaded = await this.env.SELF.load(getCode);
      // Another call may have loaded it meanwhile.
      worker = this.#workers.get(name) ?? loaded;
      if (worker === loaded) this.#workers.set(name, loaded);
      else loaded[Symbol.dispose]();
    }
    try {
      return await worker.run(method, args);
    } catch (error) {
      // The call that held it may have broken, so the next starts afresh.
      if (this.#workers.peek(name) === worker) this.#workers.delete(name);
      throw error;
    }
  }
}
