import pMap from 'p-map';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { landingAt, type PayloadLanded } from '../event.ts';
import { CLOCK_SKEW_MS } from '../journal.ts';
import { firstSegmentSince, readSegment } from '../segments.ts';
import { Difference } from './difference.ts';
import type { Sums, SweepState } from './state.ts';

const SEGMENTS_A_TURN = 600;
const EVENTS_A_TURN = 60_000;
const READS_AT_ONCE = 6;

/**
 * Finds what a journal lacks by reading it once in a pass. The listing comes in the order of names
 * and the journal in that of time, so looking each lot up would read it once for each lot.
 */
export class Comparison {
  readonly #difference: Difference;
  readonly #until: number;
  #next: number;

  constructor(
    readonly lake: Lake,
    readonly stream: Stream,
    readonly state: SweepState,
    { cells, next }: Sums
  ) {
    this.#difference = new Difference(cells);
    this.#next = next;
    // The hints of later payloads may have been on their way. They are the next pass's.
    this.#until = state.began - CLOCK_SKEW_MS;
  }

  static async start(lake: Lake, stream: Stream, state: SweepState): Promise<Sums> {
    const since = state.complete - CLOCK_SKEW_MS;
    return { next: await firstSegmentSince(lake, stream, since, state.segment) };
  }

  get isJournalRead(): boolean {
    return this.#next > this.state.segment;
  }

  sums(): Sums {
    return { cells: this.#difference.stored(), next: this.#next };
  }

  addListed(events: readonly PayloadLanded[]): void {
    for (const event of events) {
      if (Date.parse(event.received) < this.#until) this.#difference.add(this.#textOf(event));
    }
  }

  async subtractJournalled(): Promise<void> {
    const last = Math.min(this.state.segment, this.#next + SEGMENTS_A_TURN - 1);
    for (let count = 0; this.#next <= last && count < EVENTS_A_TURN; ) {
      const length = Math.min(READS_AT_ONCE, last + 1 - this.#next);
      const reads = Array.from({ length }, () => readSegment(this.lake, this.stream, this.#next++));
      for (const event of (await Promise.all(reads)).flatMap((each) => each?.events ?? [])) {
        count++;
        if (event.kind !== 'payload.landed') continue;
        const received = Date.parse(event.received);
        if (received >= this.state.complete && received < this.#until) {
          this.#difference.subtract(this.#textOf(event));
        }
      }
    }
  }

  /** The payloads that the journal may lack, or undefined if they are too many to tell. */
  async suspects(): Promise<PayloadLanded[] | undefined> {
    const paths = this.#difference
      .takeSurplus()
      ?.map((text) => `raw/${this.stream}/${text.slice(text.indexOf('/') + 1)}`);
    if (paths === undefined) return undefined;
    const events = await pMap(paths, (path) => landingAt(this.lake, path), {
      concurrency: READS_AT_ONCE,
    });
    return events.filter((event) => event !== undefined);
  }

  #textOf({ received, path }: PayloadLanded): string {
    return `${Date.parse(received)}${path.slice(path.lastIndexOf('/'))}`;
  }
}
