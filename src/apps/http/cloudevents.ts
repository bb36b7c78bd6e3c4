import { withMemory } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { inflated } from '../../formats/compression/whole-body.ts';
import { ingestEvents, refuseEvents } from '../../pipeline/events/land.ts';
import type { EventsScope, EventsSubmission } from '../../pipeline/events/submission.ts';
import { CLOUDEVENT_RULES, envelopeOf } from '../../sources/events/cloudevents.ts';
import { readBody } from './body.ts';
import type { Call } from './route.ts';

/** In Base64, so much still fits an event. */
const MAX_DATA_BYTES = 2 * MIB;

/** The attributes are headers, and the body, which may be empty, is the data. */
export function serveBinaryCloudEvent(
  { c, services, background, log }: Call,
  origin: Pick<EventsSubmission, 'stream' | 'sender'>,
  scope: EventsScope
): Promise<Response> {
  const work = withMemory(async () => {
    const sent = await readBody(c.req.raw, { limit: MAX_DATA_BYTES });
    log.bytes = sent.length;
    // Data that only looks compressed is the event's own.
    const encoding = c.req.header('content-encoding');
    const data =
      encoding && sent.length > 0 ? await inflated(sent, encoding, MAX_DATA_BYTES) : sent;
    const { json, fault } = await envelopeOf(c.req.raw.headers, data);
    const submission = {
      ...origin,
      body: json,
      contentType: 'application/json; charset=utf-8',
      contractVersion: c.req.header('x-contract-version'),
      rules: CLOUDEVENT_RULES,
    };
    if (fault) throw await refuseEvents(services, submission, scope, fault);
    return Response.json(await ingestEvents(services, submission, scope));
  });
  // Finishes the writes and frees the memory even when the sender hangs up.
  background(work.catch(() => undefined));
  return work;
}
