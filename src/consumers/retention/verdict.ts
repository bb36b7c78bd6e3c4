import type { BlobInfo, Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Rule, RuleName } from '../../operations/config/settings/retention.ts';
import { seriesRecordOf } from '../../sources/batches/ledger.ts';
import { readBatch } from '../../sources/batches/log.ts';
import type { LoggedBatch } from '../../sources/batches/record.ts';
import { CLOCK_SKEW_MS, readCommit } from '../../stream/commits.ts';
import type { JournalEvent, PayloadLanded } from '../../stream/event.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { awaitedConsumers } from './acknowledge.ts';
import { blobsUnder, originalsOf } from './blobs.ts';
import type { ConsumerStatus } from './consumer-status.ts';
import type { Gates } from './gates.ts';
import { pagesDueWith } from './pages.ts';

/** One rule, at one segment that is old enough and that every reader has passed. */
export interface RuleContext {
  readonly lake: Lake;
  readonly stream: Stream;
  readonly name: RuleName;
  readonly rule: Rule;
  readonly gates: Gates;
  readonly segment: number;
  readonly status: ConsumerStatus | undefined;
  isOld(time: Date): boolean;
  /** Whether retention itself deleted this blob of the segment. */
  wasDeleted(path: string): Promise<boolean>;
}

/** The blobs to delete, or why the event must be looked at again later. */
export type Verdict = readonly BlobInfo[] | string;

const UNREADABLE = 'Compaction could not read it.';
const LOST = 'Its blob in raw/ is missing.';

/** The originals that a payload with this extension can come from. */
const ORIGINALS: Readonly<Record<string, RegExp>> = {
  json: /\.(json5?|confluent|xml)(\.sealed)?$/,
  ndjson: /\.([ct]sv|ndjson|avro|xlsx|xml|parquet)(\.sealed)?$/,
  yaml: /\.yaml(\.sealed)?$/,
};

export async function verdictOn(
  context: RuleContext,
  event: JournalEvent,
  index: number
): Promise<Verdict> {
  const { rule, gates, segment } = context;
  const isPayload = event.kind === 'payload.landed';
  if (isPayload ? rule.afterDays === undefined : event.kind !== 'batch.done') return [];
  const verdict = await (isPayload ? onPayload(context, event) : onBatch(context, event.subject));
  // With nothing to delete there is nothing to hold.
  return verdict.length === 0 ? verdict : (owedTo(gates, segment, index) ?? verdict);
}

async function onBatch(context: RuleContext, id: string): Promise<Verdict> {
  const { lake } = context;
  const batch = await readBatch(lake, id);
  if (batch?.file === undefined) return [];
  if (context.name === 'originals') return onFile(context, batch, batch.file.path);
  const blobs = await blobsUnder(lake, `raw/${batch.stream}/${batch.id}/`);
  if (blobs.length === 0) return [];
  return (await objection(context, batch)) ?? (await correctionOwed(context, batch)) ?? blobs;
}

/** A sink learns from a superseded batch's parts which rows to remove. */
async function correctionOwed(
  { lake, stream, gates }: RuleContext,
  { supersededBy }: LoggedBatch
): Promise<string | undefined> {
  const correction = supersededBy && (await readBatch(lake, supersededBy));
  if (!correction) return undefined;
  // Its place in the journal is unknown, but it was there before the batch was closed.
  const closed = Date.parse(correction.updated) + CLOCK_SKEW_MS;
  for (const { sink, through } of gates.sinks) {
    const owed = await readCommit(lake, stream, through + 1);
    if (!correction.isClosed || (owed && Date.parse(owed.time) <= closed)) {
      return `Deliveries to ${sink} are open up to its correction, ${correction.id}.`;
    }
  }
  return undefined;
}

function owedTo({ sinks }: Gates, segment: number, index: number): string | undefined {
  for (const { sink, stateOf } of sinks) {
    const state = stateOf(segment, index);
    if (state === 'dead') return `It is in a dead letter of ${sink}.`;
    if (state === 'pending') return `It is not yet delivered to ${sink}.`;
  }
  return undefined;
}

async function onPayload(context: RuleContext, event: PayloadLanded): Promise<Verdict> {
  const { lake, stream, gates } = context;
  const { id, path, received, digest } = event;
  if (isSegment(path)) return onSegment(context, path);
  const kind = ORIGINALS[path.slice(path.lastIndexOf('.') + 1)];
  const isOfRaw = context.name === 'raw';
  const listed = isOfRaw ? [] : await originalsOf(lake, stream, id);
  const originals = listed.filter((blob) => kind?.test(blob.path));
  if (!isOfRaw && originals.length === 0) return [];
  const raw = await lake.head(path);
  if (raw === undefined && isOfRaw) return [];
  // A later landing of the id has its own event, and its own age.
  if (raw && (raw.metadata.received !== received || raw.metadata.digest !== digest)) return [];
  if (gates.unreadable.has(path)) return UNREADABLE;
  if (raw === undefined && !(await context.wasDeleted(path))) return LOST;
  const blobs = raw && isOfRaw ? [raw] : originals;
  return blobs.every(({ modified }) => context.isOld(modified)) ? blobs : 'It was written again.';
}

/** Events have no originals. An erasure may have rewritten the segment, which keeps its age. */
async function onSegment({ lake, name, gates }: RuleContext, path: string): Promise<Verdict> {
  const blob = name === 'raw' ? await lake.head(path) : undefined;
  if (blob === undefined) return [];
  return gates.unreadable.has(path) ? UNREADABLE : [blob];
}

/** Replays and restorations share their batch's file, so it goes with the last of them. */
async function onFile(context: RuleContext, batch: LoggedBatch, path: string): Promise<Verdict> {
  const { lake, gates, segment } = context;
  const file = await lake.head(path);
  if (file === undefined) return [];
  const restoration = await restorationOf(lake, batch);
  if (restoration) return restoration.state === 'done' ? [] : 'A restoration needs the file.';
  if (batch.replayedBy) {
    const child = await readBatch(lake, batch.replayedBy);
    if (child?.state === 'done') return [];
    if (child?.state !== 'failed' || !batch.supersededBy) return 'A replay needs the file.';
  }
  if (batch.duplicateOf && batch.series) {
    const { value } = await seriesRecordOf(lake, batch.stream, batch.series);
    if (value?.latest.id === batch.id && !value.published) {
      return `The file is read if batch ${batch.duplicateOf}, which it repeats, is superseded.`;
    }
  }
  if (batch.rows.rejected > 0 && !batch.supersededBy && !batch.duplicateOf) {
    return 'Its rejected rows need the file for a replay.';
  }
  // Where in the journal the earlier batches are is unknown, so all of it must be delivered.
  const owed = batch.replayOf && gates.sinks.find(({ through }) => through < segment);
  if (owed) return `Earlier deliveries to ${owed.sink} are open.`;
  let first = batch.id;
  for (let each: LoggedBatch | undefined = batch; each; ) {
    first = each.id;
    const reason = each.state === 'done' && (await objection(context, each));
    if (reason) return reason;
    each = each.replayOf ? await readBatch(lake, each.replayOf) : undefined;
  }
  const own = batch.duplicateOf ? [] : batch.outputs;
  const present = own.length > 0 ? await blobsUnder(lake, `raw/${batch.stream}/${batch.id}/`) : [];
  for (const part of own) {
    if (!present.some((blob) => blob.path === part) && !(await context.wasDeleted(part))) {
      return LOST;
    }
  }
  const pages = await pagesDueWith(lake, batch.stream, first, path);
  return typeof pages === 'string' ? pages : [...pages, file];
}

/** The batch that reads the file anew in place of this one, or of one whose rows this replays. */
async function restorationOf(
  lake: Lake,
  { restoredBy, restores, replayOf }: LoggedBatch
): Promise<Pick<LoggedBatch, 'state'> | undefined> {
  // One that is named and not logged is about to be.
  if (restoredBy) return (await readBatch(lake, restoredBy)) ?? { state: 'received' };
  const parent = replayOf && !restores ? await readBatch(lake, replayOf) : undefined;
  return parent && restorationOf(lake, parent);
}

async function objection(context: RuleContext, batch: LoggedBatch): Promise<string | undefined> {
  if (batch.outputs.some((path) => context.gates.unreadable.has(path))) return UNREADABLE;
  const awaited = await awaitedConsumers(context.lake, batch, context.rule.acknowledgedBy);
  if (awaited.length > 0) return `It is not yet acknowledged by ${awaited.join(', ')}.`;
  return context.status?.objection(batch);
}
