import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { claimIfSmall } from '../../formats/decode.ts';
import type { Stream } from '../../lake/stream.ts';
import { admitEvents, ingestEvents } from '../../pipeline/events/land.ts';
import type { KeptEvents } from '../../pipeline/events/rules.ts';
import {
  type EventsScope,
  type EventsSubmission,
  statusOf,
} from '../../pipeline/events/submission.ts';
import { admit } from '../../pipeline/pipeline.ts';
import { quarantinePayload } from '../../pipeline/quarantine/keep.ts';
import { isRefusal } from '../../pipeline/refusal.ts';
import type { Rejection } from '../../pipeline/steps.ts';
import type { Pipeline, Scope, Submission } from '../../pipeline/submission.ts';
import type { Delivery } from './delivery.ts';
import { routed } from './events.ts';
import { identify, submissionOf } from './identify.ts';
import type { Quarantined, Stored } from './outcome.ts';
import { schemeOf } from './scheme.ts';

/** Lands a webhook or quarantines it. Fails only when the gateway or the lake does. */
export async function landOrQuarantine(
  pipeline: Pipeline,
  delivery: Delivery,
  /** Its `count` hears of the items of a split webhook. */
  { count, ...given }: Omit<EventsScope, 'open'>,
  /** Runs when the id and type are known, and may throw to keep the webhook from landing now. */
  beforeLanding?: () => Promise<void>
): Promise<Stored> {
  const open = (stream: Stream): Promise<void> =>
    pipeline.journal.open(stream, `source ${delivery.source}`);
  const scope = { ...given, open };
  try {
    await identify(pipeline, delivery, scope);
    const isSplit = schemeOf(pipeline.config, delivery.source)?.split;
    if (!isSplit) await beforeLanding?.();
    // Only now, so that a small webhook which finds no room is spooled under its id.
    await claimIfSmall(delivery.body);
    const submission = await routed(pipeline, submissionOf(pipeline, delivery), scope);
    const { events } = submission;
    if (!events?.isRouted) await open(submission.stream);
    if (events) {
      const sent = eventsOf(submission, events);
      return await (isSplit
        ? landItems(pipeline, sent, { ...scope, count })
        : landEvent(pipeline, sent, scope));
    }
    return await admit(pipeline, submission, scope).finally(() => {
      delivery.storedId = submission.storedId;
    });
  } catch (error) {
    if (isRefusal(error) || hasCode(error, 'empty_body', 'too_many_streams'))
      return quarantine(pipeline, delivery, error, scope);
    throw error;
  }
}

export async function quarantine(
  pipeline: Pipeline,
  delivery: Delivery,
  cause: LakegateError,
  scope: Scope
): Promise<Stored> {
  const submission = submissionOf(pipeline, delivery);
  const kept = await quarantinePayload(pipeline, submission, cause, scope);
  if (delivery.id !== undefined) delivery.storedId = submission.storedId;
  const { quarantine, suppressed } = kept.details ?? {};
  return quarantine ? quarantined(kept) : { status: 'suppressed', suppressed: Number(suppressed) };
}

const quarantined = ({ code, message, details }: LakegateError): Quarantined => ({
  status: 'quarantined',
  code,
  message,
  quarantine: details?.quarantine as string,
});

function eventsOf(
  submission: Submission,
  { rules, hasId, isExcerpt }: KeptEvents
): EventsSubmission {
  return { ...submission, id: hasId ? submission.id : undefined, rules, isExcerpt };
}

async function landItems(
  pipeline: Pipeline,
  items: EventsSubmission,
  scope: EventsScope
): Promise<Stored> {
  try {
    return { status: 'split', ...(await ingestEvents(pipeline, items, scope)) };
  } catch (error) {
    if (isRefusal(error) && error.details?.quarantine) return quarantined(error);
    throw error;
  }
}

/** Throws when the event is rejected, so that quarantine keeps the webhook as it was sent. */
async function landEvent(
  pipeline: Pipeline,
  event: EventsSubmission,
  scope: EventsScope
): Promise<Stored> {
  try {
    const receipt = await admitEvents(pipeline, event, scope, false);
    return { status: statusOf(receipt), suppressed: receipt.suppressed };
  } catch (error) {
    const [reason] = ((isRefusal(error) && error.details?.rejected) || []) as Rejection[];
    if (reason === undefined) throw error;
    const { code, message, violations } = reason;
    throw new LakegateError(code, message, { details: { violations } });
  }
}
