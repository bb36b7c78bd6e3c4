import { setTimeout } from 'node:timers/promises';
import { CLOCK_SKEW_MS } from '../../src/stream/commits.ts';
import { lakeAt, pathsIn, textIn } from '../support/lake.ts';
import { findingsOf } from './checker.ts';
import { SINKS_OF, type Submission } from './plan.ts';
import { countsOf, kindOf, report } from './report.ts';
import type { Rig } from './rig.ts';

/** Without fewer findings for so long, it gives up. On a busy machine a sink may have to wait out a lease. */
const PATIENCE_MS = 240_000;

export const isLong = (plan: Submission[]) => plan.length > 1000;

async function quiet({ proxy, fronts }: Rig, ms: number, signal?: AbortSignal) {
  const latest = () => [proxy, ...fronts].map(({ requests }) => requests.at(-1));
  while (!signal?.aborted) {
    const before = latest();
    await setTimeout(ms);
    if (latest().every((request, n) => request === before[n])) return;
  }
}

/** Streams begin new passes at any time, so those that have ended one since `since` do not count. */
async function isMidSweep({ sasUrl }: Rig, since: number) {
  const lake = lakeAt(sasUrl);
  const paths = await pathsIn(lake, 'system/sweep/');
  const states = await Promise.all(paths.map((path) => textIn(lake, path)));
  return states
    .map((state) => JSON.parse(state))
    .some(({ pass, complete }) => pass && complete + CLOCK_SKEW_MS < since);
}

/** Runs the schedule to the end of the sweep's pass, which in a large lake takes it many minutes. */
export async function catchUp(rig: Rig, plan: Submission[], signal?: AbortSignal) {
  const since = Date.now();
  do {
    const minute = rig.minutesAhead++;
    for (const { tick } of rig.instances) {
      await tick(minute);
      // The gateways share no Workflows, so at once each reads the whole backlog. Under faults they are to race.
      if (isLong(plan) && !signal) await quiet(rig, 1000);
    }
    if (signal) await quiet(rig, 1000, signal);
  } while (!signal?.aborted && (await isMidSweep(rig, since)));
  await quiet(rig, isLong(plan) ? 3000 : 1200, signal);
  report(`ran the schedule to ${rig.minutesAhead - 1} minutes ahead`);
}

/** As an operator would. A sink that fails four tries in a row rightly gets a dead letter. */
async function resendDeadLetters({ producer: { ask } }: Rig) {
  for (const [stream, sinks] of Object.entries(SINKS_OF)) {
    for (const sink of sinks) {
      const path = `/deliveries/${stream}/${sink}/dead-letters`;
      for (let query = ''; ; ) {
        const { items, cursor } = (await ask('GET', path + query, undefined, [200])).body;
        if (items.length > 0) {
          const ids = items.map(({ id }) => id);
          await ask('POST', `${path}/resend`, JSON.stringify({ ids }), [202, 404]);
          report(
            `sent ${ids.length} dead letters of ${stream} to ${sink} again: ${items[0].reason}`
          );
        }
        if (cursor === null) break;
        query = `?cursor=${encodeURIComponent(cursor)}`;
      }
    }
  }
}

/** Runs the schedule with no faults, until two checks in a row find nothing, or it gives up. */
export async function settle(rig: Rig, plan: Submission[]) {
  report('catching up without faults');
  await Promise.all(rig.instances.map(({ restart }) => restart({ leaps: 0, queueSeconds: 0 })));
  // The pass that is under way began before the last payloads landed, so a check would be too early.
  if (isLong(plan)) await catchUp(rig, plan);
  let best = { count: Infinity, time: 0 };
  for (let checks = 1, clean = 0; ; checks++) {
    await resendDeadLetters(rig);
    await catchUp(rig, plan);
    const evidence = await rig.evidence();
    const heap = process.memoryUsage().heapUsed >> 20;
    report(`check ${checks}: read the lake and the sinks, with ${heap} MiB of heap`);
    const findings = findingsOf(plan, evidence);
    const kinds = JSON.stringify(countsOf(findings.map(kindOf)));
    report(
      `check ${checks}: ${findings.length} findings ${kinds} ${findings.slice(0, 5).join('; ')}`
    );
    clean = findings.length === 0 ? clean + 1 : 0;
    if (findings.length < best.count) best = { count: findings.length, time: Date.now() };
    const isStuck = clean === 0 && Date.now() - best.time > PATIENCE_MS;
    if (clean === 2 || isStuck) return { evidence, findings };
  }
}
