import { expect, test } from 'vitest';
import { MINUTE_MS } from '../../src/base/units.ts';
import { follow } from '../../src/consumers/query/job.ts';
import { readState } from '../../src/consumers/query/state.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, goesOn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, land } from './support.ts';

/** Lands a payload if one is named, and takes steps until the job rests. */
async function restAfter(runtime, id?: string) {
  if (id) await land(runtime, id, '{}');
  await commitLanded(runtime, STREAM);
  let progress = await stepOf(follow, runtime, STREAM);
  while (goesOn(progress)) progress = await stepOf(follow, runtime, STREAM);
  const { rows } = (await readState(runtime.lake, STREAM)).state;
  return { rows, minutes: progress.done ? undefined : Math.round(progress.waitMs / MINUTE_MS) };
}

test('runs keep their pause unless one is asked for, and a quiet stream has none', async () => {
  const runtime = runtimeOn(memoryLake(), { query: { everyMinutes: 30 } });
  expect(await restAfter(runtime, 'a')).toEqual({ rows: 1, minutes: undefined });
  expect(await restAfter(runtime, 'b')).toEqual({ rows: 1, minutes: 30 });
  runtime.clock.ahead = 20 * MINUTE_MS;
  expect(await restAfter(runtime, 'c')).toEqual({ rows: 1, minutes: 10 });
  runtime.clock.ahead = 31 * MINUTE_MS;
  expect(await restAfter(runtime)).toEqual({ rows: 3, minutes: undefined });
  await land(runtime, 'd', '{}');
  await compact(runtime);
  expect(await restAfter(runtime)).toEqual({ rows: 4, minutes: undefined });
});

test('a stream whose compaction is off is compacted only on request', async () => {
  const runtime = runtimeOn(memoryLake(), { query: { enabled: false } });
  expect(await restAfter(runtime, 'a')).toEqual({ rows: 0, minutes: undefined });
  await compact(runtime);
  expect(await restAfter(runtime)).toEqual({ rows: 1, minutes: undefined });
});
