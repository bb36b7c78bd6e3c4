import * as z from 'zod';
import type { Stream } from '../../../lake/stream.ts';
import type { Right } from '../../../operations/access/caller.ts';
import { OUTCOMES } from '../../../operations/metrics/tally.ts';
import { ingestEvents } from '../../../pipeline/events/land.ts';
import { type EventsScope, eventsReceiptSchema } from '../../../pipeline/events/submission.ts';
import { CLOUDEVENT_RULES, cloudEventMode } from '../../../sources/events/cloudevents.ts';
import { serveBinaryCloudEvent } from '../cloudevents.ts';
import { requestIdOf, withPayload } from '../payload.ts';
import { type Call, type Route, route } from '../route.ts';
import { openStream, streamParam } from '../serve.ts';

export const eventRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/events/{source}/{type}',
    summary: 'Land events, each id once',
    access: 'write',
    payloadTypes: [
      'application/x-ndjson',
      'application/json',
      'application/cloudevents+json',
      'application/cloudevents-batch+json',
    ],
    query: z.object({
      id: z.string().optional().describe("The request's id, for clients that cannot send a header"),
      firstPosition: z.coerce
        .number()
        .int()
        .min(1)
        .max(2 ** 50)
        .optional()
        .describe("The first event's position, where several requests share an id"),
    }),
    headers: {
      'Idempotency-Key': "The request's id. It is needed unless the stream sets events.id",
      'X-Request-ID': 'The id, when there is no Idempotency-Key',
      'X-Contract-Version': 'Check against this version, not the latest',
    },
    answers: {
      200: {
        description: 'Each event is in the lake or in quarantine',
        schema: eventsReceiptSchema,
      },
    },
    handle: (call) => {
      const id = requestIdOf(call.query.id, call.c.req.raw.headers);
      const { firstPosition } = call.query;
      const stream = streamParam(call);
      const sender = call.caller.name;
      const mode = cloudEventMode(call.c.req.raw.headers);
      if (mode === 'binary')
        return serveBinaryCloudEvent(call, { stream, sender }, eventsScope(call));
      return withPayload(call, stream, async (payload) => {
        const rules = mode && CLOUDEVENT_RULES;
        const submission = { stream, id, firstPosition, sender, rules, ...payload };
        return Response.json(await ingestEvents(call.services, submission, eventsScope(call)));
      });
    },
  }),
];

/** Lets events go to the streams on which the caller has this right. */
export function streamOpener(
  { services, caller }: Pick<Call, 'services' | 'caller'>,
  right: Right
): (stream: Stream) => Promise<void> {
  return async (stream) => {
    caller.require(right, stream);
    await openStream(services, caller, stream);
  };
}

/** For a sender's request. It counts each event. */
export function eventsScope(
  call: Pick<Call, 'services' | 'caller' | 'background' | 'log'>
): EventsScope {
  const { services, caller, background, log } = call;
  const started = Date.now();
  return {
    background,
    open: streamOpener(call, 'write'),
    senderStreams: caller.streams,
    count(stream, counts) {
      const now = Date.now();
      log.outcome = 'events';
      for (const outcome of OUTCOMES) {
        const count = outcome === 'failed' || outcome === 'suppressed' ? 0 : counts[outcome];
        if (count === 0) continue;
        log[outcome] = Number(log[outcome] ?? 0) + count;
        services.meter.count(stream, outcome, now - started, now, background, count);
      }
    },
  };
}
