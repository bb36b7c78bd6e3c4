import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { createJson, readJson } from '../lake/json-blob.ts';
import type { Lake } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import { EVENT_ID_LENGTH, eventId, type JournalEvent } from './event.ts';
import { JOURNAL, readSegment } from './segments.ts';

/** Far back, the ids of so many segments are read from one summary. */
const BLOCK = 128;
/** Every append looks back over a minute. At 1,000 events a second, this holds two. */
const CACHED_BYTES = 4 * 2 ** 20;
const BYTES_BESIDE_IDS = 300;
const READS_AT_ONCE = 6;

/** The ids in a run of segments, and when its first and last were appended. */
interface Summary {
  readonly format: 1;
  readonly from: string;
  readonly to: string;
  /** Joined: as an array, they would take three times the memory. */
  readonly ids: string;
}

/** The segments after one number and up to another. */
export interface Stretch {
  readonly after: number;
  readonly newest: number;
  /** In milliseconds. No segment that was appended before holds this event. */
  since(event: JournalEvent): number;
}

/** Tells which events a journal holds already, at a cost that follows how far back it must look. */
export class History {
  readonly #recent = new LRUCache<string, Summary>({
    maxSize: CACHED_BYTES,
    sizeCalculation: ({ ids }) => ids.length + BYTES_BESIDE_IDS,
  });

  constructor(readonly lake: Lake) {}

  /** Looks back only as far as the oldest event that it has not found yet. */
  async dropKnown(
    wanted: Map<string, JournalEvent>,
    stream: Stream,
    stretch: Stretch
  ): Promise<void> {
    const open = [...wanted].map(([id, event]) => ({ id, since: stretch.since(event) }));
    for await (const { from, ids } of this.#newestFirst(stream, stretch)) {
      for (let at = 0; at < ids.length; at += EVENT_ID_LENGTH) {
        wanted.delete(ids.slice(at, at + EVENT_ID_LENGTH));
      }
      const reached = Date.parse(from);
      if (open.every(({ id, since }) => reached < since || !wanted.has(id))) return;
    }
  }

  segment(stream: Stream, sequence: number): Promise<Summary> {
    return this.#cached(`${stream}/${sequence}`, async () => {
      const segment = await readSegment(this.lake, stream, sequence);
      if (segment === undefined) throw new RangeError('A journal segment has been deleted');
      const ids = segment.events.map((event) => eventId(stream, event)).join('');
      return { format: 1, from: segment.appended, to: segment.appended, ids };
    });
  }

  /** Sums up the blocks that end among these new segments, so that no later search meets many. */
  async summarize(stream: Stream, sequences: readonly number[]): Promise<void> {
    for (const last of sequences.filter((sequence) => sequence % BLOCK === 0)) {
      // The append has succeeded, and a search makes a summary that it misses.
      await this.#block(stream, last).catch(() => undefined);
    }
  }

  async *#newestFirst(stream: Stream, { after, newest }: Stretch): AsyncGenerator<Summary> {
    // It reads ever further ahead, since in a quiet stream a segment or two end the search.
    let count = after === 0 ? 1 : READS_AT_ONCE;
    for (let last = newest; last > after; count = Math.min(2 * count, READS_AT_ONCE)) {
      if (last % BLOCK === 0 && newest - last >= BLOCK) {
        yield await this.#block(stream, last);
        last -= BLOCK;
      } else {
        const sequences = countingDown(last, Math.min(count, last - after, last % BLOCK || BLOCK));
        yield* await Promise.all(sequences.map((sequence) => this.segment(stream, sequence)));
        last -= sequences.length;
      }
    }
  }

  #block(stream: Stream, last: number): Promise<Summary> {
    const path = `${JOURNAL}${stream}/summaries/${last}.json`;
    return this.#cached(path, async () => {
      const stored = await readJson<Summary>(this.lake, path);
      if (stored) return stored.value;
      const parts = await pMap(countingDown(last, BLOCK), (each) => this.segment(stream, each), {
        concurrency: READS_AT_ONCE,
      });
      const summary: Summary = {
        format: 1,
        from: (parts.at(-1) as Summary).from,
        to: (parts[0] as Summary).to,
        ids: parts.map(({ ids }) => ids).join(''),
      };
      await createJson(this.lake, path, summary);
      return summary;
    });
  }

  /** Not the cache's own `fetch`, which would have one request wait on another's promise. */
  async #cached(key: string, read: () => Promise<Summary>): Promise<Summary> {
    const summary = this.#recent.get(key) ?? (await read());
    this.#recent.set(key, summary);
    return summary;
  }
}

const countingDown = (from: number, count: number): number[] =>
  Array.from({ length: count }, (_, index) => from - index);
