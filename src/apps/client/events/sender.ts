import { LakegateError } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';
import { checkId, checkNumber } from '../connection.ts';
import { Batch, type EventsRequest, type Post, type RejectedEvent } from './batch.ts';
import { warnAtExit } from './exit.ts';
import { type EventPayload, lineOf, MAX_EVENT_BYTES } from './line.ts';

/** An answer names no more rejected events than this. */
const MAX_EVENTS = 1000;
const MAX_DELAY_MS = 60_000;

export interface EventSenderOptions<Context = void> {
  /** In a request. Default and most: 1,000. */
  readonly maxEvents?: number | undefined;
  /** In a request, before compression. A larger event goes alone. Default: 1 MiB. */
  readonly maxBytes?: number | undefined;
  /** How long an event waits for others. Default: 100. */
  readonly delayMs?: number | undefined;
  /** Requests in flight. Default: 4. */
  readonly concurrency?: number | undefined;
  /**
   * Names a sequence that can be sent again from its start, such as a file. Its events are known by
   * their positions in it, however they are batched. By default each request has a random id.
   */
  readonly id?: string | undefined;
  readonly contractVersion?: string | number | undefined;
  /** Hears of each event that the gateway rejects. By default, a warning is logged. */
  readonly onRejected?: ((rejected: RejectedEvent<Context>) => void) | undefined;
}

/** What has become of a sender's events, since it was made. */
export interface EventCounts {
  readonly created: number;
  readonly duplicates: number;
  /** Events of erased people, which were dropped. Unset while there is none. */
  readonly suppressed?: number;
  readonly rejectedCount: number;
}

interface Caller {
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Gathers events into requests. It holds one more batch than it has requests in flight, and forgets
 * none until the gateway has answered for it: one that has failed goes again with the next call.
 */
export class EventSender<Context = void> {
  readonly #limits: Record<'maxEvents' | 'maxBytes' | 'delayMs' | 'concurrency', number>;
  readonly #id: string | undefined;
  readonly #counts: { -readonly [Name in keyof EventCounts]: EventCounts[Name] } = {
    created: 0,
    duplicates: 0,
    rejectedCount: 0,
  };
  readonly #stopping = new AbortController();
  /** The calls of `send` that wait for room, in their order. */
  #sends: (Caller & { readonly line: Uint8Array; readonly context: Context })[] = [];
  /** Each waits for the answers to so many events. */
  #flushes: (Caller & { readonly count: number })[] = [];
  #taken = 0;
  #open: Batch<Context> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isDue = false;
  /** The batches that have gone and have no answer, oldest first. */
  readonly #unanswered = new Set<Batch<Context>>();
  readonly #inFlight = new Set<Batch<Context>>();
  /** Set from a failure until a caller has been told. No request starts meanwhile. */
  #failure: { readonly error: unknown; readonly isOfCallback?: boolean } | undefined;

  constructor(
    private readonly stream: string,
    private readonly options: EventSenderOptions<Context>,
    private readonly post: Post
  ) {
    const { id, maxEvents = MAX_EVENTS, maxBytes = MIB, delayMs = 100, concurrency = 4 } = options;
    this.#id = id === undefined ? undefined : checkId(id);
    this.#limits = {
      maxEvents: checkNumber('maxEvents', maxEvents, 1, MAX_EVENTS),
      maxBytes: checkNumber('maxBytes', maxBytes, 1, MAX_EVENT_BYTES),
      delayMs: checkNumber('delayMs', delayMs, 0, MAX_DELAY_MS),
      concurrency: checkNumber('concurrency', concurrency, 1),
    };
  }

  get counts(): EventCounts {
    return { ...this.#counts };
  }

  /**
   * Resolves once the buffer has taken the event, which is not yet stored then. If it throws, for
   * this event or for an earlier request that failed, the event is not taken.
   */
  send(event: EventPayload, context: Context): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#stopping.signal.throwIfAborted();
      this.#sends.push({ line: lineOf(event), context, resolve, reject });
      this.#advance(true);
    });
  }

  /** Resolves once every event given so far is in the lake, or has been reported as rejected. */
  async flush(): Promise<EventCounts> {
    this.#stopping.signal.throwIfAborted();
    // A new attempt tells more than a failure that may be long past.
    if (this.#inFlight.size === 0 && !this.#failure?.isOfCallback) this.#failure = undefined;
    await new Promise<void>((resolve, reject) => {
      this.#flushes.push({ count: this.#taken + this.#sends.length, resolve, reject });
      this.#advance(true);
    });
    return this.counts;
  }

  /**
   * Gives up, and hands over the requests that have no answer. Some may have landed, and
   * `sendEvents` can send them later without doubling those.
   */
  stop(): EventsRequest[] {
    this.#stopping.abort(new LakegateError('invalid_request', 'The sender has been stopped.'));
    this.#tell(this.#stopping.signal.reason);
    const unsent = [...this.#unanswered, ...(this.#open ? [this.#close(this.#open)] : [])];
    this.#unanswered.clear();
    warnAtExit(this.#warning, false);
    return unsent.map((batch) => batch.request());
  }

  /** Only a call starts failed batches again, so an outage does not keep the process alive. */
  #advance(isCalled = false): void {
    if (this.#stopping.signal.aborted) return;
    if (this.#failure) {
      // After the other requests, so that the counts are complete.
      const hasCaller = this.#sends.length + this.#flushes.length > 0;
      if (hasCaller && this.#inFlight.size === 0) {
        this.#tell(this.#failure.error);
        this.#failure = undefined;
      }
    } else {
      if (isCalled && this.#inFlight.size < this.#unanswered.size) {
        for (const batch of this.#unanswered) if (!this.#inFlight.has(batch)) this.#start(batch);
      }
      this.#fill();
      this.#endFlushes();
    }
    warnAtExit(this.#warning, this.#unanswered.size > 0 || this.#open !== undefined);
  }

  #fill(): void {
    const { maxEvents, maxBytes, concurrency } = this.#limits;
    for (;;) {
      let count = 0;
      for (const { line, context, resolve } of this.#sends) {
        this.#open ??= this.#newBatch();
        const open = this.#open;
        const isFull = open.count === maxEvents || open.bytes + line.length >= maxBytes;
        if (isFull && open.count > 0) break;
        open.add(line, context);
        this.#taken++;
        count++;
        resolve();
      }
      this.#sends.splice(0, count);
      const open = this.#open;
      if (open === undefined || this.#unanswered.size >= concurrency) return;
      const isFull = this.#sends.length > 0 || open.count === maxEvents;
      if (!isFull && !this.#isDue && (this.#flushes.at(-1)?.count ?? 0) <= open.offset) return;
      this.#start(this.#close(open));
    }
  }

  #newBatch(): Batch<Context> {
    this.#timer = setTimeout(() => {
      this.#isDue = true;
      this.#advance();
    }, this.#limits.delayMs);
    const firstPosition = this.#id === undefined ? 1 : this.#taken + 1;
    return new Batch(this.#taken, { id: this.#id ?? crypto.randomUUID(), firstPosition });
  }

  #close(open: Batch<Context>): Batch<Context> {
    clearTimeout(this.#timer);
    this.#isDue = false;
    this.#open = undefined;
    return open;
  }

  async #start(batch: Batch<Context>): Promise<void> {
    this.#unanswered.add(batch);
    this.#inFlight.add(batch);
    try {
      const { created, duplicates, suppressed, rejected } = await batch.deliver(
        this.post,
        this.#stopping.signal
      );
      this.#unanswered.delete(batch);
      this.#counts.created += created;
      this.#counts.duplicates += duplicates;
      if (suppressed) this.#counts.suppressed = (this.#counts.suppressed ?? 0) + suppressed;
      this.#counts.rejectedCount += rejected.length;
      this.#report(rejected);
    } catch (error) {
      this.#failure ??= { error };
    }
    this.#inFlight.delete(batch);
    this.#advance();
  }

  #report(rejected: readonly RejectedEvent<Context>[]): void {
    const { onRejected } = this.options;
    if (onRejected === undefined && rejected[0]) {
      // A message can quote its event, which a log must not.
      const { code, quarantine } = rejected[0];
      console.warn(
        `lakegate: ${this.stream} rejected ${rejected.length} events, the first as ${code}. They are kept in ${quarantine.join(', ')}.`
      );
    }
    for (const each of rejected) {
      try {
        onRejected?.(each);
      } catch (error) {
        if (!this.#failure?.isOfCallback) this.#failure = { error, isOfCallback: true };
      }
    }
  }

  #endFlushes(): void {
    if (this.#flushes.length === 0) return;
    const [oldest = this.#open] = this.#unanswered;
    const answered = oldest?.offset ?? this.#taken;
    while (this.#flushes[0] && this.#flushes[0].count <= answered) this.#flushes.shift()?.resolve();
  }

  #tell(error: unknown): void {
    for (const { reject } of [...this.#sends, ...this.#flushes]) reject(error);
    [this.#sends, this.#flushes] = [[], []];
  }

  readonly #warning = (): string => {
    const { created, duplicates, suppressed = 0, rejectedCount } = this.#counts;
    const count =
      this.#taken + this.#sends.length - created - duplicates - suppressed - rejectedCount;
    const cause = this.#failure ? ` ${Object(this.#failure.error).message}` : '';
    return `lakegate: ${count} events for ${this.stream} may be lost. Await flush() before the program ends.${cause}`;
  };
}
