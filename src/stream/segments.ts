import { createJson, readJson } from '../lake/json-blob.ts';
import type { Lake } from '../lake/lake.ts';
import { everyItem, streamsIn } from '../lake/pages.ts';
import type { Stream } from '../lake/stream.ts';
import type { JournalEvent } from './event.ts';

export const JOURNAL = 'system/journal/';

/** Names count down, so the first of a listing is the newest. */
const LAST_SEQUENCE = 999_999_999_999;

/** A stream's segments are numbered from 1 with no gap, and never change. */
export interface Segment {
  readonly format: 1;
  /** Never earlier than the segment's before it. */
  readonly appended: string;
  readonly events: readonly JournalEvent[];
}

const folderOf = (stream: Stream): string => `${JOURNAL}${stream}/segments/`;

const pathOf = (stream: Stream, sequence: number): string =>
  `${folderOf(stream)}${String(LAST_SEQUENCE - sequence).padStart(12, '0')}.json`;

/** Undefined past the end of the journal. */
export async function readSegment(
  lake: Lake,
  stream: Stream,
  sequence: number
): Promise<Segment | undefined> {
  return (await readJson<Segment>(lake, pathOf(stream, sequence)))?.value;
}

/** For polling: Azure bills the listing behind `newestSequence` as a write. */
export async function hasSegment(lake: Lake, stream: Stream, sequence: number): Promise<boolean> {
  return (await lake.head(pathOf(stream, sequence))) !== undefined;
}

/** False when another writer has taken this number. */
export function createSegment(
  lake: Lake,
  stream: Stream,
  sequence: number,
  segment: Segment
): Promise<boolean> {
  return createJson(lake, pathOf(stream, sequence), segment);
}

/** Zero for an empty journal. */
export async function newestSequence(lake: Lake, stream: Stream): Promise<number> {
  const folder = folderOf(stream);
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor, limit: 1 }))) {
    return LAST_SEQUENCE - Number.parseInt(path.slice(folder.length), 10);
  }
  return 0;
}

/** The first of the segments up to `newest` that was appended from this time on, or the next. */
export async function firstSegmentSince(
  lake: Lake,
  stream: Stream,
  time: number,
  newest: number
): Promise<number> {
  let [low, high] = [1, newest + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const segment = await readSegment(lake, stream, middle);
    if (segment && Date.parse(segment.appended) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const journalledStreams = (lake: Lake): AsyncGenerator<Stream> => streamsIn(lake, JOURNAL);
