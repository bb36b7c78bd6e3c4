import type { GetCode, Pool } from './pool.ts';

/** Stands in for a Worker Loader binding, as far as the gateway uses one: calls by RPC go to the pool. */
export default function pooledLoader({ POOL }: { POOL: DurableObjectNamespace }): object {
  const pool = (): Pool => POOL.getByName('pool') as unknown as Pool;
  const entrypoint = (name: string, getCode: GetCode): object =>
    new Proxy(
      {},
      {
        get:
          (_, method: string) =>
          (...args: unknown[]) =>
            pool().run(name, getCode, method, args),
      }
    );
  return {
    get: (name: string, getCode: GetCode) => ({ getEntrypoint: () => entrypoint(name, getCode) }),
  };
}
