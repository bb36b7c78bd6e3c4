// Which batch stands for a series and for a content. Only the batch with the stream's lock writes these.

import { sha256 } from '../../lake/digest.ts';
import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { nameOf } from '../../lake/paths.ts';
import type { Stream } from '../../lake/stream.ts';
import { BATCHES, INDEX, idInIndex, readBatch } from './log.ts';
import type { Entry, LoggedBatch } from './record.ts';

/** How many batches a new file is compared with, whatever their names. */
const RECENT_BATCHES = 16;

/** A batch that is done, under the name of its delivery. */
export interface Filed {
  readonly id: string;
  readonly name: string;
  readonly sender: string;
  readonly received: string;
}

export interface SeriesRecord {
  /** The newest delivery, whether it published or was a duplicate; or else a withdrawal. */
  readonly latest: { readonly id: string; readonly received: string };
  /** The batch whose rows stand. Unset when they are those of another series. */
  readonly published?: string | undefined;
}

interface PublishLock {
  readonly batch: string;
  /** A batch that was held takes the lock again once someone has decided on it. */
  readonly isDecided?: boolean;
  /** Unset under log format 1. */
  readonly before?: readonly string[];
}

type Found<Value> = Value & { entry(value: object): Entry };

const folderOf = (stream: Stream): string => `${BATCHES}ledger/${stream}/`;

async function look<Value>(lake: Lake, path: string): Promise<Found<{ value?: Value }>> {
  const stored = await readJson<Value>(lake, path);
  return { value: stored?.value, entry: (value) => ({ path, value, etag: stored?.etag }) };
}

export function write(lake: Lake, { path, value, etag }: Entry): Promise<boolean> {
  return writeJson(lake, path, { format: 1, ...value }, etag);
}

/** The last files whose names have this form in common, oldest first. */
export async function filesNamed(
  lake: Lake,
  stream: Stream,
  form: string
): Promise<Found<{ files: readonly Filed[] }>> {
  const path = `${folderOf(stream)}files/${sha256(form)}.json`;
  const { value, entry } = await look<{ files: Filed[] }>(lake, path);
  return { files: value?.files ?? [], entry };
}

/** Log format 1 kept the series of each exact name, by sender or, with `supersede`, for all. */
export async function filedInFormat1(lake: Lake, file: LoggedBatch): Promise<Filed[]> {
  const { stream, name, sender, keyId = sender } = file;
  const records = await Promise.all(
    [keyId, ''].map((owner) =>
      look<{ series: { id: string; since: string }[] }>(
        lake,
        `${folderOf(stream)}names/${nameOf(`${owner}\n${name}`)}.json`
      )
    )
  );
  return records
    .flatMap(({ value }) => value?.series.slice(-1) ?? [])
    .map(({ id, since }) => ({ id, name, sender, received: since }));
}

export function seriesRecordOf(
  lake: Lake,
  stream: Stream,
  series: string
): Promise<Found<{ value?: SeriesRecord }>> {
  return look(lake, `${folderOf(stream)}series/${series}.json`);
}

const nameOfDigest = (digest: string): string => nameOf(digest.replace(':', '-'));

/** Holds a mark for each series that has had a duplicate of another's file with this digest. */
export const repeatsOf = (stream: Stream, digest: string): string =>
  `${folderOf(stream)}repeats/${nameOfDigest(digest)}/`;

/**
 * The superseded batch that a delivery repeats, if an erasure has taken records from that. Any other
 * superseded file is published again when it is sent again.
 */
export async function erasedOriginalOf(
  lake: Lake,
  { stream, restores, replayOf, adds }: LoggedBatch,
  digest: string
): Promise<string | undefined> {
  if (restores || replayOf || adds === 'always') return undefined;
  const { value } = await look<{ batch: string }>(lake, contentPath(stream, digest));
  const batch = value && (await readBatch(lake, value.batch));
  return batch?.supersededBy && batch.erased?.records === 'some' ? batch.id : undefined;
}

const contentPath = (stream: Stream, digest: string): string =>
  `${folderOf(stream)}contents/${nameOfDigest(digest)}.json`;

/** The batch that published a file with this digest, unless it has been superseded since. */
export async function publisherOf(
  lake: Lake,
  stream: Stream,
  digest: string
): Promise<Found<{ batch?: LoggedBatch }>> {
  const { value, entry } = await look<{ batch: string }>(lake, contentPath(stream, digest));
  const batch = value && (await readBatch(lake, value.batch));
  return { batch: batch?.supersededBy ? undefined : batch, entry };
}

const lockOf = (lake: Lake, stream: Stream): Promise<Found<{ value?: PublishLock }>> =>
  look(lake, `${folderOf(stream)}turn.json`);

const isLockOf = ({ id, decision }: LoggedBatch, lock: PublishLock | undefined): boolean =>
  lock?.batch === id && (lock.isDecided || !decision);

export async function holdsLock(lake: Lake, batch: LoggedBatch): Promise<boolean> {
  return isLockOf(batch, (await lockOf(lake, batch.stream)).value);
}

/**
 * A stream's batches publish one at a time, and the lock lasts until its batch is closed. Gives the
 * last batches that published a file, newest first, or undefined if this one must wait.
 */
export async function acquireLock(
  lake: Lake,
  batch: LoggedBatch
): Promise<readonly string[] | undefined> {
  const { stream, id, decision } = batch;
  const { value, entry } = await lockOf(lake, stream);
  const isOwn = isLockOf(batch, value);
  if (isOwn && value?.before) return value.before;
  const holder = value && !isOwn ? await readBatch(lake, value.batch) : undefined;
  const endedWithHold = holder?.decision && !value?.isDecided;
  if (holder && !holder.isClosed && !endedWithHold) return undefined;
  // A run of holds or duplicates must not push out the batch that they resemble.
  const last = holder?.manifest && holder.series && !holder.duplicateOf ? [holder.id] : [];
  const earlier = value ? [...last, ...(value.before ?? (await newestIds(lake, stream)))] : [];
  const before = [...new Set(earlier)].filter((other) => other !== id).slice(0, RECENT_BATCHES);
  const lock: PublishLock = { batch: id, isDecided: decision !== undefined, before };
  return (await write(lake, entry(lock))) ? before : undefined;
}

async function newestIds(lake: Lake, stream: Stream): Promise<string[]> {
  const { items } = await lake.list(`${INDEX}${stream}/`, { limit: RECENT_BATCHES + 1 });
  return items.map(idInIndex);
}
