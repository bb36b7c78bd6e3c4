import { loggable } from '../../base/errors/loggable.ts';
import { backoffMs } from '../../base/retry.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { type AlarmStorage, wakeBy } from './alarm.ts';
import { type Job, type Progress, STEP_EFFECTS_MS } from './job.ts';

const RETRY = { firstMs: 2000, longestMs: 15 * MINUTE_MS };

/** A step is given the oldest messages, which go once it has succeeded. */
const INBOX = { prefix: 'message ', limit: 200 };

/** Times are in milliseconds. */
interface State extends Job {
  /** By when a step was asked for that has not begun. */
  readonly due?: number | undefined;
  /** The steps in a row that have not succeeded, with the one that is running. */
  readonly failures: number;
  /** When the step began that has not ended. */
  readonly began?: number | undefined;
  /** When a step that never ended can have no more effect. */
  readonly quiet?: number | undefined;
}

/**
 * Runs one job, in a Durable Object of its own: one step at a time, each from an alarm. A step that
 * throws, or whose isolate dies, is tried again for as long as it takes. A job that is done leaves
 * nothing in storage.
 */
export class Runner {
  #step: Promise<void> | undefined;

  constructor(
    readonly storage: AlarmStorage,
    readonly advance: (job: Job, messages: readonly unknown[]) => Promise<Progress>
  ) {}

  async start(job: Job, at = Date.now()): Promise<void> {
    const state = this.#state() ?? { ...job, failures: 0 };
    if (at < (state.due ?? Infinity)) this.#save({ ...state, due: at });
    // A running step sets the alarm as it ends.
    if (this.#step === undefined) await wakeBy(this.storage, Math.min(at, state.due ?? at));
  }

  /** For input that is too small and frequent for the lake. A step may be given a message twice. */
  send(job: Job, message: unknown, at?: number): Promise<void> {
    this.storage.kv.put(`${INBOX.prefix}${Date.now()} ${crypto.randomUUID()}`, message);
    return this.start(job, at);
  }

  async resume(job: Job): Promise<void> {
    const state = this.#state();
    if (state === undefined) return this.start(job);
    if (this.#step) return;
    // Sets an alarm that was lost. With no time due, a step has died, and its alarm is the backoff.
    await wakeBy(this.storage, state.due ?? (await this.storage.getAlarm()) ?? 0);
  }

  /** An alarm may come early or twice, which costs a step that finds nothing to do. */
  alarm(): Promise<void> {
    const state = this.#state();
    if (state) this.#step ??= this.#takeStep(state);
    return this.#step ?? Promise.resolve();
  }

  async awaitStep(): Promise<number> {
    await this.#step;
    const state = this.#state();
    // A step that began while this call waited has begun after it.
    return state === undefined ? 0 : this.#step ? (state.quiet ?? 0) : quietOf(state);
  }

  async #takeStep(before: State): Promise<void> {
    const { kind, id } = before;
    const failures = before.failures + 1;
    const quiet = quietOf(before);
    this.#save({ kind, id, failures, quiet, began: Date.now() });
    // The runtime repeats an alarm only six times, so the next is set before the step can die.
    const retryMs = backoffMs(failures, RETRY);
    await this.storage.setAlarm(Date.now() + retryMs);

    const inbox = new Map(this.storage.kv.list(INBOX));
    const progress = await this.advance({ kind, id }, [...inbox.values()]).catch((thrown) => {
      console.log(JSON.stringify({ job: kind, id, failures, ...loggable(thrown) }));
      return undefined;
    });
    this.#step = undefined;
    if (progress) for (const key of inbox.keys()) this.storage.kv.delete(key);
    const now = Date.now();
    const waitMs = progress ? (progress.done ? Infinity : (progress.waitMs ?? 0)) : retryMs;
    const due = Math.min(
      progress && inbox.size === INBOX.limit ? now : now + waitMs,
      this.#state()?.due ?? Infinity,
      quiet > now ? quiet : Infinity
    );
    if (due === Infinity) {
      await this.storage.deleteAll();
    } else {
      this.#save({ kind, id, failures: progress ? 0 : failures, quiet, due });
      await this.storage.setAlarm(due);
    }
  }

  #state(): State | undefined {
    return this.storage.kv.get<State>('job');
  }

  #save(state: State): void {
    this.storage.kv.put('job', state);
  }
}

function quietOf({ began, quiet = 0 }: State): number {
  return began === undefined ? quiet : began + STEP_EFFECTS_MS;
}
