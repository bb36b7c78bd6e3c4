// The rejected events of a request share an entry in quarantine, which is written again without the
// erased one. That comes before the segments, so that no replay lands it behind the erasure's back.

import pMap from 'p-map';
import { claim, withMemory } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import type { BlobInfo, Page } from '../../../lake/lake.ts';
import { nextBlobs, resumeListing } from '../../../lake/pages.ts';
import { isExcerpt, type WantedId, withoutId } from '../../../pipeline/events/excerpt.ts';
import { replaysUnderWay } from '../../../pipeline/replay-marks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { idSealsOf } from '../../../pipeline/stored-id.ts';
import { AT_ONCE } from '../blobs.ts';
import type { Phase } from './record.ts';
import { lastEventTime } from './scope.ts';

const ENTRIES_A_STEP = 500;
const BYTES_A_STEP = 16 * MIB;
/** As it is stored, unsealed, without the event, and sealed again. */
const COPIES = 4;

/** Ends with a pass that finds nothing, after the replays that may have read what one did find. */
export const eraseRejected: Phase = async (runtime, record) => {
  const { lake } = runtime;
  const { stream, place, dryRun, rejected: named = [] } = record;
  if (place.replays) {
    const underWay = await replaysUnderWay(lake, runtime.now());
    return place.replays.some((mark) => underWay.includes(mark)) ? undefined : {};
  }
  // A feed of mixed types keeps the events of all the source's streams.
  const folder = `quarantine/${stream.split('/')[0]}/`;
  const list = (cursor?: string): Promise<Page<BlobInfo>> =>
    resumeListing(lake, folder, { cursor, limit: ENTRIES_A_STEP });
  const isRead = (blob: BlobInfo): boolean =>
    isExcerpt(blob, stream) && Date.parse(blob.metadata.received ?? '') <= lastEventTime(record);
  const sizeOf = (blob: BlobInfo): number => (isRead(blob) ? blob.size : 0);
  const { items, cursor: page } = await nextBlobs(list, place.page, BYTES_A_STEP, sizeOf);
  const wanted = { stream, ids: record.ids, seals: await idSealsOf(runtime, stream) };
  const look = (entry: BlobInfo): Promise<string[]> =>
    withMemory(() => eraseIn(runtime, wanted, entry, !dryRun && named.includes(entry.path)));
  const found = (await pMap(items.filter(isRead), look, AT_ONCE)).flat();
  const rejected = [...new Set([...named, ...found])];
  // The record names an entry before it is changed.
  if (rejected.length > named.length) return { rejected, place };
  const hasFound = !dryRun && (place.hasFound || found.length > 0);
  if (page !== undefined) return { place: { page, hasFound } };
  if (!hasFound) return { phase: 'events' };
  return { place: { replays: await replaysUnderWay(lake, runtime.now()) } };
};

/** Gives its path if it held the event. One that changes meanwhile is left to the next pass. */
async function eraseIn(
  runtime: Runtime,
  wanted: WantedId,
  { path, size }: BlobInfo,
  mayChange: boolean
): Promise<string[]> {
  const { lake } = runtime;
  await claim(COPIES * size);
  const entry = await lake.read(path);
  const rest = entry && withoutId(runtime, entry, wanted);
  if (entry === undefined || rest === undefined) return [];
  if (!mayChange) return [path];
  if (rest === 'empty') await lake.remove(path);
  else await lake.replace(path, rest.bytes, { ...entry, metadata: rest.metadata }, entry.etag);
  return [path];
}
