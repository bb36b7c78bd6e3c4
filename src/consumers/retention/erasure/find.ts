import pMap from 'p-map';
import { hasCode } from '../../../base/errors/error.ts';
import { HOUR_MS } from '../../../base/units.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { storedIdsOf } from '../../../pipeline/stored-id.ts';
import { type Batch, isAtRest, isHeld } from '../../../sources/batches/batch.ts';
import { decide } from '../../../sources/batches/corrections/decide.ts';
import { listBatches, readBatch } from '../../../sources/batches/log.ts';
import type { LoggedBatch } from '../../../sources/batches/record.ts';
import { close } from '../../../sources/batches/steps/close.ts';
import type { Delivery } from '../../../sources/webhooks/delivery.ts';
import { groupPrefix } from '../../../sources/webhooks/spool/entry.ts';
import type { SpoolBinding } from '../../../sources/webhooks/spool/spool.ts';
import { AT_ONCE, audited } from '../blobs.ts';
import { pagesOf } from '../pages.ts';
import { blobsOfBatch, findPayload } from './blobs-of.ts';
import type { Change, ErasureRecord } from './record.ts';

const BATCHES_A_STEP = 500;
const NEW_BATCHES_A_PAGE = 20;

/**
 * Replays share the file and duplicates hold a copy of it, so they are erased with the batch. So are
 * the batches of an archive's files.
 */
export async function findBatches(runtime: Runtime, record: ErasureRecord): Promise<Change> {
  const { lake } = runtime;
  const { id = '', stream, place } = record;
  const named = await readBatch(lake, id);
  if (named?.stream !== stream) return { phase: 'find' };
  const archive = named.archive ? await readBatch(lake, named.archive) : named;
  // Its file is still being split.
  if (archive?.files && !isAtRest(archive)) return undefined;
  const archived = await pMap(
    named.files ?? [],
    ({ batch }) => (batch ? readBatch(lake, batch) : undefined),
    AT_ONCE
  );
  const marks = new Set(
    [named, ...archived].flatMap((each) => [each?.file?.path, each?.file?.digest])
  );
  marks.delete(undefined);
  const page = await listBatches(lake, stream, { cursor: place.page, limit: BATCHES_A_STEP });
  const same = page.items.filter(({ file }) => marks.has(file?.path) || marks.has(file?.digest));
  if (!(await bringToEnd(runtime, record, same))) return undefined;
  const batches = [...new Set([id, ...record.batches, ...same.map((batch) => batch.id)])];
  return page.cursor ? { batches, place: { page: page.cursor } } : { batches, phase: 'find' };
}

/** Discards those that are held, so that nobody adds them midway. False while one is at work. */
async function bringToEnd(
  runtime: Runtime,
  { by, dryRun }: ErasureRecord,
  batches: readonly Batch[]
): Promise<boolean> {
  if (!batches.every(isAtRest)) return false;
  for (const { id } of dryRun ? [] : batches.filter(isHeld)) {
    const held = (await readBatch(runtime.lake, id)) as LoggedBatch;
    try {
      // Closing removes its staged parts, which no listing shows.
      await close(runtime, await decide(runtime, held, { action: 'discard', by }));
    } catch (error) {
      if (hasCode(error, 'batch_not_held')) return false;
      throw error;
    }
  }
  return true;
}

export async function findBlobs(runtime: Runtime, record: ErasureRecord): Promise<Change> {
  const { lake, now } = runtime;
  const { stream, id: given = '' } = record;
  // First, or a webhook that drains meanwhile would be in neither place when it is looked for.
  let spooled = 0;
  for (const id of await storedIdsOf(runtime, stream, given)) {
    spooled += await clearSpool(runtime, { ...record, id });
  }
  const began = now().toISOString();
  const found: BlobInfo[] = [];
  for (const id of new Set([given, ...record.batches])) {
    for (const page of await pagesOf(lake, stream, id)) found.push(page);
  }
  const { ids, blobs: ofPayload } = await findPayload(runtime, record);
  found.push(...ofPayload);
  for (const id of record.batches) found.push(...(await blobsOfBatch(lake, stream, id)));
  const blobs = [...new Map(found.map((blob) => [blob.path, audited(blob)])).values()];
  // Another isolate's clock may be ahead of this one.
  const upTo = blobs.reduce(
    (last, { received = '' }) => (received > last ? received : last),
    began
  );
  return { ids, blobs, upTo, spooled, phase: 'blobs' };
}

/**
 * What replays have put back since the blobs were found. It goes into the record, to be removed in
 * another round. What a producer has sent since then stays.
 */
export async function findReturned(runtime: Runtime, record: ErasureRecord): Promise<Change> {
  const { lake } = runtime;
  const { stream, upTo = '' } = record;
  const children = await laterBatches(lake, record);
  if (!(await bringToEnd(runtime, record, children))) return undefined;
  const { ids, blobs: present } = await findPayload(runtime, record);
  // An original has no time of its own, and belongs to whatever is in `raw/`.
  const hasLandedAnew = present.some(
    ({ path, metadata: { received = '' } }) => path.startsWith('raw/') && received > upTo
  );
  const found = present.filter(({ metadata: { received } }) =>
    received ? received <= upTo : !hasLandedAnew
  );
  for (const { id } of children) found.push(...(await blobsOfBatch(lake, stream, id)));
  const known = new Set(record.blobs.map(({ path, etag }) => path + etag));
  const returned = found.filter(({ path, etag }) => !known.has(path + etag)).map(audited);
  if (returned.length + children.length === 0) return { phase: 'rejected' };
  return {
    ids: [...new Set([...record.ids, ...ids])],
    batches: [...record.batches, ...children.map(({ id }) => id)],
    blobs: [...record.blobs, ...returned],
  };
}

/** A batch is in the index before it opens its file, so none that could read the file is missed. */
async function laterBatches(lake: Lake, record: ErasureRecord): Promise<Batch[]> {
  const { stream, batches, blobs, requested } = record;
  if (batches.length === 0) return [];
  const files = new Set(blobs.map(({ path }) => path));
  const found: Batch[] = [];
  const limit = NEW_BATCHES_A_PAGE;
  for await (const batch of everyItem((cursor) => listBatches(lake, stream, { cursor, limit }))) {
    // One whose caller broke off enters the index when the schedule restarts it.
    if (Date.parse(batch.created) < Date.parse(requested) - HOUR_MS) break;
    const { id, file, duplicateOf = '' } = batch;
    const hasFile = files.has(file?.path ?? '') || batches.includes(duplicateOf);
    if (hasFile && !batches.includes(id)) found.push(batch);
  }
  return found;
}

async function clearSpool(
  { env }: Runtime & Partial<SpoolBinding>,
  { stream, id, dryRun }: ErasureRecord
): Promise<number> {
  const bucket = env?.SPOOL;
  if (bucket === undefined) return 0;
  const [source, type] = stream.split('/');
  const prefix = groupPrefix({ source, type, id } as Delivery);
  let count = 0;
  let cursor: string | undefined;
  do {
    const page = await bucket.list({ prefix, ...(cursor && { cursor }) });
    const keys = page.objects.map(({ key }) => key);
    if (!dryRun && keys.length > 0) await bucket.delete(keys);
    count += keys.length;
    cursor = page.truncated ? page.cursor : undefined;
  } while (cursor !== undefined);
  return count;
}
