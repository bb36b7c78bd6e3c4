import type { Pipeline, Scope, Submission } from '../../pipeline/submission.ts';
import type { Delivery } from './delivery.ts';
import { routed } from './events.ts';
import { identify, submissionOf, UNKNOWN_TYPE } from './identify.ts';
import { schemeOf } from './scheme.ts';

/**
 * A webhook from quarantine, as today's settings take it. They may find the id or type that it
 * lacked, and they choose its route, since a redelivery may have landed by that one.
 */
export async function redeliver(
  pipeline: Pipeline,
  kept: Submission,
  scope: Scope
): Promise<Submission> {
  const { stream, id, lacks = [], received = pipeline.now(), events, ...payload } = kept;
  const [source = '', type] = stream.split('/');
  // Nothing else could take the items that a source has split.
  if (events && !schemeOf(pipeline.config, source)?.split) return kept;
  const delivery: Delivery = {
    ...{ contentType: undefined, contentEncoding: undefined, ...payload, source, received },
    id: events || lacks.includes('id') ? undefined : id,
    type: (events && type === UNKNOWN_TYPE) || lacks.includes('type') ? undefined : type,
  };
  await identify(pipeline, delivery, scope);
  return routed(pipeline, { ...submissionOf(pipeline, delivery), events }, scope);
}
