import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { backoffMs } from '../../base/retry.ts';
import { pause } from '../../base/time.ts';
import { HOUR_MS, MIB, MINUTE_MS } from '../../base/units.ts';
import {
  type EventSettings,
  windowMsOf,
  writePauseMs,
} from '../../operations/config/settings/events.ts';
import { type AlarmStorage, wakeBy } from '../../operations/jobs/alarm.ts';
import { capacityAlert, SHARD_BYTES } from './capacity.ts';
import { bytesOf, countOf, type Group, joined, NO_EVENTS, selection } from './group.ts';
import { type Cached, IdleCache } from './index/cache.ts';
import { IdIndex, NEW } from './index/id-index.ts';
import type { IndexStorage } from './index/storage.ts';
import type { ShardIdentity } from './layout.ts';
import { groupsThatFit } from './packing.ts';
import { SEGMENT_BYTES } from './segment.ts';
import { ShardLog, type Storage } from './shard-log.ts';

/** Of the events that wait in one shard, and in all the shards of an isolate. */
const MAX_WAITING = { shard: 20 * MIB, isolate: 28 * MIB };
const RETRY = { firstMs: 2000, longestMs: 5 * MINUTE_MS };

/** What a waiting call holds apart from its events. */
const REQUEST_BYTES = 2048;

/** An object that is reset never ends its calls, so its count must lapse. */
const waiting = new IdleCache<Cached>();

/** Looked up at each use, since a secret may change while the object lives. */
export interface Surroundings extends Storage {
  readonly settings: EventSettings | undefined;
}

export type ShardStorage = AlarmStorage & IndexStorage & { sizeBytes(): number };

interface Request {
  readonly group: Group;
  resolve(verdicts: Uint8Array | undefined): void;
  reject(thrown: unknown): void;
}

/**
 * Stores each id of its share of a stream once, in a Durable Object. It gathers all waiting requests
 * into one write, and has one write under way at a time, so a repeat of an id in flight waits for it.
 * Its storage holds only fingerprints, and all of it can be made again from the lake.
 */
export class Shard {
  readonly #index: IdIndex;
  readonly #log: ShardLog;
  #requests: Request[] = [];
  readonly #waiting = { bytes: 0, release(): void {} };
  #queue: Promise<unknown> = Promise.resolve();
  #isDraining = false;
  #nextWrite = 0;
  /** Calls that are queued or under way. */
  #passes = 0;
  /** Why the log last could not be opened. */
  #refusal: { thrown: unknown } | undefined;
  /** The last alarm left only merging or deleting for the next. */
  #isTidying = false;
  #failures = 0;

  constructor(
    readonly identity: ShardIdentity,
    readonly storage: ShardStorage,
    readonly surroundings: () => Surroundings,
    readonly now: () => number = () => Date.now()
  ) {
    this.#index = new IdIndex(storage);
    this.#log = new ShardLog(identity, storage.kv, this.#index, now, () =>
      wakeBy(storage, now() + HOUR_MS)
    );
  }

  /** Resolves when the lake has every new event, with the index's verdicts. Undefined if it is closed. */
  async append(group: Group): Promise<Uint8Array | undefined> {
    const bytes = bytesOf(group) + REQUEST_BYTES;
    waiting.use(this.#waiting);
    const isFull =
      this.#waiting.bytes + bytes > MAX_WAITING.shard ||
      waiting.calculatedSize + bytes > MAX_WAITING.isolate;
    if (isFull) {
      const message = 'Events are coming faster than the lake takes them. Send these again.';
      throw new LakegateError('overloaded', message);
    }
    this.#hold(bytes);
    try {
      return await new Promise((resolve, reject) => {
        this.#requests.push({ group, resolve, reject });
        if (!this.#isDraining) void this.#drain();
      });
    } finally {
      this.#hold(-bytes);
    }
  }

  /** For a shard that is closed. Another may hold what this one lacks, and judges its repeats. */
  classify(fingerprints: Uint32Array): Promise<Uint8Array> {
    return this.#pass(true, () => this.#index.classifyHeld(fingerprints));
  }

  find(fingerprint: Uint32Array): Promise<{ number: number; ordinal: number } | undefined> {
    // An event that was acknowledged is in the index, unless the storage was lost.
    return this.#pass(false, () => this.#index.find(fingerprint));
  }

  async close(): Promise<void> {
    while (!(await this.#pass(false, async (around) => this.#log.isClosed || this.#write(around))));
  }

  async summarize(): Promise<void> {
    await this.#pass(true, () => undefined);
    this.#isTidying = false;
    await wakeBy(this.storage, this.now());
  }

  /** All that no request waits for. With nothing left to summarize or to forget, it sets no alarm. */
  async alarm(): Promise<void> {
    // The runtime repeats a failed alarm only six times.
    const retryAt = this.now() + backoffMs(++this.#failures, RETRY);
    await this.storage.setAlarm(retryAt);
    try {
      const due = await this.#maintain();
      this.#failures = 0;
      await (due === Infinity ? this.storage.deleteAlarm() : this.storage.setAlarm(due));
    } catch (thrown) {
      const { stream } = this.identity;
      console.log(JSON.stringify({ task: 'events', stream, ...loggable(thrown) }));
    }
  }

  async #maintain(): Promise<number> {
    const { lake, journal, settings } = this.surroundings();
    const { stream, shards } = this.identity;
    const windowMs = windowMsOf(settings);
    const log = this.#log;
    const wasTidying = this.#isTidying;
    this.#isTidying = false;
    // A busy shard meets what it lacks at its next write.
    const isToEnd = !this.#isDraining && !wasTidying;
    const isOpen = await this.#enqueue(() => log.open(this.surroundings(), windowMs, isToEnd));
    if (!isOpen) return log.isStray ? Infinity : this.now();
    // A long merge takes an alarm for each step, and each must not cost a write.
    if (!wasTidying || this.#isSummaryDue) {
      const segments = await log.summarize(lake);
      const sizeBytes = this.storage.sizeBytes();
      const alert = capacityAlert(this.storage.kv, segments, { shards, windowMs, sizeBytes });
      if (alert) await journal.append(stream, [alert]);
    }
    const summariesDue = await log.expire(lake, windowMs);
    // The index must not forget a segment before a summary has it.
    if (this.#isSummaryDue || log.isRebuilding) return this.now();
    const indexDue = this.#index.maintain(this.now(), windowMs);
    this.#isTidying = Math.min(summariesDue, indexDue) <= this.now();
    // A call that is under way has set its alarm, and may land a write without hearing of it.
    const callDue = this.#passes > 0 ? this.now() + HOUR_MS : Infinity;
    return Math.max(this.now(), Math.min(summariesDue, indexDue, log.summaryDue, callDue));
  }

  get #isSummaryDue(): boolean {
    return this.#log.isSummaryFull || this.#log.summaryDue <= this.now();
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#requests.length > 0) {
      let taken: Request[] = [];
      try {
        const pauseMs = writePauseMs(this.surroundings().settings, this.identity.shards);
        const waitMs = Math.min(this.#nextWrite - this.now(), pauseMs);
        if (waitMs > 0 && this.#waiting.bytes < SEGMENT_BYTES) await pause(waitMs);
        let isAnswered = false;
        while (!isAnswered) {
          isAnswered = await this.#pass(false, (around) => {
            if (taken.length === 0) taken = this.#take();
            return this.#store(around, taken, pauseMs);
          });
        }
      } catch (thrown) {
        // Those that came meanwhile would each wait for the same failure.
        for (const { reject } of [...taken, ...this.#requests.splice(0)]) reject(thrown);
      }
    }
    this.#isDraining = false;
  }

  /** The oldest requests, as many as one segment holds. */
  #take(): Request[] {
    return this.#requests.splice(0, groupsThatFit(this.#requests.map(({ group }) => group)));
  }

  /** False when it is to be tried again. */
  async #store(around: Surroundings, taken: readonly Request[], pauseMs: number): Promise<boolean> {
    if (this.#log.isClosed) {
      for (const { resolve } of taken) resolve(undefined);
      return true;
    }
    if (this.#log.hasLostSegments || this.storage.sizeBytes() >= SHARD_BYTES) {
      await this.#write(around);
      return false;
    }
    const all = joined(taken.map(({ group }) => group));
    const verdicts = this.#index.classify(all.fingerprints);
    const fresh: number[] = [];
    for (let at = 0; at < verdicts.length; at++) if (verdicts[at] === NEW) fresh.push(at);
    if (fresh.length > 0) {
      this.#nextWrite = this.now() + pauseMs;
      if (!(await this.#write(around, selection(all, fresh)))) return false;
    }
    let start = 0;
    for (const { group, resolve } of taken) {
      resolve(verdicts.slice(start, start + countOf(group)));
      start += countOf(group);
    }
    return true;
  }

  /** With no events, it closes the shard. */
  async #write(around: Surroundings, group = NO_EVENTS): Promise<boolean> {
    if (!(await this.#log.write(around, group))) return false;
    if (this.#failures === 0 && this.#log.isSummaryFull) await wakeBy(this.storage, this.now());
    return true;
  }

  #pass<Result>(
    isToEnd: boolean,
    work: (around: Surroundings) => Result | Promise<Result>
  ): Promise<Result> {
    const earlier = this.#refusal;
    this.#passes++;
    return this.#enqueue(async () => {
      try {
        // Calls would pile up if each waited in its turn for the same failure.
        if (this.#refusal !== earlier) throw this.#refusal?.thrown;
        return await work(await this.#open(isToEnd));
      } finally {
        this.#passes--;
      }
    });
  }

  async #open(isToEnd: boolean): Promise<Surroundings> {
    try {
      const around = this.surroundings();
      if (await this.#log.open(around, windowMsOf(around.settings), isToEnd)) return around;
      await wakeBy(this.storage, this.now());
      const message = "The stream's ids are being read back from the lake. Send these again.";
      throw new LakegateError('coordinator_unavailable', message);
    } catch (thrown) {
      this.#refusal = { thrown };
      throw thrown;
    }
  }

  /** Calls interleave at each `await`, so whatever reads or writes segments is queued here. */
  #enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch((thrown) => {
      if (Object(thrown).code !== 'coordinator_unavailable') this.#log.doubt();
    });
    return result;
  }

  #hold(bytes: number): void {
    this.#waiting.bytes += bytes;
    waiting.use(this.#waiting);
  }
}
