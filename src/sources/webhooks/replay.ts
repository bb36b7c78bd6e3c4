import type { Pipeline, Scope, Submission } from '../../pipeline/submission.ts';
import { contentOf } from './content.ts';
import type { Delivery } from './delivery.ts';
import { routed } from './events.ts';
import { isForm } from './form.ts';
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
  const scheme = schemeOf(pipeline.config, source);
  // Nothing else could take the items that a source has split.
  if (events && !scheme?.split) return kept;
  // Release 0.1.0 kept forms as they came. The entry's own bytes are written again, so this copies.
  const { body, contentType } = kept;
  const form =
    scheme &&
    isForm(body, contentType) &&
    (await contentOf(scheme, { body: new Uint8Array(body), contentType }));
  const delivery: Delivery = {
    ...{
      contentType: undefined,
      contentEncoding: undefined,
      ...payload,
      ...form,
      source,
      received,
    },
    id: events || lacks.includes('id') ? undefined : id,
    type: (events && type === UNKNOWN_TYPE) || lacks.includes('type') ? undefined : type,
  };
  await identify(pipeline, delivery, scope);
  return routed(pipeline, { ...submissionOf(pipeline, delivery), events }, scope);
}
