import { expect, test } from 'vitest';
import { asJob } from '../../src/consumers/followers.ts';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { cosmosSink } from '../support/sinks.ts';
import { land } from '../tables/support.ts';

test('records that were read too slowly are read again, since they may have been erased', async () => {
  const sink = await cosmosSink();
  let late = 0;
  let readingMs = 0;
  const lake = memoryLake(new Map(), async (path) => {
    if (path.startsWith('raw/')) late += readingMs;
  });
  const runtime = {
    ...runtimeOn(lake),
    config: configSchema.parse({
      sinks: { out: sink.settings },
      streams: { [STREAM]: { deliver: ['out'] } },
    }),
    secret: (name) => sink.env[name],
    now: () => new Date(Date.now() + late),
  };
  const target = { stream: STREAM, sink: 'out' };
  await land(runtime, 'a', '{}');
  await commitLanded(runtime, STREAM);

  readingMs = 180_000;
  await expect(stepOf(follow, runtime, STREAM, target.sink)).rejects.toThrow('too slow');
  expect(sink.front.requests).toEqual([]);
  readingMs = 0;
  // The wait for the coordinator counts too, since the runner's time began before it.
  const slowCoordinator = {
    call: async () => {
      late += 180_000;
      return 1;
    },
  };
  const job = asJob('sink', follow);
  await expect(job({ ...runtime, journal: slowCoordinator }, `${STREAM} out`)).rejects.toThrow(
    'too slow'
  );
  await stepOf(follow, runtime, STREAM, target.sink);
  expect(await sink.held()).toMatchObject([{ key: 'a' }]);
  sink.stop();
});
