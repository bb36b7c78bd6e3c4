import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import type { Notice } from '../../pipeline/suppression/notice.ts';
import type { ShardIdentity } from '../../stream/events/layout.ts';
import { type CallShard, type ShardCalls, Shards } from '../../stream/events/shards.ts';
import { type CallCoordinator, type CoordinatorCalls, Journal } from '../../stream/journal.ts';
import { type Answer, callObject } from './durable-objects.ts';
import type { Env } from './env.ts';

export interface CoordinatorObject {
  call(stream: Stream, name: keyof CoordinatorCalls, args: unknown[]): Promise<Answer<unknown>>;
}

export interface ShardObject {
  call(shard: ShardIdentity, name: keyof ShardCalls, args: unknown[]): Promise<Answer<unknown>>;
}

export interface CatalogObject {
  countNewStream(opener: string, limit: number): Promise<Answer<number | undefined>>;
  suppressions(isChanged: boolean): Promise<Answer<Notice>>;
  checkIfDue(time: number): Promise<Answer<void>>;
}

export function journalIn(env: Env): Journal {
  const call = (
    stream: Stream,
    name: keyof CoordinatorCalls,
    ...args: unknown[]
  ): Promise<unknown> =>
    callObject(env, 'COORDINATOR', stream, (object: CoordinatorObject) =>
      object.call(stream, name, args)
    );
  return new Journal(call as CallCoordinator);
}

export function shardsIn(env: Env, lake: Lake, config: Config): Shards {
  const call = (
    shard: ShardIdentity,
    name: keyof ShardCalls,
    ...args: unknown[]
  ): Promise<unknown> =>
    callObject(
      env,
      'EVENT_SHARD',
      `${shard.stream} ${shard.keyId} ${shard.generation}-${shard.shard}/${shard.shards}`,
      (object: ShardObject) => object.call(shard, name, args)
    );
  return new Shards(call as CallShard, lake, config);
}

export function callCatalog<Result>(
  env: Env,
  call: (catalog: CatalogObject) => Promise<Answer<Result>>
): Promise<Result> {
  return callObject(env, 'CATALOG', 'streams', call);
}

/** The schedule's one task for streams. Unless a check is due, it asks the lake nothing. */
export function checkStreams({ env }: { env: Env }, time: Date): Promise<void> {
  return callCatalog(env, (catalog) => catalog.checkIfDue(time.getTime()));
}
