import { expect, test } from 'vitest';
import { step } from '../../src/consumers/sinks/follow/step.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { sweepStream } from '../../src/stream/sweep/lot.ts';
import { land } from '../query/support.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { cosmosSink } from '../support/sinks.ts';

test('records that were read too slowly are read again, since they may have been erased', async () => {
  const sink = await cosmosSink();
  let late = 0;
  let readingMs = 0;
  const lake = memoryLake(new Map(), async (path) => {
    if (path.startsWith('raw/')) late += readingMs;
  });
  const runtime = {
    ...runtimeOn(lake),
    config: configSchema.parse({ sinks: { out: sink.settings } }),
    secret: (name) => sink.env[name],
    now: () => new Date(Date.now() + late),
  };
  const target = { stream: STREAM, sink: 'out' };
  await land(runtime, 'a', '{}');
  await sweepStream(runtime.journal, STREAM);

  readingMs = 180_000;
  await expect(step(runtime, target)).rejects.toThrow('too slow');
  expect(sink.front.requests).toEqual([]);
  readingMs = 0;
  await step(runtime, target);
  expect(await sink.held()).toMatchObject([{ key: 'a' }]);
  sink.stop();
});
