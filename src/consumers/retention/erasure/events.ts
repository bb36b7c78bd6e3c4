// An event shares its segment with others, so the segment is written again without it. Only the
// segments themselves know of an event that is older than the window, so each of them is read.

import pMap from 'p-map';
import { withMemory } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import { digestOf } from '../../../lake/digest.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import type { BlobInfo, Lake, Page } from '../../../lake/lake.ts';
import { nextBlobs, resumeListing } from '../../../lake/pages.ts';
import { isSegment, segmentsFolder } from '../../../stream/events/paths.ts';
import { eventsIn, idsIn, indexOf, withoutEvents } from '../../../stream/events/segment.ts';
import { type Segment, withSegment } from '../../records/segments.ts';
import { AT_ONCE } from '../blobs.ts';
import type { EventPlace } from '../shapes.ts';
import type { Phase } from './record.ts';
import { lastEventTime, withPlaces } from './scope.ts';

const SEGMENTS_A_STEP = 500;
const BYTES_A_STEP = 64 * MIB;
/** The events, those that are kept, and the new segment. */
const COPIES_WHILE_REWRITTEN = 3;

export const findEvents: Phase = async ({ lake }, record) => {
  const { stream, place } = record;
  const ids = new Set(record.ids);
  const last = lastEventTime(record);
  const placesIn = ({ path, bytes }: Segment): EventPlace[] => {
    if (!idsIn(indexOf(bytes)).some((id) => id !== undefined && ids.has(id))) return [];
    return eventsIn(bytes)
      .filter(({ id, received }) => ids.has(id) && Date.parse(received) <= last)
      .map(({ ordinal }) => ({ path, ordinal }));
  };
  const list = (cursor?: string): Promise<Page<BlobInfo>> =>
    resumeListing(lake, segmentsFolder(stream), { cursor, limit: SEGMENTS_A_STEP });
  const { items, cursor: page } = await nextBlobs(list, place.page, BYTES_A_STEP);
  const found = await pMap(
    items.filter(({ path }) => isSegment(path)),
    async ({ path }) => (await withMemory(() => withSegment(lake, path, placesIn))) ?? [],
    AT_ONCE
  );
  const events = withPlaces(record.events, found.flat());
  return page === undefined ? { events, phase: 'segments' } : { events, place: { page } };
};

/** An id lands once in a window, so they are few. */
export const rewriteSegments: Phase = async ({ lake }, { events = [], dryRun }) => {
  for (const path of new Set(dryRun ? [] : events.map((event) => event.path))) {
    const ordinals = new Set(events.flatMap((event) => (event.path === path ? event.ordinal : [])));
    const rewrite = (segment: Segment): Promise<void> => rewriteWithout(lake, segment, ordinals);
    await withSegment(lake, path, rewrite, COPIES_WHILE_REWRITTEN);
  }
  return { phase: 'zone' };
};

async function rewriteWithout(
  lake: Lake,
  { path, bytes, contentType, metadata, etag }: Segment,
  ordinals: ReadonlySet<number>
): Promise<void> {
  const ids = idsIn(indexOf(bytes));
  if ([...ordinals].every((ordinal) => ids[ordinal] === undefined)) return;
  const rest = withoutEvents(bytes, ordinals);
  const options = { contentType, metadata: { ...metadata, digest: digestOf(rest) } };
  if (!(await lake.replace(path, rest, options, etag))) throw new BlobChanged();
}
