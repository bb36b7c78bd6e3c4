import { expect, test, vi } from 'vitest';
import { deliver, finish, logOf, runtimeOn, step } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

/** One batch has its stream's lock and takes no step. Another waits. */
async function blocked() {
  const runtime = runtimeOn(memoryLake());
  const holder = await deliver(runtime, 'a.csv', 'n\n1\n');
  while ((await logOf(runtime.lake, holder)).work?.phase !== 'publish') await step(runtime, holder);
  const waiter = await deliver(runtime, 'b.csv', 'n\n2\n');
  while (!(await step(runtime, waiter)).waitMs);
  return { runtime, holder, waiter };
}

test('a batch that waits ten minutes for the lock polls seldom, and then publishes', async () => {
  const { runtime, holder, waiter } = await blocked();
  using _random = vi.spyOn(Math, 'random').mockReturnValue(0.5);
  let polls = 0;
  for (; runtime.clock.ahead < 600_000; polls++) {
    runtime.clock.ahead += (await step(runtime, waiter)).waitMs;
  }
  expect(polls).toBeLessThan(100);
  await finish(runtime, holder);
  expect(await finish(runtime, waiter)).toMatchObject({ state: 'done' });
});
