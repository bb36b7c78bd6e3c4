import { lazy } from '../../../formats/lazy.ts';
import { landedSchema, spooledSchema, storedSchema } from '../../../sources/webhooks/outcome.ts';
import { type Route, route } from '../route.ts';

const handler = lazy(() => import('../webhook.ts'));

export const webhookRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/webhooks/{source}',
    summary: "Land a webhook. The sender's signature takes the place of a key",
    access: 'public',
    payloadTypes: ['application/json', 'application/x-www-form-urlencoded'],
    answers: {
      201: { description: 'Stored', schema: landedSchema },
      200: {
        description:
          'Stored before, split into events, or kept in quarantine. A challenge, Slack and Twilio get the text that they expect',
        schema: storedSchema,
      },
      202: { description: 'Kept in the spool until the lake is back', schema: spooledSchema },
    },
    handle: async (call) => (await handler()).serveWebhook(call),
  }),

  route({
    method: 'get',
    path: '/webhooks/{source}',
    summary: "Answer the challenge with which a sender checks a source's URL",
    access: 'public',
    answers: { 200: { description: 'The challenge', type: 'text/plain' } },
    handle: async (call) => (await handler()).serveChallenge(call),
  }),
];
