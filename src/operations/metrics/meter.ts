import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../base/invocation.ts';
import { pause } from '../../base/time.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { addTo, bucketOf, type Outcome, type Tallies, tallyIn } from './tally.ts';

const GATHER_MS = 2000;
/** Keeps a flush under 64 KB: a stream's name has up to 193 bytes. */
const MAX_STREAMS = 100;
/** Flushes that could not be sent, kept for the next try. */
const MAX_UNSENT = 100;

/** What one isolate counted in a few seconds of one minute. */
export interface Flush {
  readonly isolate: string;
  /** Counts up in each isolate, so that a flush which comes twice is known. */
  readonly sequence: number;
  /** When its first and its last request were answered, in milliseconds. */
  readonly began: number;
  ended: number;
  readonly streams: Tallies;
}

/** Counts requests in memory, and sends the counts to be stored. It never calls the lake. */
export class Meter {
  #isolate: string | undefined;
  #sequence = 0;
  #open: { flush: Flush; until: number; size: number } | undefined;
  readonly #unsent = new Set<Flush>();

  constructor(
    private readonly send: (flush: Flush) => Promise<unknown>,
    private readonly gatherMs = GATHER_MS
  ) {}

  count(
    stream: string,
    outcome: Outcome,
    ms: number,
    now: number,
    background: Background,
    count = 1
  ): void {
    let open = this.#open;
    // Age closes a flush too, because the request that was to send it may have been cancelled.
    if (open === undefined || now >= open.until || open.size === MAX_STREAMS) {
      const minute = Math.floor(now / MINUTE_MS);
      const until = Math.min(now + this.gatherMs, (minute + 1) * MINUTE_MS);
      open = { flush: this.#begin(now), until, size: 0 };
      this.#open = open;
      background(pause(this.gatherMs).then(() => this.#flush()));
    }
    open.flush.ended = now;
    if (open.flush.streams[stream] === undefined) open.size++;
    addTo(tallyIn(open.flush.streams, stream), outcome, bucketOf(ms), count);
  }

  #begin(now: number): Flush {
    this.#isolate ??= crypto.randomUUID().slice(-12);
    const sequence = this.#sequence++;
    const flush: Flush = {
      isolate: this.#isolate,
      sequence,
      began: now,
      ended: now,
      streams: {},
    };
    if (this.#unsent.size < MAX_UNSENT) this.#unsent.add(flush);
    return flush;
  }

  /** Sends all that waits, so also what an earlier, failed or cancelled request left behind. */
  async #flush(): Promise<void> {
    this.#open = undefined;
    const flushes = [...this.#unsent];
    this.#unsent.clear();
    await Promise.all(
      flushes.map((flush) =>
        this.send(flush).catch((thrown) => {
          if (this.#unsent.size < MAX_UNSENT) this.#unsent.add(flush);
          console.log(JSON.stringify({ task: 'metrics', ...loggable(thrown) }));
        })
      )
    );
  }
}
