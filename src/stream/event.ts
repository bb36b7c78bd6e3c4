import { sha256 } from '../lake/digest.ts';
import type { BlobInfo, Lake } from '../lake/lake.ts';
import { headersOf } from '../lake/metadata.ts';
import { refuseNewer } from '../lake/stored-format.ts';
import type { EventKind } from '../operations/config/settings/sinks.ts';
import { isSegment, placeOf } from './events/paths.ts';

/** A payload's file in `raw/` joins the stream. `contract` is the version that it passed. */
export interface PayloadLanded {
  readonly kind: 'payload.landed';
  readonly path: string;
  readonly id: string;
  readonly digest: string;
  readonly received: string;
  readonly contract?: string | undefined;
  /** Those that were kept with a webhook. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** For a segment of events, how many it was written with. */
  readonly events?: number | undefined;
}

/** `subject` tells an event from others of its kind. `data` goes out in notices: it holds no payload. */
interface Occurred<Kind, Data = unknown> {
  readonly kind: Kind;
  readonly subject: string;
  readonly time: string;
  readonly data: Readonly<Record<string, unknown> & Data>;
}

/** The parts that the manifest lists join the stream, and those of the superseded batches leave it. */
export type BatchDone = Occurred<
  'batch.done',
  { manifest?: string | undefined; supersedes?: readonly string[] | undefined }
>;

export type Occurrence = BatchDone | Occurred<Exclude<EventKind, 'payload.landed' | 'batch.done'>>;

export type JournalEvent = PayloadLanded | Occurrence;

export const EVENT_ID_LENGTH = 32;

const SEGMENT_MARK = 's';
const SHARD_ID_LENGTH = 20;

/** The same for every report of one event. An id that lands again after erasure is a new event. */
export function eventId(stream: string, event: JournalEvent): string {
  const place =
    event.kind === 'payload.landed' && event.events !== undefined && placeOf(event.path);
  if (place) {
    const shard = (SEGMENT_MARK + sha256(JSON.stringify(place.shard))).slice(0, SHARD_ID_LENGTH);
    return shard + String(place.number).padStart(EVENT_ID_LENGTH - SHARD_ID_LENGTH, '0');
  }
  const identity = event.kind === 'payload.landed' ? [event.path, event.received] : [event.subject];
  return sha256(JSON.stringify([stream, event.kind, ...identity])).slice(0, EVENT_ID_LENGTH);
}

/** A segment's event id shows its shard and its number, so an index need only keep ranges of those. */
export function segmentNamedBy(id: string): { shard: string; number: number } | undefined {
  if (!id.startsWith(SEGMENT_MARK)) return undefined;
  return { shard: id.slice(0, SHARD_ID_LENGTH), number: Number(id.slice(SHARD_ID_LENGTH)) };
}

/** Undefined for a batch's files, and for anything that the pipeline did not write. */
export function landingOf({
  path,
  metadata,
}: Pick<BlobInfo, 'path' | 'metadata'>): PayloadLanded | undefined {
  const { id, digest, received, contract } = metadata;
  const isOfEvents = metadata.events !== undefined && isSegment(path);
  if (!id || !digest || !received || !(isOfEvents || path.split('/').length === 4))
    return undefined;
  refuseNewer(path, metadata.form);
  return {
    kind: 'payload.landed',
    path,
    id,
    digest,
    received,
    contract,
    headers: headersOf(metadata),
    ...(isOfEvents && { events: Number(metadata.events) }),
  };
}

export async function landingAt(lake: Lake, path: string): Promise<PayloadLanded | undefined> {
  const blob = await lake.head(path);
  return blob && landingOf(blob);
}
