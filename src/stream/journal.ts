import { LRUCache } from 'lru-cache';
import { loggable } from '../base/errors/loggable.ts';
import { Gatherer } from '../base/gatherer.ts';
import type { Background } from '../base/invocation.ts';
import type { BlobInfo } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import type { Coordinator, Flushed } from './coordinator.ts';
import { type JournalEvent, landingOf } from './event.ts';
import type { Outcome, Write } from './expected.ts';

/** An isolate confirms many writes in one call. */
const GATHER_MS = 40;
const OUTCOMES_A_CALL = 500;

export type CoordinatorCalls = Pick<
  Coordinator,
  'expect' | 'confirm' | 'append' | 'flush' | 'version' | 'report' | 'check'
> & { open(opener: string): Promise<void> };

export type CallCoordinator = <Name extends keyof CoordinatorCalls>(
  stream: Stream,
  name: Name,
  ...args: Parameters<CoordinatorCalls[Name]>
) => ReturnType<CoordinatorCalls[Name]>;

type Stored = Pick<BlobInfo, 'path' | 'metadata'>;

/** An isolate's way to the coordinators, which alone write the streams' journals. */
export class Journal {
  readonly #opened = new LRUCache<Stream, true>({ max: 10_000 });
  readonly #confirmations = new Gatherer<Outcome, void>(GATHER_MS, OUTCOMES_A_CALL);

  constructor(readonly call: CallCoordinator) {}

  /** Throws `too_many_streams` if the stream is new and this key or source has opened its share. */
  async open(stream: Stream, opener: string): Promise<void> {
    if (this.#opened.get(stream)) return;
    await this.call(stream, 'open', opener);
    this.#opened.set(stream, true);
  }

  /**
   * Announces a write beside it, not after it, so the two cost one round trip. Once both are done,
   * the payload reaches the journal even if this isolate dies. `store` gives what the path holds.
   */
  async record<Blob extends Stored>(
    stream: Stream,
    write: Write,
    store: () => Promise<Blob>,
    background: Background
  ): Promise<Blob> {
    const [expected, stored] = await Promise.allSettled([
      this.call(stream, 'expect', write),
      store(),
    ]);
    if (stored.status === 'rejected') throw stored.reason;
    const ticket = expected.status === 'fulfilled' ? expected.value : undefined;
    this.#confirm(stream, { ticket, event: landingOf(stored.value) }, background);
    if (expected.status === 'rejected') throw expected.reason;
    return stored.value;
  }

  /** Commits the events that the journal lacks, and gives those. */
  async append<Event extends JournalEvent>(
    stream: Stream,
    events: readonly Event[]
  ): Promise<Event[]> {
    if (events.length === 0) return [];
    return (await this.call(stream, 'append', events)).map((index) => events[index] as Event);
  }

  /** Commits every payload that has been acknowledged, for a reader that must see them all. */
  flush(stream: Stream): Promise<Flushed> {
    return this.call(stream, 'flush');
  }

  #confirm(stream: Stream, outcome: Outcome, background: Background): void {
    const { place, sent } = this.#confirmations.add(stream, outcome, (outcomes) =>
      this.call(stream, 'confirm', outcomes)
    );
    if (place > 0) return;
    background(
      sent.catch((thrown) =>
        console.log(JSON.stringify({ task: 'journal', stream, ...loggable(thrown) }))
      )
    );
  }
}
