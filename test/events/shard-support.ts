import { LakegateError } from '../../src/base/errors/error.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ingestEvents } from '../../src/pipeline/events/land.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { shardsOn } from '../support/shards.ts';
import { ndjson } from './support.ts';

export const down = () => new LakegateError('lake_unavailable', 'The lake did not answer.');

export function gatewayOn(lake = memoryLake()) {
  const runtime = runtimeOn(lake, { events: { id: '/id' } });
  const { running, storages } = runtime.events;
  /** Another isolate, with these settings, before the same objects or others. */
  const isolate = (events = {}, objects = { running, storages }) => {
    const config = configSchema.parse({
      streams: { [STREAM]: { events: { id: '/id', ...events } } },
    });
    const own = {
      ...runtime,
      config,
      events: shardsOn({ ...runtime, config }, () => runtime, objects),
    };
    return (all: readonly unknown[]) => {
      const submission = { stream: STREAM, sender: 'app', body: Buffer.from(ndjson(all)) };
      return ingestEvents(own, submission, { background: () => {} });
    };
  };
  const wait = async (milliseconds: number) => {
    runtime.clock.ahead += milliseconds;
    for (const [name, shard] of running) {
      const storage = storages.get(name);
      while (storage.alarm !== null && storage.alarm <= +runtime.now()) await shard.alarm();
    }
  };
  const wipe = () => {
    running.clear();
    storages.clear();
  };
  const paths = (prefix: string) =>
    [...lake.blobs.keys()].filter((path) => path.startsWith(prefix));
  return { lake, runtime, running, storages, isolate, send: isolate(), wait, wipe, paths };
}

export const tally = ({ created, duplicates, rejectedCount }) => [
  created,
  duplicates,
  rejectedCount,
];
