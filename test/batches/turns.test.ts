import { expect, test, vi } from 'vitest';
import { deliver, finish, logOf, runtimeOn, step } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

/** One batch has the turn and has lost its runner. Another waits. */
async function blocked() {
  const runtime = runtimeOn(memoryLake());
  const holder = await deliver(runtime, 'a.csv', 'n\n1\n');
  while ((await logOf(runtime.lake, holder)).work?.phase !== 'publish') await step(runtime, holder);
  const waiter = await deliver(runtime, 'b.csv', 'n\n2\n');
  while (!(await step(runtime, waiter)).waitMs);
  runtime.started.length = 0;
  return { runtime, holder, waiter };
}

test('a batch that waits ten minutes for its turn polls seldom, and starts the holder again', async () => {
  const { runtime, holder, waiter } = await blocked();
  using _random = vi.spyOn(Math, 'random').mockReturnValue(0.5);
  let polls = 0;
  for (; runtime.clock.ahead < 600_000; polls++) {
    runtime.clock.ahead += (await step(runtime, waiter)).waitMs;
  }
  expect(polls).toBeLessThan(100);
  expect([...new Set(runtime.started)]).toEqual([holder]);
  await finish(runtime, holder);
  expect(await finish(runtime, waiter)).toMatchObject({ state: 'done' });
});

test('it is no fault of the waiting batch when the holder cannot be started', async () => {
  const { runtime, waiter } = await blocked();
  runtime.clock.ahead = 10_000;
  runtime.startJob = () => Promise.reject(new Error('Workflows are down'));
  expect(await step(runtime, waiter)).toMatchObject({ done: false });
  expect((await logOf(runtime.lake, waiter)).faults).toBeUndefined();
});
