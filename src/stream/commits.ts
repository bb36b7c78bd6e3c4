// A stream's journal as it lies in the lake: commits numbered from 1, with no gap, that never change.

import { LakegateError } from '../base/errors/error.ts';
import { createJson, readJson } from '../lake/json-blob.ts';
import type { Lake } from '../lake/lake.ts';
import { everyItem, streamsIn } from '../lake/pages.ts';
import type { Stream } from '../lake/stream.ts';
import type { JournalEvent } from './event.ts';

export const JOURNAL = 'system/journal/';

/** How far the clocks of two isolates, or of an isolate and the lake, are trusted to differ. */
export const CLOCK_SKEW_MS = 60_000;

/** Names count down, so the first of a listing is the newest. */
const LAST_VERSION = 999_999_999_999;
const READS_AT_ONCE = 6;

/** The API and the stored positions call a commit a segment. */
export interface Commit {
  readonly version: number;
  /** Never earlier than that of the commit before. */
  readonly time: string;
  readonly events: readonly JournalEvent[];
}

interface StoredCommit {
  readonly format: 1;
  readonly appended: string;
  readonly events: readonly JournalEvent[];
}

/** Just before an event. */
export interface Position {
  readonly segment: number;
  readonly index: number;
}

export interface Entry {
  readonly event: JournalEvent;
  readonly at: Position;
  readonly after: Position;
}

const folderOf = (stream: Stream): string => `${JOURNAL}${stream}/segments/`;

const pathOf = (stream: Stream, version: number): string =>
  `${folderOf(stream)}${String(LAST_VERSION - version).padStart(12, '0')}.json`;

/** Undefined past the end of the journal. */
export async function readCommit(
  lake: Lake,
  stream: Stream,
  version: number
): Promise<Commit | undefined> {
  const stored = await readJson<StoredCommit>(lake, pathOf(stream, version));
  return stored && { version, time: stored.value.appended, events: stored.value.events };
}

/** For a version that is known to have been committed. */
export async function requireCommit(lake: Lake, stream: Stream, version: number): Promise<Commit> {
  const commit = await readCommit(lake, stream, version);
  if (commit) return commit;
  const message = `${pathOf(stream, version)} has been deleted. Restore it.`;
  throw new LakegateError('state_unreadable', message);
}

/** False when another writer has taken this version. */
export function createCommit(
  lake: Lake,
  stream: Stream,
  { version, time, events }: Commit
): Promise<boolean> {
  const stored: StoredCommit = { format: 1, appended: time, events };
  return createJson(lake, pathOf(stream, version), stored);
}

/** Zero for an empty journal. Azure bills this listing as a write. */
export async function newestVersion(lake: Lake, stream: Stream): Promise<number> {
  const folder = folderOf(stream);
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor, limit: 1 }))) {
    return LAST_VERSION - Number.parseInt(path.slice(folder.length), 10);
  }
  return 0;
}

/** From `first` to `last`. It reads ever further ahead, since many readers stop after one or two. */
export async function* commitsBetween(
  lake: Lake,
  stream: Stream,
  first: number,
  last: number
): AsyncGenerator<Commit> {
  for (let next = first, count = 1; next <= last; count = Math.min(2 * count, READS_AT_ONCE)) {
    const versions = Array.from({ length: Math.min(count, last - next + 1) }, () => next++);
    yield* await Promise.all(versions.map((version) => requireCommit(lake, stream, version)));
  }
}

/** The events from a position on, up to the end of commit `last`. */
export async function* entriesFrom(
  lake: Lake,
  stream: Stream,
  from: Position,
  last: number
): AsyncGenerator<Entry> {
  for await (const { version, events } of commitsBetween(lake, stream, from.segment, last)) {
    for (const [index, event] of events.entries()) {
      if (version === from.segment && index < from.index) continue;
      const after =
        index + 1 < events.length
          ? { segment: version, index: index + 1 }
          : { segment: version + 1, index: 0 };
      yield { event, at: { segment: version, index }, after };
    }
  }
}

/** The first version up to `newest` that was committed from this time on, or else the next. */
export async function firstVersionSince(
  lake: Lake,
  stream: Stream,
  time: number,
  newest: number
): Promise<number> {
  let [low, high] = [1, newest + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const commit = await readCommit(lake, stream, middle);
    if (commit && Date.parse(commit.time) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const journalledStreams = (lake: Lake): AsyncGenerator<Stream> => streamsIn(lake, JOURNAL);
