import * as z from 'zod';
import { lazy } from '../../../formats/lazy.ts';
import { param, type Route, route } from '../route.ts';

const handler = lazy(() => import('../segment-api.ts'));

const SETTINGS_MAX_AGE_SECONDS = 3600;

export const segmentRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/v1/{call}',
    summary: "Take Segment's batch, track, identify, page, screen, group or alias call",
    access: 'write',
    takesWriteKey: true,
    payloadTypes: ['application/json', 'text/plain'],
    answers: {
      200: {
        description:
          'Each event is in the lake or in quarantine. A secret key also gets the counts',
        schema: z.looseObject({ success: z.literal(true) }),
      },
    },
    handle: async (call) => (await handler()).serveSegment(call),
  }),

  route({
    method: 'get',
    path: '/v1/projects/{writeKey}/settings',
    summary: "Point Segment's browser SDK at this gateway",
    // The key is not checked: without an answer the SDK does not start, so it could not even queue
    // events while the lake is down.
    access: 'public',
    answers: { 200: { description: "The SDK's settings", schema: z.looseObject({}) } },
    handle: (call) => {
      const { host, protocol } = new URL(call.c.req.url);
      const apiKey = param(call, 'writeKey');
      const settings = {
        integrations: {
          'Segment.io': { apiKey, apiHost: `${host}/v1`, protocol: protocol.slice(0, -1) },
        },
        // Or the SDK reports on itself to Segment.
        metrics: { sampleRate: 0 },
      };
      const headers = { 'cache-control': `private, max-age=${SETTINGS_MAX_AGE_SECONDS}` };
      return Response.json(settings, { headers });
    },
  }),
];
