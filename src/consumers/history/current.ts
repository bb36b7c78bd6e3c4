// Which of an entity's entries is its current version, by the rule that the table and the sinks follow.

import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { readBatch } from '../../sources/batches/log.ts';
import { partPath } from '../../sources/batches/manifest.ts';
import { requireCommit } from '../../stream/commits.ts';
import type { JournalEvent } from '../../stream/event.ts';
import { sortable } from '../records/ranks.ts';
import { isNewer, newestOf, type Version } from '../records/versions.ts';
import type { Entry } from './entry.ts';

type Placed = Version & { readonly entry: Entry };

export async function currentOf(
  lake: Lake,
  stream: Stream,
  entries: readonly Entry[]
): Promise<Entry | undefined> {
  const pathOf = livePaths(lake, stream);

  /** The index holds no path, so the journal is asked only until one entry is known to be the newest. */
  async function newestAmong(some: readonly Entry[]): Promise<Placed | undefined> {
    const sorted = some
      .map((entry) => ({ entry, order: entry.rank ? sortable(entry.rank) : '' }))
      .sort(
        (a, b) =>
          Number(a.order < b.order) - Number(a.order > b.order) || b.entry.time - a.entry.time
      );
    let newest: (Placed & { order: string }) | undefined;
    for (const { entry, order } of sorted) {
      if (newest && (order !== newest.order || entry.time !== newest.entry.time)) break;
      const path = await pathOf(entry);
      if (path === undefined) continue;
      const received = new Date(entry.time).toISOString();
      const placed = { entry, order, rank: entry.rank, received, path, ordinal: entry.position[3] };
      if (!newest || isNewer(placed, newest)) newest = placed;
    }
    return newest;
  }

  const counted = entries.filter(({ kind }) => kind !== 'unordered');
  const ranked = await newestAmong(counted.filter(({ rank }) => rank));
  const unranked = await newestAmong(counted.filter(({ rank }) => !rank));
  return newestOf({ ranked, unranked })?.entry;
}

/** Gives no path for a row of a batch whose rows do not count. It reads each event once. */
function livePaths(lake: Lake, stream: Stream): (entry: Entry) => Promise<string | undefined> {
  const known = new Map<string, JournalEvent | undefined>();
  const liveEvent = async (segment: number, index: number): Promise<JournalEvent | undefined> => {
    const event = (await requireCommit(lake, stream, segment)).events[index] as JournalEvent;
    if (event.kind === 'payload.landed') return event;
    const batch = await readBatch(lake, event.subject);
    return batch?.supersededBy || batch?.duplicateOf ? undefined : event;
  };
  return async ({ position: [segment, index, part] }) => {
    const name = `${segment} ${index}`;
    if (!known.has(name)) known.set(name, await liveEvent(segment, index));
    const event = known.get(name);
    if (event?.kind === 'payload.landed') return event.path;
    return event && partPath({ stream, id: event.subject }, part);
  };
}
