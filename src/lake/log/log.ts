import { LakegateError } from '../../base/errors/error.ts';
import type { Background } from '../../base/invocation.ts';
import { AdvisoryLock } from '../../base/lock.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { pause } from '../../base/time.ts';
import type { Lake } from '../lake.ts';
import type { LogDefinition, LogState } from './definition.ts';
import { Replica } from './replica.ts';

export interface Decision<Change, Result> {
  /** Absent when there is nothing to write. */
  readonly change?: Change;
  readonly result: Result;
}

const MAX_WRITE_WAIT_MS = 15_000;

/** A numbered log in the lake. Says how fresh a reader's state is, and puts writers in order. */
export class ChangeLog<State extends LogState<Change>, Change> {
  readonly #replica: Replica<State, Change>;
  readonly #reading: AdvisoryLock<'log'>;
  readonly #writing = new AdvisoryLock<'log'>(MAX_WRITE_WAIT_MS);
  // Counted, not timed: a Worker's clock is too coarse to tell which of two events came first.
  #readsBegun = 0;
  #lastRead = { number: 0, begunAt: Number.NEGATIVE_INFINITY };
  #failure: { readonly error: unknown; readonly until: number } | undefined;

  constructor(
    lake: Lake,
    private readonly definition: LogDefinition<State, Change>
  ) {
    this.#replica = new Replica(lake, definition);
    this.#reading = new AdvisoryLock(definition.maxReadWaitMs);
  }

  get ageMs(): number {
    return Math.abs(Date.now() - this.#lastRead.begunAt);
  }

  /** At most `maxAgeMs` old. With `background`, steady traffic never waits for the lake. */
  recent(background?: Background): State | Promise<State> {
    const { maxAgeMs, refreshAfterMs } = this.definition;
    const age = this.ageMs;
    if (age >= maxAgeMs) return this.#readUnless(() => this.ageMs < maxAgeMs);
    if (background && age >= refreshAfterMs && !this.#reading.isHeld('log')) {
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
    const attempt = async (): Promise<Decision<Change, Result> | typeof CONFLICT> => {
      const state = await this.latest();
      const sequence = state.sequence + 1;
      const decision = await decide(state);
      if (decision.change === undefined) return decision;
      return (await this.#replica.append(sequence, decision.change, by)) ? decision : CONFLICT;
    };
    const { codes, name } = this.definition;
    const tooBusy = (): Error =>
      new LakegateError(
        codes.busy,
        `Other changes to the ${name} kept coming first. Nothing was changed; send it again.`
      );
    const locked = (): ReturnType<typeof attempt> => this.#writing.run('log', attempt);
    const { change, result } = await retryConflicts(locked, { tooBusy });
    if (change) await this.#replica.summarize();
    return result;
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
    return this.#reading.run('log', read, () => {
      if (isFresh()) return this.#replica.state;
      if (this.#failure && Date.now() < this.#failure.until) throw this.#failure.error;
      return undefined;
    });
  }
}
