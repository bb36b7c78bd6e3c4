// What the cron trigger does for the ways in. An idle minute costs two storage requests: a look at
// the drop folders, and one at the spool. Everything else is a job that wakes itself.

import pMap from 'p-map';
import { MINUTE_MS } from '../base/units.ts';
import { cronOf, type DueSettings } from '../operations/config/settings/batches.ts';
import type { Runtime } from '../pipeline/runtime.ts';
import { hasEntries, type SpoolBinding } from './webhooks/spool/spool.ts';

export { sweepDrops } from './uploads/drop-folders.ts';

export async function startDrain(runtime: Runtime & SpoolBinding): Promise<void> {
  const bucket = runtime.env.SPOOL;
  if (bucket && (await hasEntries(bucket))) await runtime.startJob('spool', '');
}

/**
 * Wakes the pulls and the deadlines that fall in this minute. Their jobs sleep until then anyway,
 * but one may have gone to sleep under the schedule of an earlier deployment.
 */
export async function startScheduled({ config, startJob }: Runtime, time: Date): Promise<void> {
  const minute = Math.floor(+time / MINUTE_MS) * MINUTE_MS;
  const isNow = (settings: DueSettings): boolean => {
    const at = minute - (settings.graceMinutes ?? 0) * MINUTE_MS;
    return (
      cronOf(settings)
        .nextRun(new Date(at - MINUTE_MS))
        ?.getTime() === at
    );
  };
  const pulls = Object.entries(config.pulls ?? {}).flatMap(([name, { schedule, timeZone }]) =>
    schedule && isNow({ schedule, timeZone }) ? [() => startJob('pull', name)] : []
  );
  const deadlines = Object.entries(config.streams).flatMap(([pattern, { due }]) =>
    due && isNow(due) ? [() => startJob('due', pattern)] : []
  );
  await pMap([...pulls, ...deadlines], (start) => start(), { concurrency: 6 });
}

/** The job never ends, so this starts it only after an upgrade or a loss of its storage. */
export function resumeRecovery(runtime: Runtime): Promise<void> {
  return runtime.resumeJob('recovery', '');
}
