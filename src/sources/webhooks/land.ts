import { hasCode, type LakegateError } from '../../base/errors/error.ts';
import { claimIfSmall } from '../../formats/decode.ts';
import { admit } from '../../pipeline/pipeline.ts';
import { quarantinePayload } from '../../pipeline/quarantine/keep.ts';
import { isRefusal } from '../../pipeline/refusal.ts';
import type { Pipeline, Scope } from '../../pipeline/submission.ts';
import type { Delivery } from './delivery.ts';
import { identify, submissionOf } from './identify.ts';
import type { Quarantined, Stored } from './outcome.ts';

/** Lands a webhook or quarantines it. Fails only when the gateway or the lake does. */
export async function landOrQuarantine(
  pipeline: Pipeline,
  delivery: Delivery,
  scope: Scope,
  /** Runs when the id and type are known, and may throw to keep the webhook from landing now. */
  beforeLanding?: () => Promise<void>
): Promise<Stored> {
  try {
    await identify(pipeline, delivery, scope);
    await beforeLanding?.();
    // Only now, so that a small webhook which finds no room is spooled under its id.
    await claimIfSmall(delivery.body);
    const submission = submissionOf(pipeline, delivery);
    await pipeline.journal.open(submission.stream, `source ${delivery.source}`);
    return await admit(pipeline, submission, scope).finally(() => {
      delivery.storedId = submission.storedId;
    });
  } catch (error) {
    if (isRefusal(error) || hasCode(error, 'empty_body', 'too_many_streams'))
      return quarantine(pipeline, delivery, error);
    throw error;
  }
}

export async function quarantine(
  pipeline: Pipeline,
  delivery: Delivery,
  cause: LakegateError
): Promise<Quarantined> {
  const submission = submissionOf(pipeline, delivery);
  const { code, message, details } = await quarantinePayload(pipeline, submission, cause);
  if (delivery.id !== undefined) delivery.storedId = submission.storedId;
  return { status: 'quarantined', code, message, quarantine: details?.quarantine as string };
}
