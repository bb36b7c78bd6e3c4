import { DurableObject } from 'cloudflare:workers';
import { Invocation } from '../../base/invocation.ts';
import { lazy } from '../../formats/lazy.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { sqlIndexStorage } from '../../stream/events/index/storage.ts';
import type { ShardIdentity } from '../../stream/events/layout.ts';
import type { Shard, ShardStorage } from '../../stream/events/shard.ts';
import type { ShardCalls } from '../../stream/events/shards.ts';
import { type Answer, answerOf } from './durable-objects.ts';
import type { Env } from './env.ts';
import type { ShardObject } from './stream-calls.ts';

const shardModule = lazy(() => import('../../stream/events/shard.ts'));

export function eventShardClass(runtimeOf: (env: Env) => Runtime): typeof DurableObject<Env> {
  return class EventShard extends DurableObject<Env> implements ShardObject {
    #shard: Shard | undefined;
    /** A request may be waiting for it, so it gives up on the lake as soon as one does. */
    readonly #invocation = new Invocation('request');

    async call(
      identity: ShardIdentity,
      name: keyof ShardCalls,
      args: unknown[]
    ): Promise<Answer<unknown>> {
      const shard = await this.#shardOf(identity);
      return answerOf(() => this.#invocation.run(() => Reflect.apply(shard[name], shard, args)));
    }

    override async alarm(): Promise<void> {
      const identity = this.ctx.storage.kv.get<ShardIdentity>('identity');
      const shard = identity && (await this.#shardOf(identity));
      if (shard) await this.#invocation.run(() => shard.alarm());
    }

    async #shardOf(identity: ShardIdentity): Promise<Shard> {
      const { Shard } = await shardModule();
      if (this.#shard) return this.#shard;
      const { storage } = this.ctx;
      // An alarm is not told the object's name.
      if (storage.kv.get('identity') === undefined) storage.kv.put('identity', identity);
      this.#shard = new Shard(identity, shardStorage(storage), () => {
        const { lake, journal, config } = runtimeOf(this.env);
        const background = (work: Promise<unknown>): void => this.ctx.waitUntil(work);
        return { lake, journal, background, settings: settingsOf(config, identity.stream).events };
      });
      return this.#shard;
    }
  };
}

function shardStorage(storage: DurableObjectStorage): ShardStorage {
  return {
    ...sqlIndexStorage(storage),
    sizeBytes: () => storage.sql.databaseSize,
    getAlarm: () => storage.getAlarm(),
    setAlarm: (time) => storage.setAlarm(time),
    deleteAlarm: () => storage.deleteAlarm(),
    deleteAll: () => storage.deleteAll(),
  };
}
