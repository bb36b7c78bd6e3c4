import { expect, test, vi } from 'vitest';
import { MINUTE_MS } from '../../src/base/units.ts';
import { acknowledge } from '../../src/consumers/retention/acknowledge.ts';
import { follow } from '../../src/consumers/retention/run.ts';
import { follow as deliver } from '../../src/consumers/sinks/follow/step.ts';
import { closeLetter, markForResending } from '../../src/consumers/sinks/letters.ts';
import { run, STREAM } from '../support/batches.ts';
import { stepOf } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { webhookSink } from '../support/sinks.ts';
import { compact, land, range } from '../tables/support.ts';
import { DAY, deadLetter, deliverUpTo, fresh, HOOK, journal, LETTER } from './support.ts';

const RULE = `${STREAM} raw`;

/** Takes steps as a runner would, and gives its pauses in minutes. */
async function pausesOf(runtime, most = 100) {
  const pauses: number[] = [];
  while (pauses.length < most) {
    const { done, waitMs } = await stepOf(follow, runtime, STREAM, 'raw');
    if (done) break;
    if (!waitMs) continue;
    pauses.push(Math.round(waitMs / MINUTE_MS));
    runtime.clock.ahead += waitMs + 100;
  }
  return pauses;
}

test('a rule sleeps until a commit is old enough, and ends when none is left', async () => {
  const runtime = fresh({ retention: { raw: { afterDays: 2 } } });
  await land(runtime, 'a', '{}');
  await compact(runtime);
  expect(await pausesOf(runtime)).toEqual([(2 * DAY) / MINUTE_MS]);
  expect(await pathsIn(runtime.lake, 'raw/')).toEqual([]);
});

test('what waits for a reader is looked at ever less often, and at least daily', async () => {
  const runtime = fresh({ retention: { raw: { afterDays: 0 } }, query: { enabled: false } });
  await land(runtime, 'a', '{}');
  await journal(runtime);
  expect(await pausesOf(runtime, 11)).toEqual([
    10, 10, 20, 40, 80, 160, 320, 640, 1280, 1440, 1440,
  ]);
  await compact(runtime);
  expect(runtime.started).toEqual([STREAM, RULE]);
  expect(await pausesOf(runtime)).toEqual([]);
});

test('an acknowledgement wakes the rule', async () => {
  const runtime = fresh({ retention: { raw: { acknowledgedBy: ['etl'] } } });
  const batch = await run(runtime, 'a.csv', 'v\n1\n');
  await compact(runtime);
  expect(await pausesOf(runtime, 2)).toEqual([10, 10]);
  runtime.started.length = 0;
  await acknowledge(runtime, batch, 'etl', 'key');
  expect([runtime.started, await pausesOf(runtime)]).toEqual([[RULE], []]);
  expect(await pathsIn(runtime.lake, 'raw/')).toEqual([]);
});

async function heldByLetter(commits: number) {
  const runtime = fresh({ retention: { raw: { afterDays: 0 } }, deliver: ['hook'] });
  for (const n of range(commits)) {
    await land(runtime, `${n}`, '{}');
    await runtime.journal.flush(STREAM);
  }
  await compact(runtime);
  await deadLetter(runtime.lake, 1, 0, commits);
  await deliverUpTo(runtime.lake, commits);
  await pausesOf(runtime, 6);
  runtime.started.length = 0;
  return runtime;
}

test('a dead letter that is discarded frees all that it held, over many steps', async () => {
  const runtime = await heldByLetter(150);
  expect(await pathsIn(runtime.lake, 'raw/')).toHaveLength(150);
  await closeLetter(runtime, HOOK, LETTER);
  expect(runtime.started).toEqual([RULE]);
  expect((await pausesOf(runtime)).length).toBeLessThan(10);
  expect(await pathsIn(runtime.lake, 'raw/')).toEqual([]);
});

test('a dead letter that is sent again wakes the rule', async ({ onTestFinished }) => {
  const hook = await webhookSink();
  onTestFinished(hook.stop);
  const runtime = await heldByLetter(1);
  runtime.config.sinks.hook = hook.settings;
  vi.spyOn(runtime, 'secret').mockImplementation((name) => hook.env[name]);
  await markForResending(runtime.lake, HOOK, [LETTER]);
  await stepOf(deliver, runtime, STREAM, 'hook');
  expect([runtime.started, await pausesOf(runtime)]).toEqual([[RULE], []]);
});
