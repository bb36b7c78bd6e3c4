import { Hono } from 'hono';
import { LakegateError } from '../../base/errors/error.ts';
import type { Env } from '../worker/env.ts';
import type { Services } from '../worker/services.ts';
import { type Route, route } from './route.ts';
import { eventRoutes } from './routes/events.ts';
import { ingestRoutes } from './routes/ingest.ts';
import { webhookRoutes } from './routes/webhooks.ts';
import { serve } from './serve.ts';

type App = Hono<{ Bindings: Env }>;
type ServicesOf = (env: Env) => Services;

const unknownRoute = route({
  method: 'get',
  path: '*',
  summary: 'Anything else',
  access: 'public',
  answers: {},
  handle: () => {
    throw new LakegateError('not_found', 'No route has this method and path. See /openapi.json.');
  },
});

/** Only the routes that take payloads and events load at start-up. Alone, they also get Hono's fastest router. */
export function createApp(servicesOf: ServicesOf): App {
  let whole: App | undefined;
  return appOf([...ingestRoutes, ...eventRoutes, ...webhookRoutes], servicesOf).notFound(
    async (c) => {
      whole ??= appOf((await import('./routes.ts')).routes, servicesOf).notFound((unknown) =>
        serve(unknownRoute, unknown, () => servicesOf(unknown.env))
      );
      return whole.fetch(c.req.raw, c.env, c.executionCtx);
    }
  );
}

export function appOf(routes: readonly Route[], servicesOf: ServicesOf): App {
  const app: App = new Hono({ strict: false });
  for (const each of routes) {
    const pattern = each.path.replace(/\{(\w+)\}/g, (_, name) =>
      name === 'path' ? ':path{.+}' : `:${name}`
    );
    app.on(each.method, pattern, (c) => serve(each, c, () => servicesOf(c.env)));
  }
  return app;
}
