import type { Lake } from '../../../lake/lake.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Hold } from '../batch.ts';
import {
  erasedOriginalOf,
  publisherOf,
  repeatsOf,
  type SeriesRecord,
  seriesRecordOf,
} from '../ledger.ts';
import { readBatch } from '../log.ts';
import type { Entry, LoggedBatch, Outcome } from '../record.ts';
import { EarlierFiles, isOfFormat1 } from './earlier.ts';
import { hold } from './hold-messages.ts';
import { hasUnknownColumns, holdAsCorrection } from './holds.ts';
import { isOlder, type Lineage, lineageOf, pastRetries, sentOf } from './lineage.ts';
import { revivalOf } from './revival.ts';
import { seriesBySetting, seriesOfRetry } from './series.ts';

export const publishes = ({ duplicateOf, supersededBy }: Outcome): boolean =>
  !duplicateOf && !supersededBy;

export async function outcomeOfReplay({ lake }: Runtime, batch: LoggedBatch): Promise<Outcome> {
  const parent = await readBatch(lake, batch.replayOf as string);
  return { supersededBy: parent?.supersededBy, supersedes: [], entries: [] };
}

/** Nothing goes if a correction has taken the batch's rows away meanwhile. */
export async function outcomeOfWithdrawal(runtime: Runtime, batch: LoggedBatch): Promise<Outcome> {
  const { id, stream, created, withdraws } = batch;
  const { series = '' } = (await readBatch(runtime.lake, withdraws as string)) ?? {};
  const record = await seriesRecordOf(runtime.lake, stream, series);
  if (record.value?.published !== withdraws) return { supersedes: [], entries: [] };
  const entries = [record.entry({ latest: { id, received: created } })];
  return { ...(await removalOf(runtime, withdraws)), entries };
}

/** `recent` are the batches that published the stream's last files. */
export async function outcomeOfFile(
  runtime: Runtime,
  batch: LoggedBatch,
  recent: readonly string[]
): Promise<Outcome | Hold> {
  const { lake } = runtime;
  const { id, stream, received } = batch;
  const digest = batch.file?.digest as string;
  const content = await publisherOf(lake, stream, digest);
  const erased = content.batch ? undefined : await erasedOriginalOf(lake, batch, digest);
  if (erased) return { duplicateOf: erased, supersedes: [], entries: [] };
  const original = batch.adds === 'always' ? undefined : content.batch;
  const duplicateOf = original?.id;
  const lineage = await lineageOf(lake, batch);
  const filing = await seriesOf(runtime, lineage, original, recent);
  if ('reason' in filing) return filing;

  const { series } = filing;
  const record = await seriesRecordOf(lake, stream, series);
  const newer = record.value && (await newerThan(lake, lineage, record.value));
  if (newer) {
    const unused = { series, supersedes: [], entries: [] };
    if (duplicateOf) return { ...unused, duplicateOf };
    // If it was to revive these bytes, another series may still need them.
    const revival = batch.replayOf ? (await revivalOf(runtime, batch)).revival : undefined;
    return { ...unused, supersededBy: newer, revival };
  }

  const { published } = record.value ?? {};
  const stays = published !== undefined && published === duplicateOf;
  const standing = stays ? published : duplicateOf ? undefined : id;
  const entries = [
    ...filing.entries,
    record.entry({ latest: { id, received }, published: standing }),
  ];
  if (!duplicateOf) entries.push(content.entry({ batch: id }));
  if (!standing) {
    entries.push({ path: repeatsOf(stream, digest) + series, value: {}, etag: undefined });
  }
  const correction = batch.corrects && !batch.restores ? batch : undefined;
  const removal = await removalOf(runtime, stays ? undefined : published, correction);
  return { ...removal, series, duplicateOf, entries: [...entries, ...removal.entries] };
}

/** The file's series, and the writes that file it under its name. Or else why it must wait. */
async function seriesOf(
  { lake, config }: Runtime,
  lineage: Lineage,
  original: LoggedBatch | undefined,
  recent: readonly string[]
): Promise<{ series: string; entries: Entry[] } | Hold> {
  const { root: file, batches } = lineage;
  const batch = batches[0] as LoggedBatch;
  if (batch.adds) return { series: lineage.series ?? file.id, entries: [] };
  const settings = settingsOf(config, batch.stream);
  const earlier = await EarlierFiles.of(lake, file, recent);
  const arrival = { file, content: original ?? batch, earlier };
  const sent = sentOf(lineage);
  const isRereading = batches.slice(0, batches.indexOf(sent) + 1).some(({ series }) => series);
  const isDecided = sent.decision !== undefined && sent.decision.action !== 'discard';
  const mayHold = !original && !isDecided && !isRereading;

  const isAdded = file.decision?.action === 'add';
  const joined =
    lineage.series ??
    (isAdded ? undefined : await seriesBySetting(arrival, settings.supersede)) ??
    (original && (await seriesOfRetry(arrival)));
  if (mayHold && typeof joined === 'object') return joined;
  const series = typeof joined === 'string' ? joined : file.id;
  // A delivery is filed once, and log format 1 has filed none.
  const isFiled = lineage.series && !isOfFormat1(file);
  const entries = isFiled ? [] : earlier.entriesFor(file.series ? file.id : batch.id);
  const filing = { series, entries };
  if (!mayHold) return filing;

  const { published } = (await seriesRecordOf(lake, batch.stream, series)).value ?? {};
  if (hasUnknownColumns(batch, earlier, settings)) {
    return hold('unknown_columns', published ? await readBatch(lake, published) : undefined);
  }
  if (published) return filing;
  return (await holdAsCorrection({ ...arrival, series, settings })) ?? filing;
}

/** The series' batch that this one must not replace, if there is one. */
async function newerThan(
  lake: Lake,
  lineage: Lineage,
  { latest, published }: SeriesRecord
): Promise<string | undefined> {
  // A retry of a file does not make a correction of that file an old one.
  const { corrects } = sentOf(lineage);
  const id = (corrects && published) || latest.id;
  const other = await readBatch(lake, id);
  if (other === undefined || other.withdraws) return undefined;
  const others = await lineageOf(lake, other);
  const isOld = corrects
    ? isOlder(await pastRetries(lake, lineage), await pastRetries(lake, others))
    : isOlder(lineage, others);
  return isOld ? id : undefined;
}

/** A batch goes with those that published its rejected rows. A duplicate of it may then be read. */
async function removalOf(
  runtime: Runtime,
  id: string | undefined,
  correction?: LoggedBatch
): Promise<Outcome> {
  const first = id === undefined ? undefined : await readBatch(runtime.lake, id);
  const supersedes: string[] = [];
  for (let batch = first; batch?.state === 'done'; ) {
    supersedes.push(batch.id);
    batch = batch.replayedBy ? await readBatch(runtime.lake, batch.replayedBy) : undefined;
  }
  return { supersedes, entries: [], ...(first && (await revivalOf(runtime, first, correction))) };
}
