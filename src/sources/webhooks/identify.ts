import { LakegateError } from '../../base/errors/error.ts';
import { kindAt, textOf, valueAt } from '../../canonical/walk.ts';
import type { Decoding } from '../../formats/decode.ts';
import { sha256 } from '../../lake/digest.ts';
import { streamOf } from '../../lake/stream.ts';
import { prepare } from '../../pipeline/prepare.ts';
import { discreetError, sealOfSource } from '../../pipeline/redaction/index.ts';
import type { Pipeline, Scope, Submission } from '../../pipeline/submission.ts';
import { type Delivery, usableId, usableType } from './delivery.ts';
import { type Place, schemeOf } from './scheme.ts';

/** Stands in for the type in quarantine. Nothing lands under it. */
export const UNKNOWN_TYPE = 'unidentified';

/** Fills in the id and type that the headers did not give. Throws when one stays unknown. */
export async function identify(
  pipeline: Pipeline,
  delivery: Delivery,
  scope: Scope
): Promise<void> {
  if (delivery.id && delivery.type) return;
  const { source } = delivery;
  const scheme = schemeOf(pipeline.config, source);
  if (scheme === undefined) {
    throw new LakegateError('unidentified_webhook', `The configuration has no source ${source}.`);
  }
  // Each item has its own.
  if (scheme.split && 'pointer' in scheme.type) return;
  let decoded: Decoding | undefined;
  const textAt = async (place: Place): Promise<string | undefined> => {
    // A random id is given on arrival. A replay, which may be repeated, needs one that stays.
    if ('made' in place) return fingerprintOf(pipeline, source, delivery.body);
    if ('having' in place) return (await textAt({ pointer: place.having })) && place.value;
    if (!('pointer' in place)) return 'value' in place ? place.value : undefined;
    decoded ??= await decodeWhole(pipeline, delivery, scope);
    return scalarAt(decoded, place.pointer);
  };
  const find = async (name: 'id' | 'type'): Promise<string | undefined> => {
    for (const place of [scheme[name], ...(scheme.otherwise?.[name] ?? [])]) {
      const text = await textAt(place);
      if (text) return text;
    }
    return undefined;
  };

  delivery.type ??= usableType(scheme, await find('type'));
  if (delivery.type === undefined) throw lacking('type', scheme.type);
  if (delivery.id !== undefined || scheme.split) return;
  delivery.id = usableId(await find('id'));
  if (delivery.id === undefined) throw lacking('id', scheme.id);
}

/** With stand-ins for what is unknown, which `lacks` then lists. */
export function submissionOf(pipeline: Pipeline, delivery: Delivery): Submission {
  const { source, id, type, ...payload } = delivery;
  const lacks = (['id', 'type'] as const).filter((name) => delivery[name] === undefined);
  return {
    ...payload,
    stream: streamOf(source, type ?? UNKNOWN_TYPE),
    id: id ?? fingerprintOf(pipeline, source, payload.body),
    sender: `webhook:${source}`,
    ...(lacks.length > 0 && { lacks }),
  };
}

/** A name for some content that gives away no sensitive value. */
export function fingerprintOf(
  pipeline: Pipeline,
  source: string,
  content: Uint8Array | string
): string {
  return (sealOfSource(pipeline, source)?.fingerprint(content) ?? sha256(content)).slice(0, 32);
}

async function decodeWhole(
  pipeline: Pipeline,
  delivery: Delivery,
  scope: Scope
): Promise<Decoding> {
  try {
    return (await prepare(pipeline, undefined, delivery, scope)).decoded;
  } catch (thrown) {
    throw sealOfSource(pipeline, delivery.source) ? discreetError(thrown) : thrown;
  }
}

/** In a payload of several records, the first one's id would be wrong for the others. */
function scalarAt(decoded: Decoding, pointer: string): string | undefined {
  if (decoded.kind === 'records' || decoded.documentLines) return undefined;
  const value = valueAt(decoded.value, pointer);
  return value && ['string', 'number'].includes(kindAt(value)) ? textOf(value) : undefined;
}

function lacking(name: 'id' | 'type', place: Place): LakegateError {
  const header = 'header' in place ? [place.header].flat()[0] : '';
  const where = 'pointer' in place ? `at ${place.pointer}` : `in the header ${header}`;
  return new LakegateError('unidentified_webhook', `The webhook has no usable ${name} ${where}.`);
}
