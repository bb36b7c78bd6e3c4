import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../base/invocation.ts';
import type { Services } from './services.ts';
import { checkStreams } from './stream-calls.ts';

type Task = (services: Services, time: Date, background: Background) => Promise<void>;

const sources = (): Promise<typeof import('../../sources/schedule.ts')> =>
  import('../../sources/schedule.ts');

const TASKS: Record<string, () => Promise<{ tick: Task }>> = {
  streams: async () => ({ tick: checkStreams }),
  credentials: () => import('../status/tick.ts'),
  spool: async () => ({ tick: (await sources()).startDrain }),
  uploads: async () => ({ tick: (await sources()).sweepDrops }),
  schedules: async () => ({ tick: (await sources()).startScheduled }),
  recovery: async () => ({ tick: (await sources()).resumeRecovery }),
  metrics: async () => ({
    tick: (await import('../../operations/metrics/store.ts')).removeOldMinutes,
  }),
};

/** Runs each task of one minute. One that fails is logged, and holds up no other. */
export async function runSchedule(
  services: Services,
  time: Date,
  background: Background
): Promise<void> {
  await Promise.all(
    Object.entries(TASKS).map(async ([task, load]) => {
      try {
        await (await load()).tick(services, time, background);
      } catch (thrown) {
        console.log(JSON.stringify({ task, ...loggable(thrown) }));
      }
    })
  );
}
