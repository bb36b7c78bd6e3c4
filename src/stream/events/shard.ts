import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { counted } from '../../base/memory-budget.ts';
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
import { IdIndex, NEW } from './index/id-index.ts';
import type { IndexStorage } from './index/storage.ts';
import { groupsThatFit } from './packing.ts';
import type { ShardName } from './paths.ts';
import { SEGMENT_BYTES } from './segment.ts';
import { ShardLog, type Storage } from './shard-log.ts';

/** Of the events that wait in one shard, and in all the shards of an isolate. */
const MAX_WAITING = { shard: 20 * MIB, isolate: 28 * MIB };
const RETRY = { firstMs: 2000, longestMs: 5 * MINUTE_MS };

const waiting = counted({ calculatedSize: 0 });

export interface ShardIdentity extends ShardName {
  /** Of its generation. */
  readonly shards: number;
  /** Tells this lake's shard from that of another lake. */
  readonly keyId: string;
}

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
  #waitingBytes = 0;
  #queue: Promise<unknown> = Promise.resolve();
  #isDraining = false;
  #nextWrite = 0;
  #unsummarizedIds = 0;
  #failures = 0;

  constructor(
    readonly identity: ShardIdentity,
    readonly storage: ShardStorage,
    readonly surroundings: () => Surroundings,
    readonly now: () => number = () => Date.now()
  ) {
    const { stream, generation, shard } = identity;
    this.#index = new IdIndex(storage);
    this.#log = new ShardLog({ stream, generation, shard }, storage.kv, this.#index, now);
  }

  /** Resolves when the lake has every new event, with the index's verdicts. Undefined if it is closed. */
  async append(group: Group): Promise<Uint8Array | undefined> {
    const bytes = bytesOf(group);
    const isFull =
      this.#waitingBytes + bytes > MAX_WAITING.shard ||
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

  /** For a shard that is closed. */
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
    // A busy shard meets what it lacks at its next write.
    const isOpen = await this.#enqueue(() =>
      this.#log.open(this.surroundings(), windowMs, !this.#isDraining)
    );
    if (!isOpen) return this.now();
    this.#unsummarizedIds = 0;
    const segments = await this.#log.summarize(lake);
    const alert = capacityAlert(this.storage.kv, segments, { shards, windowMs });
    if (alert) await journal.append(stream, [alert]);
    if (this.#log.summaryDue <= this.now() || this.#log.isSummaryFull(0)) return this.now();
    const summariesDue = await this.#log.expire(lake, windowMs);
    const indexDue = this.#index.maintain(this.now(), windowMs);
    // A write that is under way has set its alarm, and may land without this object hearing of it.
    const writeDue = this.#isDraining ? this.now() + HOUR_MS : Infinity;
    return Math.max(this.now(), Math.min(summariesDue, indexDue, this.#log.summaryDue, writeDue));
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#requests.length > 0) {
      let taken: Request[] = [];
      try {
        const pauseMs = writePauseMs(this.surroundings().settings, this.identity.shards);
        const waitMs = Math.min(this.#nextWrite - this.now(), pauseMs);
        if (waitMs > 0 && this.#waitingBytes < SEGMENT_BYTES) await pause(waitMs);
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
    // First, so that the segment gets its summary even if the object dies at once.
    await wakeBy(this.storage, this.now() + HOUR_MS);
    if (!(await this.#log.write(around, group))) return false;
    this.#unsummarizedIds += countOf(group);
    if (this.#failures === 0 && this.#log.isSummaryFull(this.#unsummarizedIds)) {
      await wakeBy(this.storage, this.now());
    }
    return true;
  }

  #pass<Result>(
    isToEnd: boolean,
    work: (around: Surroundings) => Result | Promise<Result>
  ): Promise<Result> {
    return this.#enqueue(async () => {
      const around = this.surroundings();
      if (await this.#log.open(around, windowMsOf(around.settings), isToEnd)) return work(around);
      await wakeBy(this.storage, this.now());
      const message = "The stream's ids are being read back from the lake. Send these again.";
      throw new LakegateError('coordinator_unavailable', message);
    });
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
    this.#waitingBytes += bytes;
    waiting.calculatedSize += bytes;
  }
}
