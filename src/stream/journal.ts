import { LakegateError } from '../base/errors/error.ts';
import type { Lake } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import { eventId, type JournalEvent } from './event.ts';
import { History } from './history.ts';
import { createSegment, newestSequence } from './segments.ts';

const MAX_SEGMENT_EVENTS = 1000;

/** How far the clocks of two isolates, or of an isolate and the lake, are trusted to differ. */
export const CLOCK_SKEW_MS = 60_000;

const MAX_RACES = 50;

/**
 * Each stream's events in the order of their arrival, each exactly once. Readers follow
 * `readSegment` from their own cursor, so none has to list `raw/` or to drop repeats.
 */
export class Journal {
  readonly #history: History;

  constructor(
    readonly lake: Lake,
    readonly now: () => Date,
    readonly onAppend?: (stream: Stream) => Promise<void>
  ) {
    this.#history = new History(lake);
  }

  /**
   * Appends the events that the journal lacks, and counts them. `since` is a time before which none
   * of them can have been appended: repeats are looked for back to there, or to the time at which a
   * payload was received, if that is later.
   */
  async append(stream: Stream, events: readonly JournalEvent[], since: Date): Promise<number> {
    const wanted = new Map(events.map((event) => [eventId(stream, event), event]));
    if (wanted.size === 0) return 0;
    const earliest = (event: JournalEvent): number =>
      Math.max(+since, event.kind === 'payload.landed' ? Date.parse(event.received) : 0) -
      CLOCK_SKEW_MS;
    const catchUp = async (after: number): Promise<number> => {
      const newest = await newestSequence(this.lake, stream);
      await this.#history.dropKnown(wanted, stream, { after, newest, since: earliest });
      return newest;
    };

    let newest = await catchUp(0);
    let count = 0;
    const created: number[] = [];
    for (let races = 0; wanted.size > 0; ) {
      const next = [...wanted].slice(0, MAX_SEGMENT_EVENTS);
      const appended = await this.#timeAfter(stream, newest);
      const segment = { format: 1, appended, events: next.map(([, event]) => event) } as const;
      if (await createSegment(this.lake, stream, newest + 1, segment)) {
        for (const [id] of next) wanted.delete(id);
        count += next.length;
        created.push(++newest);
      } else if (++races > MAX_RACES) {
        throw new LakegateError('lake_unavailable', "Other writers keep taking the journal's end.");
      } else {
        // The winners may have appended the same events.
        newest = await catchUp(newest);
      }
    }
    if (count > 0) await this.onAppend?.(stream);
    await this.#history.summarize(stream, created);
    return count;
  }

  async #timeAfter(stream: Stream, sequence: number): Promise<string> {
    const previous = sequence > 0 ? (await this.#history.segment(stream, sequence)).to : 0;
    return new Date(Math.max(new Date(previous).getTime(), this.now().getTime())).toISOString();
  }
}
