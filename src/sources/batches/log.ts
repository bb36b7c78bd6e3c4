import pMap, { pMapSkip } from 'p-map';
import { changeJson, createJson, readJson } from '../../lake/json-blob.ts';
import type { Lake, ListOptions, Page } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { BATCH_ID, type Batch, type Decision, NO_ROWS, shown } from './batch.ts';
import type { Bookkeeping, LoggedBatch } from './record.ts';

export const BATCHES = 'system/batches/';
/** An empty mark for each batch that has work left, so that recovery never lists the rest. */
export const OPEN = `${BATCHES}open/`;

/** Names count down from the year 2286, so that a listing starts with the newest. */
const LAST_MILLISECOND = 9_999_999_999_999;

/** Format 2 added holds, which a reader of format 1 would publish, and withdrawals. */
const USUAL_FORMAT = 2;
/** Only while a batch has a checkpoint, or an archive to split, that a reader of format 2 would misread. */
const FORMAT = 3;

const pathOf = (id: string): string => `${BATCHES}log/${id}.json`;

export const INDEX = `${BATCHES}index/`;
const HELD = `${BATCHES}held/`;

/** The start of a name that sorts later the earlier its time is. */
export const countdown = (time: string): string =>
  String(LAST_MILLISECOND - Date.parse(time)).padStart(13, '0');

export async function readBatch(lake: Lake, id: string): Promise<LoggedBatch | undefined> {
  if (!BATCH_ID.test(id)) return undefined;
  return (await readJson<LoggedBatch>(lake, pathOf(id), FORMAT))?.value;
}

/**
 * Stores what `change` makes of the batch, and returns the batch as it then stands. `change` runs
 * again when another writer came first, and returns `undefined` to leave the batch as it is.
 */
export async function changeBatch(
  { lake, now }: { lake: Lake; now: () => Date },
  id: string,
  change: (batch: LoggedBatch | undefined) => (Batch & Bookkeeping) | undefined
): Promise<LoggedBatch | undefined> {
  if (!BATCH_ID.test(id)) return undefined;
  const changeStored = (stored: LoggedBatch | undefined): LoggedBatch | undefined => {
    const changed = change(stored);
    if (changed === undefined) return undefined;
    const { work } = changed;
    const repeats = work?.phase === 'read' && work.repeated !== undefined;
    const format = repeats || work?.phase === 'split' ? FORMAT : USUAL_FORMAT;
    return { ...changed, format, updated: now().toISOString() };
  };
  return changeJson(lake, pathOf(id), changeStored, FORMAT);
}

export async function markErased(
  runtime: { lake: Lake; now: () => Date },
  id: string,
  erasure: string,
  records: 'all' | 'some'
): Promise<void> {
  const erased = { erasure, time: runtime.now().toISOString(), records };
  await changeBatch(runtime, id, (batch) =>
    batch && batch.erased?.erasure !== erasure && batch.erased?.records !== 'all'
      ? { ...batch, erased }
      : undefined
  );
}

/** The work after a hold has a mark of its own, which a late runner of the first cannot remove. */
export const openMark = (id: string, decision?: Decision): string =>
  `${OPEN}${id}${decision ? '.decided' : ''}`;

export async function markOpen(lake: Lake, id: string, decision?: Decision): Promise<void> {
  await createJson(lake, openMark(id, decision), { format: 1 });
}

const entryOf = ({ id, stream, created }: Batch): string => `${stream}/${countdown(created)}.${id}`;

export async function addToIndex(lake: Lake, batch: Batch): Promise<void> {
  await createJson(lake, INDEX + entryOf(batch), { format: 1 });
}

/** A hold never expires, so it must be found behind any number of later batches. */
export const heldMark = (batch: Batch): string => HELD + entryOf(batch);

/** Logs and starts a batch that needs no upload. Of several calls for one id, the first counts. */
export async function startBatch(
  runtime: Runtime,
  facts: Omit<Batch, 'state' | 'created' | 'rows' | 'outputs'> & Bookkeeping
): Promise<LoggedBatch> {
  const created = runtime.now().toISOString();
  await markOpen(runtime.lake, facts.id, facts.decision);
  const batch = (await changeBatch(runtime, facts.id, (logged) =>
    logged ? undefined : { ...facts, created, state: 'received', rows: NO_ROWS, outputs: [] }
  )) as LoggedBatch;
  await addToIndex(runtime.lake, batch);
  await runtime.startJob('batch', batch.id);
  return batch;
}

export const idInIndex = ({ path }: { path: string }): string =>
  path.slice(path.lastIndexOf('.') + 1);

/** A stream's batches, or its held ones, newest first and without their bookkeeping. */
export async function listBatches(
  lake: Lake,
  stream: Stream,
  { state, ...options }: ListOptions & { readonly state?: 'held' | undefined }
): Promise<Page<Batch>> {
  const { items, cursor } = await lake.list(`${state ? HELD : INDEX}${stream}/`, options);
  const batchAt = async (entry: { path: string }): Promise<Batch | typeof pMapSkip> => {
    const batch = await readBatch(lake, idInIndex(entry));
    return batch && (!state || batch.state === state) ? shown(batch) : pMapSkip;
  };
  return { items: await pMap(items, batchAt, { concurrency: 6 }), cursor };
}

/** The batch or, if it failed or was restored, the last that has read its whole file again. */
export async function lastAttemptOf(lake: Lake, id: string): Promise<LoggedBatch | undefined> {
  const batch = await readBatch(lake, id);
  const later = batch?.state === 'failed' ? batch.replayedBy : batch?.restoredBy;
  return (later && (await lastAttemptOf(lake, later))) || batch;
}
