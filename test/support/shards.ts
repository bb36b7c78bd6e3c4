import { settingsOf } from '../../src/operations/config/stream-settings.ts';
import { Shard } from '../../src/stream/events/shard.ts';
import { Shards } from '../../src/stream/events/shards.ts';
import { indexStorage } from './index-storage.ts';

export const shardStorage = () => Object.assign(indexStorage(), { sizeBytes: () => 0 });

/**
 * Shards in this process. They get no alarm but from a test. To restart one, delete it from
 * `running`; to lose its storage too, from `storages`.
 */
export function shardsOn(
  { lake, config, now },
  runtimeOf,
  { running = new Map<string, Shard>(), storages = new Map() } = {}
) {
  const clock = () => +now();
  const call = async (identity, method, ...args) => {
    const name = `${identity.stream} ${identity.generation}-${identity.shard}`;
    if (!storages.has(name)) storages.set(name, shardStorage());
    const surroundings = () => {
      const { lake, journal, config } = runtimeOf();
      const settings = { writesASecond: Infinity, ...settingsOf(config, identity.stream).events };
      return { lake, journal, settings, background: () => {} };
    };
    if (!running.has(name)) {
      running.set(name, new Shard(identity, storages.get(name), surroundings, clock));
    }
    return running.get(name)[method](...args);
  };
  return Object.assign(new Shards(call, lake, config, clock), { running, storages });
}
