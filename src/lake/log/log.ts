import { LakegateError } from '../../base/errors/error.ts';
import type { Lake } from '../lake.ts';
import { pause, Turns } from '../turns.ts';
import type { LogDefinition, LogState } from './definition.ts';
import { Replica } from './replica.ts';

export type Background = (work: Promise<unknown>) => void;

export interface Decision<Change, Result> {
  /** Absent when there is nothing to write. */
  readonly change?: Change;
  readonly result: Result;
}

const WRITE_PATIENCE_MS = 15_000;
const WRITE_DEADLINE_MS = 25_000;
const MAX_BACKOFF_MS = 500;

/** A numbered log in the lake. Says how fresh a reader's state is, and puts writers in order. */
export class ChangeLog<State extends LogState<Change>, Change> {
  readonly #replica: Replica<State, Change>;
  readonly #reading: Turns<'log'>;
  readonly #writing = new Turns<'log'>(WRITE_PATIENCE_MS);
  // Counted, not timed: a Worker's clock is too coarse to tell which of two events came first.
  #readsBegun = 0;
  #lastRead = { number: 0, begunAt: Number.NEGATIVE_INFINITY };
  #failure: { readonly error: unknown; readonly until: number } | undefined;

  constructor(
    lake: Lake,
    private readonly definition: LogDefinition<State, Change>
  ) {
    this.#replica = new Replica(lake, definition);
    this.#reading = new Turns(definition.readPatienceMs);
  }

  get ageMs(): number {
    return Math.abs(Date.now() - this.#lastRead.begunAt);
  }

  /** At most `maxAgeMs` old. With `background`, steady traffic never waits for the lake. */
  recent(background?: Background): State | Promise<State> {
    const { maxAgeMs, refreshAfterMs } = this.definition;
    const age = this.ageMs;
    if (age >= maxAgeMs) return this.#readUnless(() => this.ageMs < maxAgeMs);
    if (background && age >= refreshAfterMs && !this.#reading.isTaken('log')) {
      // A failure shows when the copy gets too old and a request has to wait for the read.
      background(this.latest().catch(() => {}));
    }
    return this.#replica.state;
  }

  /** Holds every change made before this call. Callers that wait `delayMs` can share one read. */
  async latest(delayMs = 0): Promise<State> {
    const begunBefore = this.#readsBegun;
    if (delayMs > 0) await pause(delayMs);
    return this.#readUnless(() => this.#lastRead.number > begunBefore);
  }

  /**
   * Appends what `decide` makes of the latest state. When another writer comes first, `decide` runs
   * again on the state with that writer's change, so no check is made on a stale state.
   */
  async write<Result>(
    by: string | undefined,
    decide: (state: State) => Decision<Change, Result> | Promise<Decision<Change, Result>>
  ): Promise<Result> {
    const deadline = Date.now() + WRITE_DEADLINE_MS;
    const attempt = async (): Promise<Decision<Change, Result> | undefined> => {
      const state = await this.latest();
      const sequence = state.sequence + 1;
      const decision = await decide(state);
      if (decision.change === undefined) return decision;
      return (await this.#replica.append(sequence, decision.change, by)) ? decision : undefined;
    };
    for (let losses = 0; Date.now() < deadline; losses++) {
      const decision = await this.#writing.take('log', attempt);
      if (decision?.change) await this.#replica.summarize();
      if (decision) return decision.result;
      await pause(Math.random() * Math.min(MAX_BACKOFF_MS, 20 * 2 ** losses));
    }
    throw new LakegateError(
      this.definition.codes.busy,
      `Other changes to the ${this.definition.name} kept coming first. Nothing was changed; send it again.`
    );
  }

  #readUnless(isFresh: () => boolean): Promise<State> {
    const read = async (): Promise<State> => {
      const begun = { number: ++this.#readsBegun, begunAt: Date.now() };
      await this.#replica.catchUp().catch((error) => {
        this.#failure = { error, until: Date.now() + this.definition.restAfterFailureMs };
        throw error;
      });
      if (begun.number > this.#lastRead.number) this.#lastRead = begun;
      return this.#replica.state;
    };
    return this.#reading.take('log', read, () => {
      if (isFresh()) return this.#replica.state;
      if (this.#failure && Date.now() < this.#failure.until) throw this.#failure.error;
      return undefined;
    });
  }
}
