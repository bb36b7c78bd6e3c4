import pMap from 'p-map';
import { hasCode, type LakegateError } from '../../base/errors/error.ts';
import { Claim } from '../../base/memory.ts';
import { matchesStream, overlap, type Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { SEGMENT_BYTES } from '../../stream/events/segment.ts';
import { quarantineEvents, quarantinePayload } from '../quarantine/keep.ts';
import { discreetError, hasSensitiveFields } from '../redaction/index.ts';
import { isRefusal } from '../refusal.ts';
import type { Rejection } from '../steps.ts';
import type { Pipeline, Submission } from '../submission.ts';
import { countSuppressed } from '../suppression/effects.ts';
import { everyRecordRejected, listed } from '../verdict.ts';
import { Intake } from './intake.ts';
import { Positions, windowsOf } from './read.ts';
import type { KeptEvents } from './rules.ts';
import type { EventCounts, EventsReceipt, EventsScope, EventsSubmission } from './submission.ts';

const STREAMS_AT_ONCE = 16;
/** Stands for the id of a request that has none, in quarantine. */
const NO_ID = '(events)';
/** Of the patterns that an entry notes. Its metadata holds 8 KB. */
const MAX_PATTERNS_LENGTH = 1000;

/**
 * Lands each event once. When it resolves, every event is in the lake or in quarantine. A body that
 * cannot be read is in quarantine too, and the error's `quarantine` detail says where.
 */
export async function ingestEvents(
  pipeline: Pipeline,
  submission: EventsSubmission,
  scope: EventsScope
): Promise<EventsReceipt> {
  const intake = new Intake(pipeline, submission, scope);
  try {
    return await land(intake);
  } catch (error) {
    // As for a payload: the sender is told to add an id, and a copy could only double the events.
    if (!isRefusal(error) || hasCode(error, 'missing_id')) throw error;
    throw await quarantinePayload(pipeline, keptFor(intake, submission.stream), error, scope);
  }
}

/** Keeps a body that a protocol's adapter cannot read, and gives the error again with the place. */
export function refuseEvents(
  pipeline: Pipeline,
  submission: EventsSubmission,
  scope: EventsScope,
  error: LakegateError
): Promise<LakegateError> {
  const intake = new Intake(pipeline, submission, scope);
  const kept = keptFor(intake, submission.stream);
  const events = { ...kept.events, isMalformed: true };
  return quarantinePayload(pipeline, { ...kept, events }, error, scope);
}

/** For events that are in quarantine already. It throws if none passes. A dry run stores none. */
export function admitEvents(
  pipeline: Pipeline,
  submission: EventsSubmission,
  scope: EventsScope,
  dryRun: boolean
): Promise<EventsReceipt> {
  return land(new Intake(pipeline, submission, scope), { isReplay: true, dryRun });
}

async function land(
  intake: Intake,
  { isReplay = false, dryRun = false } = {}
): Promise<EventsReceipt> {
  const { pipeline, submission, scope } = intake;
  const positions = new Positions(submission.isExcerpt === true);
  const claim = new Claim();
  try {
    const settings = settingsOf(pipeline.config, submission.stream);
    for await (const window of windowsOf(submission, settings, pipeline.findSchema)) {
      await intake.add(positions.of(window));
      await claim.growTo(intake.heldBytes);
    }
  } catch (thrown) {
    const isSensitive = intake.mayBeSensitive || hasSensitiveFields(pipeline, submission.stream);
    throw isSensitive ? discreetError(thrown) : thrown;
  }
  // Each segment's worth is held once more while it is on its way.
  const held = intake.heldBytes;
  await claim.growTo(held + Math.min(held, intake.shares.size * SEGMENT_BYTES));

  const receipt: EventsReceipt = { created: 0, duplicates: 0, rejectedCount: 0, rejected: [] };
  // Only a sender that numbers its events across requests needs to know.
  if (submission.firstPosition) receipt.byPosition = intake.byPosition;
  const counts = new Map<Stream, Partial<EventCounts>>();
  await pMap(
    intake.shares.values(),
    async (share) => {
      const own = await share.land(dryRun);
      receipt.created += own.created;
      receipt.duplicates += own.duplicate;
      counts.set(share.stream, own);
    },
    { concurrency: STREAMS_AT_ONCE }
  );

  for (const [stream, count] of intake.suppressed) {
    receipt.suppressed = (receipt.suppressed ?? 0) + count;
    if (!dryRun) countSuppressed(pipeline, stream, count, scope.background);
    counts.set(stream, counts.get(stream) ?? {});
  }

  const asSent = (reasons: readonly Rejection[]): Rejection[] =>
    reasons.map((each) => ({ ...each, line: positions.lineAt(each.line) }));
  const refused = [...intake.rejects].filter(([, { count }]) => count > 0);
  if (refused.length > 0) {
    const reasons = asSent(refused.flatMap(([, rejects]) => rejects.reasons));
    reasons.sort((one, other) => one.line - other.line);
    const { created, duplicates, suppressed = 0 } = receipt;
    if (isReplay && created + duplicates + suppressed === 0) throw everyRecordRejected(reasons);
    Object.assign(receipt, listed(reasons));
  }
  for (const [stream, rejects] of dryRun ? [] : refused) {
    const kept = { ...keptFor(intake, stream, true), body: rejects.excerpt };
    const path = await quarantineEvents(pipeline, kept, asSent(rejects.reasons));
    receipt.quarantine = [...(receipt.quarantine ?? []), path];
    counts.set(stream, { ...counts.get(stream), quarantined: rejects.count });
  }
  for (const [stream, own] of counts) {
    scope.count?.(stream, { created: 0, duplicate: 0, quarantined: 0, ...own });
  }
  return receipt;
}

/** What quarantine needs to know so that a replay gives these events the ids that they would have had. */
function keptFor(
  intake: Intake,
  stream: Stream,
  isExcerpt = false
): Submission & { events: KeptEvents } {
  const { id, sender, headers, received, rules, firstPosition, ...payload } = intake.submission;
  // An entry is named by its id and content, and events with no id may be alike and still be two.
  const rule = rules?.id ?? settingsOf(intake.pipeline.config, stream).events?.id;
  const standIn = rule === 'none' || rules?.isIdOptional ? intake.nonce() : NO_ID;
  const isRouted = intake.typeFrom !== undefined && stream === intake.submission.stream;
  const { body, contentType, contentEncoding } = payload;
  const senderStreams = patternsToNote(intake.scope.senderStreams, stream);
  return {
    ...{ stream, id: id ?? standIn, sender, headers, received, body },
    ...(isExcerpt ? { contentType: 'application/x-ndjson' } : { contentType, contentEncoding }),
    ...(id === undefined && { storedId: standIn }),
    events: { rules, hasId: id !== undefined, isExcerpt, firstPosition, isRouted, senderStreams },
  };
}

/** Leaving out those that do not fit makes a replay stricter, and never more lenient. */
function patternsToNote(
  patterns: readonly string[] | undefined,
  stream: Stream
): string[] | undefined {
  const source = `${stream.split('/')[0]}/*`;
  if (patterns === undefined || patterns.some((each) => matchesStream(each, source)))
    return undefined;
  let length = 0;
  return patterns.filter((each) => {
    if (!overlap(each, source)) return false;
    length += each.length;
    return length <= MAX_PATTERNS_LENGTH;
  });
}
