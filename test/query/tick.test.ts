import { expect, test } from 'vitest';
import { readState } from '../../src/consumers/query/state.ts';
import { tick } from '../../src/consumers/query/tick.ts';
import { sweepStream } from '../../src/stream/sweep/lot.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, land, range, step } from './support.ts';

test.each([
  { run: 'has stalled', steps: 1, expected: [10, 20, 30] },
  { run: 'cannot begin', steps: 0, expected: [15, 25, 35] },
])('starts a Workflow every ten minutes for a run that $run', async ({ steps, expected }) => {
  const runtime = runtimeOn(memoryLake());
  await land(runtime, 'first', '1');
  await compact(runtime);
  await land(runtime, 'second', '2');
  await sweepStream(runtime.journal, STREAM);
  for (const _ of range(steps)) await step(runtime);

  const { updated } = (await readState(runtime.lake, STREAM)).state;
  const starts: number[] = [];
  for (const minute of range(40)) {
    await tick(runtime, new Date(Date.parse(updated) + minute * 60_000), () => {});
    if (new Set(runtime.started).size > starts.length) starts.push(minute);
  }
  expect(starts).toEqual(expected);
});
