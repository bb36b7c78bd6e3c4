import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../pipeline/submission.ts';
import { withPatience } from './patience.ts';
import type { Services } from './services.ts';

type Task = (services: Services, time: Date, background: Background) => Promise<void>;

const TASKS: Record<string, () => Promise<{ tick: Task }>> = {
  sweep: () => import('../../stream/sweep/tick.ts'),
  credentials: () => import('../status/tick.ts'),
  spool: () => import('../../sources/webhooks/tick.ts'),
  uploads: () => import('../../sources/uploads/tick.ts'),
  batches: () => import('../../sources/batches/tick.ts'),
  compaction: () => import('../../consumers/query/tick.ts'),
  deliveries: () => import('../../consumers/sinks/tick.ts'),
  history: async () => {
    const { tick } = await import('../../consumers/diff/tick.ts');
    return { tick: (services, ...rest) => tick(withPatience(services), ...rest) };
  },
  retention: () => import('../../consumers/retention/tick.ts'),
  metrics: () => import('../../operations/metrics/tick.ts'),
  pulls: () => import('../../sources/pulls/tick.ts'),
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
