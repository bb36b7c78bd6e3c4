import type { Lake } from '../../lake/lake.ts';
import { resumeListing } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import { landingOf, type PayloadLanded } from '../event.ts';
import type { Journal } from '../journal.ts';
import { readSweep } from './state.ts';

const PAGES_A_LOT = 10;
export const BLOBS_A_LOT = 1000 * PAGES_A_LOT;

/** As much of a stream's listing as is held in memory at once. */
export interface Lot {
  /** The payloads from the time asked for on. */
  readonly recent: PayloadLanded[];
  blobs: number;
  lastWritten: number;
  cursor: string | undefined;
}

export async function listLot(
  lake: Lake,
  stream: Stream,
  since: number,
  cursor: string | undefined
): Promise<Lot> {
  const lot: Lot = { recent: [], blobs: 0, lastWritten: 0, cursor };
  const prefix = `raw/${stream}/`;
  for (let count = 0; count < PAGES_A_LOT; count++) {
    const page = await (count === 0
      ? resumeListing(lake, prefix, { cursor })
      : lake.list(prefix, { cursor: lot.cursor }));
    for (const blob of page.items) {
      const event = landingOf(blob);
      if (event === undefined) continue;
      lot.lastWritten = Math.max(lot.lastWritten, +blob.modified);
      if (+blob.modified >= since || Date.parse(event.received) >= since) lot.recent.push(event);
    }
    lot.blobs += page.items.length;
    lot.cursor = page.cursor;
    if (lot.cursor === undefined) break;
  }
  return lot;
}

/** Counts those that the journal lacked. */
export function appendLandings(
  journal: Journal,
  stream: Stream,
  events: PayloadLanded[]
): Promise<number> {
  events.sort((a, b) => Date.parse(a.received) - Date.parse(b.received));
  // Not the blob's own time: a restore, or a copy of the lake, renews that long after the append.
  return journal.append(stream, events, new Date(events[0]?.received ?? 0));
}

/** Sweeps a lot now, up to its very latest payload. Gives a cursor if the stream has more. */
export async function sweepStream(
  journal: Journal,
  stream: Stream,
  cursor?: string
): Promise<string | undefined> {
  const { complete } = (await readSweep(journal.lake, stream)).value;
  const lot = await listLot(journal.lake, stream, complete, cursor);
  await appendLandings(journal, stream, lot.recent);
  return lot.cursor;
}
