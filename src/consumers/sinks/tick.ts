import pMap from 'p-map';
import { MINUTE_MS } from '../../base/units.ts';
import type { Delivery } from '../../operations/config/settings/sinks.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { hasSegment, journalledStreams } from '../../stream/segments.ts';
import { FIRST_CURSOR, readCursor } from './cursor.ts';
import { workOf } from './follow/due.ts';
import { type Target, targetsOf } from './target.ts';
import { type DeliveryQueues, logFault, wake } from './wake.ts';

/** The other tasks of the minute share its CPU time and six connections. */
const TARGETS_A_RUN = 300;
const REQUESTS_A_RUN = 2000;
const RUN_MS = 45_000;

type Due = Target & Delivery;

/** Finds the sinks that have work, whose message was lost. With no queue, it does that work. */
export async function tick(runtime: Runtime & { env: DeliveryQueues }, time: Date): Promise<void> {
  const { config, lake, env } = runtime;
  if (!Object.values(config.streams).some(({ deliver }) => deliver?.length)) return;
  const all: Due[] = [];
  for await (const stream of journalledStreams(lake)) all.push(...targetsOf(config, stream));
  // Each minute starts elsewhere, so that all have their turn.
  const stride = all.length > TARGETS_A_RUN ? TARGETS_A_RUN : 1;
  all.unshift(...all.splice((Math.floor(time.getTime() / MINUTE_MS) * stride) % all.length));
  const targets = all.slice(0, TARGETS_A_RUN);

  if (env.DELIVERIES) {
    const wakeIfDue = async (target: Due): Promise<void> => {
      const cursor = (await readCursor(lake, target)) ?? FIRST_CURSOR;
      const { segment } = cursor.next;
      const newest = (await hasSegment(lake, target.stream, segment)) ? segment : 0;
      if (workOf(cursor, newest, runtime.now().getTime())) await wake(env, target);
    };
    const guarded = (target: Due): Promise<void> =>
      wakeIfDue(target).catch((thrown) => logFault(target, thrown));
    return void (await pMap(targets, guarded, { concurrency: 3 }));
  }
  const sinks = [...new Set(targets.map(({ sink }) => sink))];
  await Promise.all(
    sinks.map((name) =>
      drive(
        runtime,
        targets.filter(({ sink }) => sink === name),
        REQUESTS_A_RUN / sinks.length
      )
    )
  );
}

/** One sink's streams take steps in turn. Sinks run side by side, so none waits for another. */
async function drive(runtime: Runtime, turns: Due[], requests: number): Promise<void> {
  const { step } = await import('./follow/step.ts');
  const ends = Date.now() + RUN_MS;
  let left = requests;
  for (
    let target = turns.shift();
    target && left > 0 && Date.now() < ends;
    target = turns.shift()
  ) {
    try {
      const taken = await step(runtime, target);
      left -= taken?.requests ?? 0;
      if (taken?.waitMs === 0 && !taken.hasFailed) turns.push(target);
    } catch (thrown) {
      logFault(target, thrown);
    }
  }
}
