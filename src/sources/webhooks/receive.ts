import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { within } from '../../base/time.ts';
import type { EventsScope } from '../../pipeline/events/submission.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import { type Delivery, loggedId } from './delivery.ts';
import { landOrQuarantine } from './land.ts';
import type { Outcome } from './outcome.ts';
import { schemeOf } from './scheme.ts';
import type { Spool } from './spool/spool.ts';

/** Shopify waits 5 s in all, which must cover the upload and the write to the spool too. */
const TIMEOUT_MS = 2500;
const SHORTEST_TIMEOUT_MS = 500;

const tooSlow = (): Error => new LakegateError('lake_unavailable', 'Too slow for the sender');

export interface Reception {
  /** What the sender is told. */
  readonly outcome: Promise<Outcome>;
  /** Ends when the body is no longer in use, which can be after the answer. Never fails. */
  readonly finished: Promise<unknown>;
}

/** Stores a webhook or, when that fails or takes too long for its sender, spools it. */
export function receive(
  pipeline: Pipeline,
  spool: Spool | undefined,
  delivery: Delivery,
  scope: Omit<EventsScope, 'open'>
): Reception {
  const attempt = landOrQuarantine(pipeline, delivery, scope, async () => {
    if (!(await spool?.hasWaiting(delivery))) return;
    throw new LakegateError(
      'lake_unavailable',
      'An earlier delivery with this id has yet to land.'
    );
  });
  const outcome = spool ? orSpooled(attempt, pipeline, spool, delivery) : attempt;
  return { outcome, finished: Promise.allSettled([attempt, outcome]) };
}

/** A slow attempt goes on. If it lands after all, the drain finds the same value there. */
async function orSpooled(
  attempt: Promise<Outcome>,
  pipeline: Pipeline,
  spool: Spool,
  delivery: Delivery
): Promise<Outcome> {
  const { source, received } = delivery;
  const spentMs = pipeline.now().getTime() - received.getTime();
  const timeoutMs = schemeOf(pipeline.config, source)?.timeoutMs ?? TIMEOUT_MS;
  let cause: object;
  try {
    return await within(Math.max(timeoutMs - spentMs, SHORTEST_TIMEOUT_MS), attempt, tooSlow);
  } catch (thrown) {
    cause = loggable(thrown);
  }
  try {
    await spool.add(delivery);
  } catch (thrown) {
    console.log(JSON.stringify({ spool: 'failed', source, ...loggable(thrown) }));
    return attempt;
  }
  console.log(
    JSON.stringify({ spool: 'added', source, id: loggedId(pipeline, delivery), ...cause })
  );
  return { status: 'spooled' };
}
