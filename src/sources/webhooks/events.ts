import { Buffer } from 'node:buffer';
import { hasCode } from '../../base/errors/error.ts';
import { MIB } from '../../base/units.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { decode } from '../../formats/decode.ts';
import { WORKER_DECODE_LIMITS } from '../../formats/payload.ts';
import { rawPath } from '../../lake/paths.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { identityOf, textOfId } from '../../pipeline/events/identity.ts';
import type { KeptEvents } from '../../pipeline/events/rules.ts';
import { looksSensitive, redactorOf } from '../../pipeline/redaction/index.ts';
import { isRefusal } from '../../pipeline/refusal.ts';
import { storedIdsOf } from '../../pipeline/stored-id.ts';
import type { Pipeline, Scope, Submission } from '../../pipeline/submission.ts';
import { type Scheme, schemeOf } from './scheme.ts';

/** A larger webhook would save little by sharing a write, and its hashes could outgrow an event. */
const MAX_EVENT_BYTES = MIB;

/**
 * The webhook as it is to land, with `events` set for the events route. One that has landed by
 * either route goes by that one again, so a retry that spans a change of the settings is a retry.
 */
export async function routed(
  pipeline: Pipeline,
  submission: Submission,
  scope: Scope
): Promise<Submission> {
  const { stream, id } = submission;
  const scheme = schemeOf(pipeline.config, stream.slice(0, stream.indexOf('/')));
  if (scheme?.split) return { ...submission, events: itemsOf(scheme, submission) };
  if (scheme?.events === undefined) return submission;
  const isEvent = scheme.events
    ? !(await hasFile(pipeline, submission))
    : (await pipeline.events.locate(stream, id)) !== undefined;
  const record = isEvent && (await recordOf(pipeline, submission, scope));
  if (!record) return submission;
  const rules = { id: idRuleOf(scheme, record, id), ignore: scheme.ignore };
  return {
    ...submission,
    body: Buffer.concat([record, Uint8Array.of(LINE_FEED)]),
    contentType: 'application/x-ndjson',
    contentEncoding: undefined,
    events: { rules, hasId: true, isExcerpt: true, isRouted: false },
  };
}

function itemsOf({ id, type, ignore }: Scheme, { events }: Submission): KeptEvents {
  const typeFrom = 'pointer' in type ? type.pointer : undefined;
  // The settings' schema allows no header and no random id here.
  const rule = 'pointers' in id ? id.pointers : 'pointer' in id ? id.pointer : 'digest';
  return {
    rules: { id: rule, typeFrom, ignore },
    hasId: false,
    isExcerpt: events?.isExcerpt ?? false,
    isRouted: typeFrom !== undefined,
  };
}

/** By its pointer where that gives the same: in a sensitive stream, only such an id stays readable. */
function idRuleOf(scheme: Scheme, record: Uint8Array, id: string): string {
  if (!('pointer' in scheme.id)) return 'request';
  const { pointer } = scheme.id;
  const found = identityOf({ id: pointer }, { id, nonce: () => id }).idOf(record, 1);
  return found !== undefined && textOfId(found) === id ? pointer : 'request';
}

async function hasFile(pipeline: Pipeline, { stream, id }: Submission): Promise<boolean> {
  const mayBeHashed = redactorOf(pipeline, stream) || looksSensitive(id);
  const ids = mayBeHashed ? await storedIdsOf(pipeline, stream, id) : [id];
  const found = await Promise.all(
    ids.map((each) => pipeline.lake.head(rawPath(stream, each, 'json')))
  );
  return found.some(Boolean);
}

/** The webhook on one line. Undefined for what only the payloads' route can take, or refuse well. */
async function recordOf(
  pipeline: Pipeline,
  { stream, body, contentType, contentEncoding }: Submission,
  { findSchema = pipeline.findSchema }: Scope
): Promise<Uint8Array | undefined> {
  const settings = settingsOf(pipeline.config, stream);
  const limits = { ...WORKER_DECODE_LIMITS, maxBytes: MAX_EVENT_BYTES };
  if (body.length > MAX_EVENT_BYTES) return undefined;
  try {
    const context = { contentType, contentEncoding, settings, findSchema, limits };
    const { format, value } = await decode(body, context);
    const record = format === 'json' ? canonicalizeRecord(value) : undefined;
    return record && record.length <= MAX_EVENT_BYTES ? record : undefined;
  } catch (error) {
    if (isRefusal(error) || hasCode(error, 'empty_body')) return undefined;
    throw error;
  }
}
