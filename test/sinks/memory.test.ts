import { expect, onTestFinished, test } from 'vitest';
import { claim, withAllowance, withMemory } from '../../src/base/memory.ts';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { cosmosSink } from '../support/sinks.ts';
import { land } from '../tables/support.ts';

test('small records are delivered while a step and a request hold all the large memory', async () => {
  const sink = await cosmosSink();
  const runtime = {
    ...runtimeOn(memoryLake()),
    config: configSchema.parse({
      sinks: { out: sink.settings },
      streams: { [STREAM]: { deliver: ['out'] } },
    }),
    secret: (name) => sink.env[name],
  };
  for (const id of ['a', 'b', 'c']) await land(runtime, id, `{"note":"${'n'.repeat(1000)}"}`);
  await commitLanded(runtime, STREAM);
  const ended = new Promise((end) => onTestFinished(() => end(sink.stop())));
  withAllowance(() => ended, 68 * 2 ** 20);
  withMemory(() => claim(24 * 2 ** 20).then(() => ended));

  await withAllowance(() => stepOf(follow, runtime, STREAM, 'out'), 0);
  expect(await sink.held()).toHaveLength(3);
});
