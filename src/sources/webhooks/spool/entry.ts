import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { sha256 } from '../../../lake/digest.ts';
import { headersOf } from '../../../lake/metadata.ts';
import { sourceName } from '../../../lake/names.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Stream } from '../../../lake/stream.ts';
import { redactorOf, sealOfSource, unsealed } from '../../../pipeline/redaction/index.ts';
import { hashedId, unsealedId } from '../../../pipeline/stored-id.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import type { Delivery } from '../delivery.ts';
import { fingerprintOf } from '../identify.ts';
import { schemeOf } from '../scheme.ts';

// An entry is one object, `webhooks/{group}/{fingerprint}`: the body, with the rest as metadata.
// A group is the deliveries of one id. A key never stands for two contents, because R2 has no
// conditional delete: a drain that is late must not remove what it has not seen.

export const PREFIX = 'webhooks/';
const FORMAT = '1';
const MAX_HEADER_LENGTH = 200;

const metadataSchema = z.object({
  format: z.literal(FORMAT),
  source: sourceName,
  received: z.iso.datetime(),
  id: z.string().optional(),
  type: z.string().optional(),
  contentType: z.string().optional(),
  contentEncoding: z.string().optional(),
});

export interface SpoolEntry {
  readonly key: string;
  readonly body: Uint8Array;
  readonly metadata: Record<string, string>;
}

export function groupPrefix({ source, type, id }: Delivery): string {
  return `${PREFIX}${sha256(JSON.stringify([source, type, id])).slice(0, 32)}/`;
}

/** A guess at a sensitive id could be tried on its plain group, so that is named by its keyed hash. */
export function groupOf(pipeline: Pipeline, delivery: Delivery): string {
  const { source, type, id, body } = delivery;
  // Such a webhook has no id, and must not wait behind all the others of its source.
  if (schemeOf(pipeline.config, source)?.split)
    return groupPrefix({ ...delivery, id: fingerprintOf(pipeline, source, body) });
  const seal = type
    ? redactorOf(pipeline, `${source}/${type}` as Stream)?.seal
    : sealOfSource(pipeline, source);
  return groupPrefix({ ...delivery, id: seal && id ? hashedId(seal, id) : id });
}

export function entryOf(pipeline: Pipeline, delivery: Delivery): SpoolEntry {
  const { source, id, type, body } = delivery;
  const [contentType, contentEncoding] = [delivery.contentType, delivery.contentEncoding].map(
    (header) => header?.slice(0, MAX_HEADER_LENGTH)
  );
  const seal = sealOfSource(pipeline, source);
  const sent = JSON.stringify([sha256(body), contentType, contentEncoding]);
  const received = delivery.received.toISOString();
  const headers = JSON.stringify(delivery.headers);
  const facts = {
    ...{ format: FORMAT, source, received, type, contentType, contentEncoding, headers },
    // Whether the id is sensitive shows only once the body is decoded.
    ...(seal ? { sealed_id: id && seal.closeText(id) } : { id }),
  };
  const known = Object.entries(facts).filter((fact): fact is [string, string] => !!fact[1]);
  return {
    key: groupOf(pipeline, delivery) + fingerprintOf(pipeline, source, sent),
    body: seal?.close(body) ?? body,
    metadata: { ...Object.fromEntries(known), ...seal?.metadata },
  };
}

export function deliveryIn(pipeline: Pipeline, { key, body, metadata }: SpoolEntry): Delivery {
  refuseNewer(key, metadata.format);
  const { data } = metadataSchema.safeParse(metadata);
  if (data === undefined) {
    throw new LakegateError('unknown_spool_entry', 'The entry is damaged.');
  }
  const { source, id, type, contentType, contentEncoding } = data;
  return {
    ...{ source, type, contentType, contentEncoding },
    headers: headersOf(metadata),
    id: unsealedId(pipeline, metadata) ?? id,
    received: new Date(data.received),
    body: unsealed(pipeline, { bytes: body, metadata }),
  };
}
