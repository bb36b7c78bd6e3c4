import { LakegateError } from '../../base/errors/error.ts';
import type { DecodedRecords } from '../../formats/decoded.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { nameOf } from '../../lake/paths.ts';
import type { Stream } from '../../lake/stream.ts';
import { rejectedMessage } from '../events/excerpt.ts';
import { mayHoldId, redactorOf, sealOfSource } from '../redaction/index.ts';
import type { Rejection } from '../steps.ts';
import { hashUnreadId } from '../stored-id.ts';
import type { Pipeline, Scope, Submission } from '../submission.ts';
import { countSuppressed } from '../suppression/effects.ts';
import { metadataOf, type Reason } from './entry.ts';
import { wakeExpiry } from './expiry.ts';
import { REJECTED_PART } from './rejected-part.ts';

/**
 * Keeps a refused payload without its suppressed records, and gives the error again with the place
 * where it is kept, if anything is.
 */
export async function quarantinePayload(
  pipeline: Pipeline,
  submission: Submission,
  { code, message, line, column, details }: LakegateError,
  { background }: Scope
): Promise<LakegateError> {
  const { stream, lacks, events } = submission;
  const reach = lacks?.includes('type') || events?.isRouted ? `${stream.split('/')[0]}/*` : stream;
  const suppressor = await pipeline.suppressions?.of(pipeline, stream, { background, reach });
  const found =
    suppressor &&
    (await (
      await import('../suppression/payloads.ts')
    ).screenRefused(pipeline, submission, suppressor));
  countSuppressed(pipeline, stream, found?.count, background);
  const facts = { ...details, ...(found && { suppressed: found.count }) };
  if (found && !found.rest)
    return new LakegateError(code, message, { line, column, details: facts });
  const kept = found?.rest
    ? { ...submission, contentEncoding: undefined, ...found.rest.body }
    : submission;
  const causes = (details?.violations ?? details?.rejected ?? []) as unknown[];
  const quarantine = await keep(pipeline, kept, code, { message, line, column, causes });
  submission.storedId = kept.storedId;
  return new LakegateError(code, message, { line, column, details: { ...facts, quarantine } });
}

/** Keeps the records that a landed payload left behind, as a payload that can be replayed alone. */
export function quarantineRecords(
  pipeline: Pipeline,
  { stream, id, storedId = id, sender, received, headers }: Submission,
  decoded: DecodedRecords,
  rejected: readonly Rejection[]
): Promise<string> {
  const first = rejected[0] as Rejection;
  const excerpt = decoded.excerpt(rejected.map(({ line }) => line));
  const partId = storedId + REJECTED_PART;
  const part = { stream, id: partId, storedId: partId, sender, received, headers, ...excerpt };
  const message = `Records rejected: ${rejected.length}. On line ${first.line} as sent: ${first.message}`;
  return keep(pipeline, part, first.code, { message, causes: [...rejected] });
}

/** Keeps the events of one request and stream that did not land. */
export function quarantineEvents(
  pipeline: Pipeline,
  excerpt: Submission,
  rejected: readonly Rejection[]
): Promise<string> {
  const first = rejected[0] as Rejection;
  const message = rejectedMessage(rejected.length, first);
  return keep(pipeline, excerpt, first.code, { message, causes: [...rejected] });
}

/** Where `quarantineRecords` has kept records of this id, if it has. */
export async function rejectedPartOf(
  lake: Lake,
  stream: Stream,
  id: string
): Promise<string | undefined> {
  const prefix = `quarantine/${stream}/${nameOf(id + REJECTED_PART)}.`;
  for await (const { path } of everyItem((cursor) => lake.list(prefix, { cursor }))) return path;
  return undefined;
}

async function keep(
  pipeline: Pipeline,
  submission: Submission,
  code: string,
  reason: Reason
): Promise<string> {
  const { stream, sender, received = pipeline.now(), headers, lacks, events } = submission;
  const { id: sentId, body, contentType, contentEncoding } = submission;
  const seal =
    lacks?.includes('type') || events?.isRouted
      ? sealOfSource(pipeline, stream.split('/')[0] as string)
      : redactorOf(pipeline, stream)?.seal;
  submission.storedId ??=
    seal && !lacks?.includes('id') && (events || mayHoldId(body, sentId, contentEncoding))
      ? await hashUnreadId(pipeline, submission, seal)
      : sentId;
  const id = submission.storedId;
  const sealedId = seal && id !== sentId && { sealed_id: seal.closeText(sentId) };
  // Named by what was sent, so a retry meets its first entry.
  const sent = JSON.stringify([
    sha256(body),
    contentType,
    contentEncoding,
    ...(events ? [events] : []),
  ]);
  const fingerprint = seal?.fingerprint(sent) ?? sha256(sent);
  const path = `quarantine/${stream}/${nameOf(id)}.${fingerprint.slice(0, 32)}`;
  const facts = { id, key: sender, received: received.toISOString(), code, lacks };
  const metadata = metadataOf({ ...facts, contentType, contentEncoding, headers }, reason);
  await pipeline.lake.create(path, seal?.close(body) ?? body, {
    contentType: 'application/octet-stream',
    metadata: {
      ...metadata,
      ...seal?.metadata,
      ...sealedId,
      ...(events && { events: JSON.stringify(events) }),
    },
  });
  await wakeExpiry(pipeline, stream, { isReplayed: false });
  return path;
}
