import { statSync } from 'node:fs';
import { hasCode, LakegateError } from '../../../../base/errors/error.ts';
import type { LakegateClient } from '../../../client/client.ts';
import type { Post, RejectedEvent } from '../../../client/events/batch.ts';
import { type EventCounts, EventSender } from '../../../client/events/sender.ts';
import { StateFile } from '../../state-file.ts';
import type { FoundFile } from '../files.ts';
import { STDIN } from '../message.ts';
import { withFile, withPipe } from './content.ts';
import {
  type Counted,
  EDIT_ADVICE,
  refuseIfEdited,
  refuseIfForgotten,
  type Sent,
  Tally,
} from './earlier.ts';
import { heldUntil } from './held.ts';
import { eventsIn, type FoundEvent } from './split.ts';

/** Events between two notes of what has been sent. Each waits for the requests in flight. */
const SAVE_EVERY = 100_000;
/** A slow pipe may never bring so many, and is ended by a signal. */
const SAVE_EVERY_MS = 5000;

export interface Place extends Counted {
  readonly line: number;
  readonly isWholeLine: boolean;
}

export interface Target {
  readonly client: LakegateClient;
  readonly url: string;
  readonly stream: string;
  readonly concurrency: number;
  /** Set when the user has named the input. */
  readonly id?: string | undefined;
  readonly contentType?: string | undefined;
  readonly contractVersion?: string | undefined;
}

export const isPipe = ({ path }: FoundFile): boolean =>
  path === STDIN || statSync(path, { throwIfNoEntry: false })?.isFile() === false;

/**
 * Sends one file or pipe. Where a stream has no `events.id`, each event's id is the input's id and
 * its position in the input, so a rerun repeats the ids however the requests are cut.
 */
export class Input {
  readonly #sender: EventSender<Place>;
  readonly #tally = new Tally();
  readonly #isPipe: boolean;
  readonly #state: StateFile<Sent> | undefined;
  /** Set once the gateway has said that it knows these events by their positions. */
  #windowDays: number | undefined;
  /** The first line whose position holds another event at the gateway. */
  #conflictLine = Infinity;
  #earlier: Sent | undefined;
  readonly #started = Date.now();
  #saved = this.#started;

  constructor(
    private readonly target: Target,
    private readonly file: FoundFile,
    id: string,
    report: (rejected: RejectedEvent<Place>) => void
  ) {
    const { client, url, stream, concurrency, contractVersion } = target;
    this.#isPipe = isPipe(file);
    // Each run would otherwise leave a note under an id that nobody uses again.
    const isNamed = !this.#isPipe || target.id !== undefined;
    this.#state = isNamed ? new StateFile('events', [url, stream, id]) : undefined;
    const post: Post = async (request, signal) => {
      const options = { ...request, contractVersion, signal };
      const receipt = await client.sendEvents(stream, request.body, options);
      this.#windowDays ??= receipt.byPosition?.windowDays;
      return receipt;
    };
    const onRejected = (rejected: RejectedEvent<Place>): void => {
      const { code, context } = rejected;
      this.#tally.reject(context);
      if (code === 'id_conflict' && this.#windowDays !== undefined)
        this.#conflictLine = Math.min(this.#conflictLine, context.line);
      report(rejected);
    };
    this.#sender = new EventSender(stream, { id, concurrency, onRejected }, post);
  }

  get counts(): EventCounts {
    return this.#sender.counts;
  }

  async send(): Promise<void> {
    const earlier = this.#state?.read();
    this.#earlier = earlier;
    try {
      if (earlier) refuseIfForgotten(earlier);
      const check =
        earlier && ((events: AsyncIterable<FoundEvent>) => refuseIfEdited(earlier, events));
      if (check && !this.#isPipe) await this.#read(check);
      let unreadable: unknown;
      await this.#read(async (events, isWholeLine) => {
        // What comes before a fault of the input is sent all the same.
        const checked = check && this.#isPipe ? heldUntil(check, events) : events;
        const readable = untilError(checked, (error) => {
          unreadable = error;
        });
        await this.#sendAll(readable, isWholeLine);
      });
      if (unreadable) throw unreadable;
    } finally {
      this.#sender.stop();
      // After a failure too: events that have no answer may have landed.
      this.#note();
    }
  }

  async #sendAll(events: AsyncIterable<FoundEvent>, isWholeLine: boolean): Promise<void> {
    for await (const { json, line } of events) {
      const counted = this.#tally.add(json);
      await this.#sender.send(json, { ...counted, line, isWholeLine });
      // The first goes alone, so that another input under this id is noticed before any of it lands.
      const isDue = Date.now() - this.#saved > SAVE_EVERY_MS;
      if (counted.position % SAVE_EVERY === 1 || isDue) await this.#save();
      if (this.#conflictLine < Infinity) break;
    }
    await this.#save();
  }

  async #save(): Promise<void> {
    const { created } = await this.#sender.flush();
    const line = this.#conflictLine;
    if (line < Infinity) {
      const doubt =
        created > 0 ? ` The ${created} events created now may be some that have moved.` : '';
      const message = `Another event was sent at this position under the same name or --id, so sending stopped.${doubt} ${EDIT_ADVICE}`;
      throw new LakegateError('id_conflict', message, { line });
    }
    this.#note();
  }

  #note(): void {
    this.#saved = Date.now();
    if (this.#conflictLine < Infinity) return;
    const { count, checksum, rejected } = this.#tally;
    const windowDays = this.#windowDays;
    if (windowDays === undefined || count < (this.#earlier?.count ?? 0)) return;
    const since = this.#earlier?.since ?? this.#started;
    this.#state?.write({ format: 1, since, windowDays, count, rejected, checksum });
  }

  async #read(
    use: (events: AsyncGenerator<FoundEvent>, isWholeLine: boolean) => Promise<void>
  ): Promise<void> {
    const open = this.#isPipe ? withPipe : withFile;
    let isOpen = false;
    await open(this.file, this.target.contentType, (content) => {
      isOpen = true;
      return use(eventsIn(content), content.layout === 'ndjson');
    }).catch((error) => {
      // A log that is still empty has no events.
      if (isOpen || !hasCode(error, 'empty_body')) throw error;
    });
  }
}

async function* untilError<Item>(
  items: AsyncIterable<Item>,
  onError: (error: unknown) => void
): AsyncGenerator<Item> {
  try {
    yield* items;
  } catch (error) {
    onError(error);
  }
}
