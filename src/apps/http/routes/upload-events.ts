import { timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { withMemory } from '../../../base/memory.ts';
import { sha256 } from '../../../lake/digest.ts';
import { storageEvents } from '../../../sources/uploads/event-schema.ts';
import { presentedKey } from '../credentials.ts';
import { parseInput, readJsonBody } from '../input.ts';
import { type Call, type Route, route } from '../route.ts';

const SECRET = 'LAKE_EVENT_SECRET';
const VALIDATION = 'Microsoft.EventGrid.SubscriptionValidationEvent';

const query = z.object({
  secret: z.string().optional().describe(`The value of ${SECRET}, unless it is the bearer key`),
});

/** Anyone can play the handshake, so it and every later request bring the secret. */
function requireSecret({ c, services, query: { secret } }: Call<z.infer<typeof query>>): void {
  const [expected, presented] = [services.secret(SECRET), secret ?? presentedKey(c.req.raw)];
  if (timingSafeEqual(Buffer.from(sha256(expected)), Buffer.from(sha256(presented)))) return;
  throw new LakegateError('unauthorized', `Send the value of ${SECRET} in ?secret=.`);
}

export const uploadEventRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/uploads/events',
    summary: "Take Event Grid's word that an upload or a payload is in the lake",
    access: 'public',
    query,
    payloadTypes: [
      'application/json',
      'application/cloudevents+json',
      'application/cloudevents-batch+json',
    ],
    answers: {
      200: {
        description: 'The batches of the uploads that the lake confirms, or the handshake',
        schema: z.union([
          z.object({ batches: z.array(z.string()) }),
          z.object({ validationResponse: z.string() }),
        ]),
      },
    },
    handle: async (call) => {
      requireSecret(call);
      const { c, services } = call;
      const events = await withMemory(async () =>
        [parseInput(storageEvents, await readJsonBody(c.req.raw))].flat()
      );
      const handshake = events.find(({ eventType }) => eventType === VALIDATION);
      if (handshake) return Response.json({ validationResponse: handshake.data?.validationCode });
      const { followEvents } = await import('../../../sources/uploads/events.ts');
      return Response.json({ batches: await followEvents(services, events) });
    },
  }),

  route({
    method: 'options',
    path: '/uploads/events',
    summary: 'Answer the CloudEvents handshake',
    access: 'public',
    query,
    headers: { 'WebHook-Request-Origin': 'The system that asks to deliver' },
    answers: { 200: { description: 'Deliveries are welcome' } },
    handle: (call) => {
      requireSecret(call);
      const headers = {
        allow: 'POST',
        'webhook-allowed-origin': call.c.req.header('webhook-request-origin') ?? '*',
        'webhook-allowed-rate': '*',
      };
      return new Response(null, { headers });
    },
  }),
];
