import { Invocation } from '../../base/invocation.ts';
import { createApp } from '../http/app.ts';
import type { Env } from './env.ts';
import { eventShardClass } from './event-shards.ts';
import { jobRunnerClass } from './jobs.ts';
import { runSchedule } from './schedule.ts';
import { createServices, type Deployment } from './services.ts';
import { cachedByEnv } from './services-cache.ts';
import { catalogClass, coordinatorClass } from './streams.ts';

export interface Worker {
  readonly handler: ExportedHandler<Env>;
  readonly JobRunner: ReturnType<typeof jobRunnerClass>;
  readonly Coordinator: ReturnType<typeof coordinatorClass>;
  readonly Catalog: ReturnType<typeof catalogClass>;
  readonly EventShard: ReturnType<typeof eventShardClass>;
}

export function createWorker(deployment: Deployment): Worker {
  const servicesOf = cachedByEnv((env) => createServices(deployment, env));
  const app = createApp(servicesOf);
  return {
    handler: {
      fetch: (request, env, context) =>
        new Invocation('request').run(() => app.fetch(request, env, context)),
      scheduled: ({ scheduledTime }, env, context) =>
        new Invocation('background').run(() =>
          runSchedule(servicesOf(env), new Date(scheduledTime), (work) => context.waitUntil(work))
        ),
    },
    JobRunner: jobRunnerClass(servicesOf),
    Coordinator: coordinatorClass(servicesOf),
    Catalog: catalogClass(servicesOf),
    EventShard: eventShardClass(servicesOf),
  };
}
