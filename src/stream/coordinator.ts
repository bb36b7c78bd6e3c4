import { LakegateError } from '../base/errors/error.ts';
import { loggable } from '../base/errors/loggable.ts';
import { backoffMs } from '../base/retry.ts';
import { MINUTE_MS } from '../base/units.ts';
import type { Lake } from '../lake/lake.ts';
import { resumeListing } from '../lake/pages.ts';
import type { Stream } from '../lake/stream.ts';
import { type AlarmStorage, wakeBy } from '../operations/jobs/alarm.ts';
import type { Jobs } from '../operations/jobs/job.ts';
import { type JournalEvent, landingOf, type PayloadLanded } from './event.ts';
import { ExpectedWrites, LOOK_EVERY_MS, type Outcome, type Write } from './expected.ts';
import { type Follower, Followers, type Report } from './followers.ts';
import { BLOCK } from './summaries.ts';
import { JournalWriter } from './writer.ts';

/** A lake write costs the same for one event as for a thousand. A lone event goes at once. */
const COMMIT_EVERY_MS = 250;
/** Outcomes wait in memory. Those past this many are found in the lake by their tickets. */
const MAX_OUTCOMES = 10_000;
/** Few enough that new commits do not wait long behind them. A caller of `flush` can wait longer. */
const LOOKS = { aPass: 60, aFlush: 1000 };
const RETRY = { firstMs: 2000, longestMs: 5 * MINUTE_MS };
/** By then, a write that was under way when the storage was lost, or at an upgrade, has ended. */
const LIST_AGAIN_MS = 10 * MINUTE_MS;

/** Looked up at each use, since a secret may change while the object lives. */
export interface Surroundings extends Pick<Jobs, 'startJob'> {
  readonly lake: Lake;
  readonly followers: readonly Follower[];
}

/** A pass over the stream's folder in `raw/`, for the payloads that a lost coordinator expected. */
interface Listing {
  readonly due: number;
  readonly cursor?: string | undefined;
  readonly isRepeated: boolean;
}

interface State {
  /** The index that the rest is about. */
  readonly epoch?: number | undefined;
  /** The version of which the followers have been told. */
  readonly told: number;
  readonly listing?: Listing | undefined;
  readonly failures: number;
}

export interface Flushed {
  readonly version: number;
  /** False when an acknowledged payload may still be missing, as during a rebuild. Ask again. */
  readonly isComplete: boolean;
}

/**
 * Orders one stream's commits and wakes its followers, in a Durable Object. Its storage holds paths
 * and hashes, and all of it can be made again from the lake. With nothing to do, it sets no alarm.
 */
export class Coordinator {
  readonly #writer: JournalWriter;
  readonly #expected: ExpectedWrites;
  readonly #followers: Followers;
  #outcomes: Outcome[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #isGathering = false;
  #committed = 0;

  constructor(
    readonly stream: Stream,
    readonly storage: AlarmStorage,
    readonly surroundings: () => Surroundings,
    readonly now: () => number = () => Date.now()
  ) {
    this.#writer = new JournalWriter(stream, storage.kv, now);
    this.#expected = new ExpectedWrites(storage.kv, now);
    this.#followers = new Followers(storage.kv, now);
  }

  /** From now on the write reaches the journal if it reaches the lake. Gives its ticket. */
  async expect(write: Write): Promise<string> {
    const ticket = this.#expected.add(write);
    await wakeBy(this.storage, this.now() + LOOK_EVERY_MS);
    return ticket;
  }

  /** Spares a look at the lake, and the wait for it. */
  async confirm(outcomes: readonly Outcome[]): Promise<void> {
    if (this.#outcomes.length < MAX_OUTCOMES) this.#outcomes.push(...outcomes);
    if (this.#isGathering) return;
    this.#isGathering = true;
    const waitMs = Math.min(this.#committed + COMMIT_EVERY_MS - this.now(), COMMIT_EVERY_MS);
    if (waitMs > 0) await new Promise((resolve) => setTimeout(resolve, waitMs));
    await this.#queue;
    this.#isGathering = false;
    await this.alarm();
  }

  /** Resolves when the lake has these events. Gives the indexes of those that are new to it. */
  append(events: readonly JournalEvent[]): Promise<number[]> {
    return this.#pass(async (lake) => {
      // Payloads that landed before come first, and are not counted.
      const isReady = await this.#commitOutcomes(lake);
      const added = events.flatMap((event, index) => (this.#writer.has(event) ? [] : index));
      if (isReady && (await this.#writer.commit(lake, events))) return added;
      throw new LakegateError('coordinator_unavailable', 'The journal is still being read back.');
    });
  }

  /** Commits every payload that has been acknowledged. */
  flush(): Promise<Flushed> {
    return this.#pass(async (lake) => {
      const isReady = await this.#work(lake, this.now() + LOOK_EVERY_MS, LOOKS.aFlush);
      const isListed = (this.#state.listing?.due ?? Infinity) > this.now();
      return { version: this.#version, isComplete: isReady && isListed };
    });
  }

  /** As far as is known without the lake. */
  get hasCommits(): boolean {
    return (this.#writer.head?.newest ?? 0) > 0;
  }

  /** For a follower, which begins with this and ends with `report`. */
  async version(): Promise<number> {
    const isStale = this.#state.epoch === undefined;
    return isStale ? (await this.flush()).version : this.#version;
  }

  async report(report: Report): Promise<void> {
    this.#followers.note(report);
  }

  /** The daily call. A wiped object or a spent alarm wakes nothing, and neither do new settings. */
  check(): Promise<void> {
    return this.#pass(
      async (lake) => {
        await this.#work(lake, this.now(), LOOKS.aPass);
        if (this.#state.told === this.#version) await this.#tellFollowers();
      },
      { isCheck: true }
    );
  }

  async alarm(): Promise<void> {
    // The runtime repeats a failed alarm only six times, so `#pass` has set the next one itself.
    if (this.#outcomes.length === 0 && this.#due === Infinity) return;
    await this.#pass((lake) => this.#work(lake, this.now(), LOOKS.aPass)).catch(() => undefined);
  }

  /** Calls interleave at each `await`, so whatever reads or writes the lake is queued here. */
  #pass<Result>(work: (lake: Lake) => Promise<Result>, { isCheck = false } = {}): Promise<Result> {
    const pass = this.#queue.then(async () => {
      const failures = this.#state.failures + 1;
      const retryAt = this.now() + backoffMs(failures, RETRY);
      await wakeBy(this.storage, retryAt);
      try {
        const { lake } = this.surroundings();
        await this.#open(lake, isCheck);
        const result = await work(lake);
        if (this.#state.told !== this.#version) await this.#tellFollowers();
        if (failures > 1) this.#change({ failures: 0 });
        await this.#sleepUntil(this.#due);
        return result;
      } catch (thrown) {
        console.log(JSON.stringify({ task: 'journal', stream: this.stream, ...loggable(thrown) }));
        this.#change({ failures });
        await this.#sleepUntil(retryAt);
        throw thrown;
      }
    });
    this.#queue = pass.catch(() => undefined);
    return pass;
  }

  async #open(lake: Lake, isCheck: boolean): Promise<void> {
    // A lake that was down may have been restored to an earlier state.
    await this.#writer.open(lake, { again: isCheck || this.#state.failures > 0 });
    const { epoch, newest = 0 } = this.#writer.head ?? {};
    if (this.#state.epoch === epoch) return;
    this.#followers.forgetAll();
    // A stream with no commit that no check has found in the lake is new, and has lost nothing.
    this.#change({ epoch, told: 0, listing: { due: 0, isRepeated: newest > 0 || isCheck } });
  }

  /** False when the index has yet to catch up with the lake, or a recent write to be looked for. */
  async #work(lake: Lake, lookBy: number, looks: number): Promise<boolean> {
    if (!(await this.#commitOutcomes(lake))) return false;
    if (this.#state.told !== this.#version) await this.#tellFollowers();
    const { outcomes, isComplete } = await this.#expected.look(lake, lookBy, looks);
    this.#outcomes.push(...outcomes);
    if (!(await this.#commitOutcomes(lake))) return false;
    const { listing } = this.#state;
    const isListing = listing !== undefined && listing.due <= this.now();
    return (!isListing || (await this.#listOn(lake, listing))) && isComplete;
  }

  async #commitOutcomes(lake: Lake): Promise<boolean> {
    // If this fails, their tickets lead to them again.
    const outcomes = this.#outcomes.splice(0);
    if (outcomes.length > 0) this.#committed = this.now();
    const isCommitted = await this.#writer.commit(
      lake,
      inOrder(outcomes.map(({ event }) => event))
    );
    if (isCommitted) this.#expected.forget(outcomes);
    return isCommitted;
  }

  async #listOn(lake: Lake, listing: Listing): Promise<boolean> {
    const { items, cursor } = await resumeListing(lake, `raw/${this.stream}/`, {
      cursor: listing.cursor,
    });
    if (!(await this.#writer.commit(lake, inOrder(items.map(landingOf))))) return false;
    const again = { due: this.now() + LIST_AGAIN_MS, isRepeated: false };
    const next = listing.isRepeated ? again : undefined;
    this.#change({ listing: cursor === undefined ? next : { ...listing, cursor } });
    return true;
  }

  async #tellFollowers(): Promise<void> {
    const surroundings = this.surroundings();
    const version = this.#version;
    const { told } = this.#state;
    if (version > 0) {
      await this.#followers.wake(surroundings, surroundings.followers, version);
    }
    const blockEnd = version - (version % BLOCK);
    if (told > 0 && told < blockEnd) {
      await surroundings.startJob('summary', `${this.stream} ${blockEnd}`);
    }
    if (told !== version) this.#change({ told: version });
  }

  /** When there is work next. Infinite for none. */
  get #due(): number {
    const { version = 0, newest = 0 } = this.#writer.head ?? {};
    const { told, listing, failures } = this.#state;
    const isBehind = version < newest || told !== version || failures > 0;
    return Math.min(isBehind ? 0 : Infinity, listing?.due ?? Infinity, this.#expected.due);
  }

  #sleepUntil(time: number): Promise<void> {
    return time === Infinity
      ? this.storage.deleteAlarm()
      : this.storage.setAlarm(Math.max(time, this.now()));
  }

  get #version(): number {
    return this.#writer.head?.version ?? 0;
  }

  get #state(): State {
    return this.storage.kv.get<State>('state') ?? { told: 0, failures: 0 };
  }

  #change(change: Partial<State>): void {
    this.storage.kv.put('state', { ...this.#state, ...change });
  }
}

function inOrder(events: readonly (PayloadLanded | undefined)[]): PayloadLanded[] {
  return events
    .filter((event) => event !== undefined)
    .sort((a, b) => Date.parse(a.received) - Date.parse(b.received));
}
