import pMap from 'p-map';
import { loggable } from '../base/errors/loggable.ts';
import { DAY_MS } from '../base/units.ts';
import type { Lake } from '../lake/lake.ts';
import type { KeyValues } from '../operations/jobs/alarm.ts';
import { landingAt, type PayloadLanded } from './event.ts';

/** A recent write is looked for this often, since its request may just have been answered. */
export const LOOK_EVERY_MS = 2500;
const RECENT_MS = 30_000;
/** An outage of the lake leaves an overdue write for each request, so those hold up no recent one. */
const [RECENT, OVERDUE] = ['expected ', 'overdue '];
const OVERDUE_LOOKS = 30;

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
const ticketFrom = (prefix: string, due: number): string =>
  prefix + String(Math.round(due)).padStart(15, '0');

/** The writes that requests have announced, and whose outcome is not in the journal yet. */
export class ExpectedWrites {
  constructor(
    readonly kv: KeyValues,
    readonly now: () => number
  ) {}

  add({ path, received }: Write): string {
    return this.#put({ path, received, since: this.now() });
  }

  /** When the next look is due. Infinite for none. */
  get due(): number {
    const firstUnder = (prefix: string): number => {
      const [first] = [...this.kv.list({ prefix, limit: 1 })];
      return first ? Number.parseInt(first[0].slice(prefix.length), 10) : Infinity;
    };
    return Math.min(firstUnder(RECENT), firstUnder(OVERDUE));
  }

  forget(outcomes: readonly Outcome[]): void {
    for (const { ticket } of outcomes) if (ticket) this.kv.delete(ticket);
  }

  /**
   * Asks the lake about the writes that are due by a time. One that is not there may only be slow,
   * so it is looked for again, ever less often, for a day. `isComplete` says that the lake has
   * answered about every recent one.
   */
  async look(
    lake: Lake,
    dueBy: number,
    most: number
  ): Promise<{ outcomes: Outcome[]; isComplete: boolean }> {
    const dueUnder = (prefix: string, limit: number): [string, Expectation][] => [
      ...this.kv.list<Expectation>({ prefix, end: ticketFrom(prefix, dueBy + 1), limit }),
    ];
    const recent = dueUnder(RECENT, most);
    let isComplete = recent.length < most;
    const lookFor = async ([ticket, write]: [string, Expectation]): Promise<Outcome> => {
      const isLastLook = this.now() - write.since > DAY_MS;
      let event: PayloadLanded | undefined;
      try {
        event = await landingAt(lake, write.path);
        if (event?.received === write.received || isLastLook) return { ticket, event };
      } catch (thrown) {
        console.log(JSON.stringify({ task: 'journal', path: write.path, ...loggable(thrown) }));
        if (ticket.startsWith(RECENT)) isComplete = false;
      }
      this.#put(write);
      this.kv.delete(ticket);
      return { event };
    };
    const due = [...recent, ...dueUnder(OVERDUE, OVERDUE_LOOKS)];
    const outcomes = await pMap(due, lookFor, { concurrency: 6 });
    return { outcomes, isComplete };
  }

  #put(expectation: Expectation): string {
    const now = this.now();
    const age = now - expectation.since;
    const start =
      age < RECENT_MS
        ? ticketFrom(RECENT, now + LOOK_EVERY_MS)
        : ticketFrom(OVERDUE, now + Math.min(age, DAY_MS / 4));
    const ticket = `${start} ${crypto.randomUUID().slice(0, 13)}`;
    this.kv.put(ticket, expectation);
    return ticket;
  }
}
