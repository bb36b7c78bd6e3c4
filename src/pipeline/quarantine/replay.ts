import pMap from 'p-map';
import * as z from 'zod';
import type { ErrorCode } from '../../base/errors/codes.ts';
import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { claim, withMemory } from '../../base/memory.ts';
import { BlobArchived } from '../../lake/errors.ts';
import { matchesStream, parseStream, type Stream } from '../../lake/stream.ts';
import { segmentsFolder } from '../../stream/events/paths.ts';
import { nonceOf } from '../events/excerpt.ts';
import { admitEvents } from '../events/land.ts';
import type { KeptEvents } from '../events/rules.ts';
import { type EventsScope, statusOf } from '../events/submission.ts';
import { admit } from '../pipeline.ts';
import { Seal, unsealed } from '../redaction/index.ts';
import { isRefusal } from '../refusal.ts';
import { withReplayMark } from '../replay-marks.ts';
import { unsealedId } from '../stored-id.ts';
import type { Pipeline, Scope, Submission } from '../submission.ts';
import type { Entry } from './entry.ts';
import { wakeExpiry } from './expiry.ts';

/** A request may have four loaded Workers in flight, and each payload can need one. */
const CONCURRENCY = 4;

export const outcomeSchema = z
  .object({
    entry: z.string().describe('Its path in quarantine'),
    status: z.enum(['created', 'already_exists', 'suppressed', 'refused']),
    path: z.string().optional().describe('Where it landed'),
    suppressed: z.int().optional().describe('Records of erased people, which were dropped'),
    rejectedCount: z.int().optional().describe('Records that are still rejected'),
    quarantine: z.string().optional().describe('The new entry that holds those records'),
    code: z.string().optional(),
    message: z.string().optional(),
    details: z.record(z.string(), z.unknown()).optional(),
  })
  .meta({ id: 'ReplayOutcome' });

export type Outcome = z.infer<typeof outcomeSchema>;

export interface ReplayOptions extends Scope, Pick<EventsScope, 'open'> {
  readonly dryRun: boolean;
  /** Whether the entries were named one by one. Only then may events go where their sender may not write. */
  readonly isNamed?: boolean;
  /** Gives a webhook as its source's settings now take it. Throws if its id or type stays unknown. */
  redeliver(webhook: Submission, scope: Scope): Promise<Submission>;
}

/** Sends entries through the pipeline again, under today's contract. Safe to repeat at any point. */
export function replay(
  pipeline: Pipeline,
  entries: readonly Entry[],
  options: ReplayOptions
): Promise<Outcome[]> {
  const { background, findSchema } = options;
  const replayOne = async (entry: Entry): Promise<Outcome> => {
    try {
      return await withMemory(() => readmit(pipeline, entry, { background, findSchema }, options));
    } catch (error) {
      // An archived entry, or one stream's missing contract or secret, must hold up no other.
      const isOfEntry =
        error instanceof BlobArchived ||
        hasCode(error, 'empty_body', 'contract_unavailable', 'not_configured');
      if (!isRefusal(error) && !isOfEntry) throw error;
      const { code, message, line, column, details } = error as LakegateError;
      const facts = { line, column, ...details };
      return { entry: entry.path, status: 'refused', code, message, details: facts };
    }
  };
  const limit = { concurrency: CONCURRENCY };
  if (options.dryRun) return pMap(entries, replayOne, limit);
  return withReplayMark(pipeline, (underMark) =>
    pMap(entries, (entry) => underMark(() => replayOne(entry)), limit)
  );
}

async function readmit(
  pipeline: Pipeline,
  entry: Entry,
  scope: Scope,
  options: ReplayOptions
): Promise<Outcome> {
  const { dryRun, redeliver } = options;
  if (entry.replayedTo)
    return { entry: entry.path, status: 'already_exists', path: entry.replayedTo };
  await claim(entry.size * (entry.sealed ? 2 : 1));
  const blob = await pipeline.lake.read(entry.path);
  if (blob === undefined) throw new LakegateError('not_found', 'The entry has been deleted.');
  // Unsealing works in place, and the sealed bytes are written again below.
  const body = entry.sealed
    ? unsealed(pipeline, { ...blob, bytes: new Uint8Array(blob.bytes) })
    : blob.bytes;
  const sent = { ...entry, id: unsealedId(pipeline, blob.metadata) ?? entry.id };
  const noted = blob.metadata.events;
  const kept: Submission = { ...submissionOf(sent, body), events: noted && JSON.parse(noted) };
  const isWebhook = entry.key === `webhook:${entry.stream.split('/')[0]}`;
  const submission = isWebhook ? await redeliver(kept, scope) : kept;
  const { events } = submission;
  const { status, path, suppressed, rejectedCount, quarantine } = await (events
    ? readmitEvents(pipeline, entry, { ...submission, events }, options)
    : admit(pipeline, submission, scope, dryRun));
  if (!dryRun && suppressed) {
    // Its other records have landed, or are in a new entry.
    await pipeline.lake.removeVersion(blob);
  } else if (!dryRun && path) {
    // An erasure finds an event in an excerpt by the rules that gave it its id, and in no webhook
    // that is kept under stand-ins. Each of those events is now in the lake or in an excerpt.
    const rules = kept.events && { events: JSON.stringify(events) };
    const metadata = { ...blob.metadata, ...rules, replayed_to: path };
    const nothing = new Uint8Array();
    const bytes =
      events && entry.lacks ? (Seal.on(pipeline, metadata)?.close(nothing) ?? nothing) : blob.bytes;
    await pipeline.lake.replace(
      entry.path,
      bytes,
      { contentType: blob.contentType, metadata },
      blob.etag
    );
    await wakeExpiry(pipeline, kept.stream, { isReplayed: true });
  }
  return { entry: entry.path, status, path, suppressed, rejectedCount, quarantine };
}

async function readmitEvents(
  pipeline: Pipeline,
  entry: Entry,
  { events, ...sent }: Submission & { events: KeptEvents },
  options: ReplayOptions
): Promise<Omit<Outcome, 'entry'> & { path: string }> {
  const { rules, hasId, isExcerpt, firstPosition, senderStreams } = events;
  if (events.isMalformed) throw new LakegateError(entry.code as ErrorCode, entry.message);
  const nonce = nonceOf(entry.path);
  const submission = {
    ...sent,
    id: hasId ? sent.id : undefined,
    rules,
    isExcerpt,
    firstPosition,
    nonce,
  };
  const open = async (stream: Stream): Promise<void> => {
    if (!options.isNamed && senderStreams?.every((each) => !matchesStream(each, stream))) {
      const message = `The key that sent it could not write to ${stream}. To land it there, replay this entry by its path.`;
      throw new LakegateError('forbidden', message);
    }
    await options.open?.(stream);
  };
  const scope = { background: options.background, open, senderStreams };
  const receipt = await admitEvents(pipeline, submission, scope, options.dryRun);
  return {
    status: statusOf(receipt),
    suppressed: receipt.suppressed,
    path: segmentsFolder(sent.stream),
    rejectedCount: receipt.rejectedCount,
    quarantine: receipt.quarantine?.[0],
  };
}

function submissionOf(entry: Entry, body: Uint8Array): Submission {
  const { id, key, contentType, contentEncoding, headers, lacks } = entry;
  const received = new Date(entry.received);
  return {
    stream: parseStream(entry.stream),
    id,
    sender: key,
    received,
    body,
    contentType,
    contentEncoding,
    headers,
    lacks,
  };
}
