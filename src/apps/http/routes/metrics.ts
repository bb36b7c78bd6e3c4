import { matchesStream } from '../../../lake/stream.ts';
import { metricsQuery, metricsSchema, streamsSchema } from '../../../operations/metrics/shapes.ts';
import { type Route, route } from '../route.ts';

export const metricRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/streams',
    summary: 'List the streams that the key may read',
    access: 'read',
    answers: { 200: { description: 'Those with data or settings', schema: streamsSchema } },
    handle: async ({ services, caller }) => {
      const { readableStreams } = await import('../../../operations/metrics/streams.ts');
      const streams = await readableStreams(services, caller);
      return Response.json({ items: streams.map((stream) => ({ stream })) });
    },
  }),

  route({
    method: 'get',
    path: '/metrics',
    summary: 'Count and time the requests to /ingest and /webhooks, by stream and outcome',
    access: 'read',
    query: metricsQuery,
    answers: { 200: { description: 'The streams that the key may read', schema: metricsSchema } },
    handle: async ({ services, caller, query }) => {
      if (!query.stream.includes('*')) caller.require('read', query.stream);
      const { readMetrics } = await import('../../../operations/metrics/read.ts');
      const isWanted = (stream: string): boolean =>
        matchesStream(query.stream, stream) && caller.may('read', stream);
      return Response.json(await readMetrics(services, query, isWanted));
    },
  }),
];
