import { setTimeout } from 'node:timers/promises';
import { ADMIN_KEY } from '../support/gateway.ts';
import { exchange } from '../support/proxy.ts';
import { findingsOf } from './checker.ts';
import { SINKS_OF, type Submission } from './plan.ts';
import { countsOf, kindOf, report } from './report.ts';
import type { Rig } from './rig.ts';

/** Without fewer findings for so long, it gives up. A job that kept failing has a long backoff. */
const GIVE_UP_MS = 240_000;
const DAY_MINUTES = 24 * 60;

export const isLong = (plan: Submission[]) => plan.length > 1000;

async function quiet({ proxy, fronts }: Rig, ms: number, signal?: AbortSignal) {
  const latest = () => [proxy, ...fronts].map(({ requests }) => requests.at(-1));
  while (!signal?.aborted) {
    const before = latest();
    await setTimeout(ms);
    if (latest().every((request, n) => request === before[n])) return;
  }
}

/** Runs the schedule at both gateways. With `isNextDay`, that brings the daily check. */
export async function runSchedule(rig: Rig, { isNextDay = false } = {}) {
  rig.minutesAhead += isNextDay ? DAY_MINUTES : 1;
  await Promise.allSettled(rig.instances.map(({ tick }) => tick(rig.minutesAhead)));
}

/** Asks both gateways at once, so that their runners race. */
export async function askForCompactions({ instances }: Rig) {
  const request = { method: 'POST', headers: { authorization: `Bearer ${ADMIN_KEY}` } };
  await Promise.allSettled(
    Object.keys(SINKS_OF).flatMap((stream) =>
      instances.map(async ({ url }) => exchange(`${url()}/compactions/${stream}`, request))
    )
  );
}

/** A day passes, which makes up for the alarms that were lost, and the work runs until it rests. */
export async function catchUp(rig: Rig, plan: Submission[], signal?: AbortSignal) {
  await runSchedule(rig, { isNextDay: true });
  await Promise.allSettled(rig.instances.map(({ hurryRecovery }) => hurryRecovery()));
  await quiet(rig, isLong(plan) ? 3000 : 1000, signal);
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
  await Promise.all(rig.instances.map(({ restart }) => restart()));
  // No alarm is lost from here on, so one daily check must be enough.
  await catchUp(rig, plan);
  let best = { count: Infinity, time: 0 };
  for (let checks = 1, clean = 0; ; checks++) {
    await resendDeadLetters(rig);
    await runSchedule(rig);
    await quiet(rig, isLong(plan) ? 3000 : 1000);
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
    const isStuck = clean === 0 && Date.now() - best.time > GIVE_UP_MS;
    if (clean === 2 || isStuck) return { evidence, findings };
    // A compaction that is asked for also commits what is expected, so it comes last. A long run waits.
    const isZoneLeft = clean === 0 && findings.every((finding) => finding.startsWith('zone:'));
    if (isZoneLeft && !isLong(plan)) await askForCompactions(rig);
  }
}
