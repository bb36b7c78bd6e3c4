import pMap from 'p-map';
import { loggable } from '../base/errors/loggable.ts';
import { DAY_MS } from '../base/units.ts';
import type { Lake } from '../lake/lake.ts';
import type { KeyValues } from '../operations/jobs/alarm.ts';
import { landingAt, type PayloadLanded } from './event.ts';

const PREFIX = 'expected ';
/** A write is looked for this often at first, since its request may just have been answered. */
export const LOOK_EVERY_MS = 2500;
const OFTEN_FOR_MS = 30_000;

/** One attempt to write a payload. `received` is in its metadata, and tells it from any other. */
export interface Write {
  readonly path: string;
  readonly received: string;
}

/** A write's outcome. Its ticket may be forgotten once the event is committed. */
export interface Outcome {
  readonly ticket?: string | undefined;
  /** What the path holds, which for a retry is an earlier write. */
  readonly event?: PayloadLanded | undefined;
}

type Expectation = Write & { readonly since: number };

/** Tickets sort by the time at which the lake is to be asked. */
const ticketFrom = (due: number): string => PREFIX + String(Math.round(due)).padStart(15, '0');

/** The writes that requests have announced, and whose outcome is not in the journal yet. */
export class ExpectedWrites {
  constructor(
    readonly kv: KeyValues,
    readonly now: () => number
  ) {}

  add({ path, received }: Write): string {
    return this.#put({ path, received, since: this.now() }, LOOK_EVERY_MS);
  }

  /** When the next look is due. Infinite for none. */
  get due(): number {
    const [first] = this.kv.list({ prefix: PREFIX, limit: 1 });
    return first ? Number.parseInt(first[0].slice(PREFIX.length), 10) : Infinity;
  }

  forget(outcomes: readonly Outcome[]): void {
    for (const { ticket } of outcomes) if (ticket) this.kv.delete(ticket);
  }

  /**
   * Asks the lake about the writes that are due by a time. One that is not there may only be slow,
   * so it is looked for again, ever less often, for a day.
   */
  look(lake: Lake, dueBy: number, limit: number): Promise<Outcome[]> {
    const due = [
      ...this.kv.list<Expectation>({ prefix: PREFIX, end: ticketFrom(dueBy + 1), limit }),
    ];
    const lookFor = async ([ticket, write]: [string, Expectation]): Promise<Outcome> => {
      const age = this.now() - write.since;
      let event: PayloadLanded | undefined;
      try {
        event = await landingAt(lake, write.path);
        if (event?.received === write.received || age > DAY_MS) return { ticket, event };
      } catch (thrown) {
        console.log(JSON.stringify({ task: 'journal', path: write.path, ...loggable(thrown) }));
      }
      this.#put(write, age < OFTEN_FOR_MS ? LOOK_EVERY_MS : Math.min(age, DAY_MS / 4));
      this.kv.delete(ticket);
      return { event };
    };
    return pMap(due, lookFor, { concurrency: 6 });
  }

  #put(expectation: Expectation, waitMs: number): string {
    const ticket = `${ticketFrom(this.now() + waitMs)} ${crypto.randomUUID().slice(0, 13)}`;
    this.kv.put(ticket, expectation);
    return ticket;
  }
}
