import * as z from 'zod';
import { contractFileRoutes } from './registry/files.ts';
import { registryRoutes } from './registry/routes.ts';
import { type Route, route } from './route.ts';
import { batchRoutes } from './routes/batches.ts';
import { consoleRoutes } from './routes/console.ts';
import { correctionRoutes } from './routes/corrections.ts';
import { diffRoutes } from './routes/diffs.ts';
import { eventRoutes } from './routes/events.ts';
import { ingestRoutes } from './routes/ingest.ts';
import { keyRoutes } from './routes/keys.ts';
import { metricRoutes } from './routes/metrics.ts';
import { objectRoutes } from './routes/objects.ts';
import { pullRoutes } from './routes/pulls.ts';
import { quarantineRoutes } from './routes/quarantine.ts';
import { retentionRoutes } from './routes/retention.ts';
import { segmentRoutes } from './routes/segment-api.ts';
import { sinkRoutes } from './routes/sinks.ts';
import { statusRoutes } from './routes/status.ts';
import { storedEventRoutes } from './routes/stored-events.ts';
import { suppressionRoutes } from './routes/suppressions.ts';
import { tableRoutes } from './routes/tables.ts';
import { uploadRoutes } from './routes/uploads.ts';
import { webhookRoutes } from './routes/webhooks.ts';

export const routes: readonly Route[] = [
  ...ingestRoutes,
  ...eventRoutes,
  ...webhookRoutes,
  ...segmentRoutes,
  ...uploadRoutes,
  ...batchRoutes,
  ...correctionRoutes,
  ...objectRoutes,
  ...storedEventRoutes,
  ...quarantineRoutes,
  ...registryRoutes,
  ...contractFileRoutes,
  ...tableRoutes,
  ...sinkRoutes,
  ...retentionRoutes,
  ...suppressionRoutes,
  ...pullRoutes,
  ...diffRoutes,
  ...keyRoutes,
  ...statusRoutes,
  ...metricRoutes,
  ...consoleRoutes,
  route({
    method: 'get',
    path: '/healthz',
    summary: 'Tell that the gateway runs and has its secrets',
    access: 'public',
    answers: { 200: { description: 'Running', schema: z.object({ status: z.literal('ok') }) } },
    handle: () => Response.json({ status: 'ok' }),
  }),
  route({
    method: 'get',
    path: '/openapi.json',
    summary: 'Describe this API',
    access: 'public',
    answers: { 200: { description: 'An OpenAPI 3.1 document', schema: z.looseObject({}) } },
    handle: async () => Response.json((await import('./openapi.ts')).describeApi(routes)),
  }),
];
