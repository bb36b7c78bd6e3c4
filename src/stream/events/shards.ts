import { Buffer } from 'node:buffer';
import { LRUCache } from 'lru-cache';
import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { Gatherer } from '../../base/gatherer.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { within } from '../../base/time.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import { windowMsOf } from '../../operations/config/settings/events.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { fingerprintsOf, WORDS } from './fingerprints.ts';
import { bytesOf, countOf, fingerprintsAt, type Group, joined, selections } from './group.ts';
import { NEW } from './index/lookup.ts';
import {
  closedSince,
  type Generation,
  keyIdOf,
  type Layout,
  layoutPath,
  layoutWith,
  newestOf,
  type ShardIdentity,
  shardsToHave,
} from './layout.ts';
import { placeOf, segmentPath } from './paths.ts';
import type { Shard } from './shard.ts';

/** The word of a fingerprint that chooses its shard. */
const SHARD_WORD = 3;
/** By then, no request still holds fingerprints that it made under an earlier key. */
const KEY_CHANGE_MS = MINUTE_MS;

/** Together they fit a segment. A rush is requests with at most `rushMs` between them. */
const SHARED = {
  requests: 200,
  events: 50,
  bytes: 16_384,
  rushMs: 3,
  waitMs: 2,
  timeoutMs: 25_000,
};

const unanswered = (): Error =>
  new LakegateError('coordinator_unavailable', 'The shard did not answer. Send these again.');

export type ShardCalls = Pick<Shard, 'append' | 'classify' | 'find' | 'close' | 'summarize'>;

export type CallShard = <Name extends keyof ShardCalls>(
  shard: ShardIdentity,
  name: Name,
  ...args: Parameters<ShardCalls[Name]>
) => ReturnType<ShardCalls[Name]>;

interface Known {
  readonly stream: Stream;
  readonly layout: Layout;
  readonly key: Uint8Array;
  readonly keyId: string;
  /** When it was last seen to have another key, as after the lake was emptied. */
  readonly keyChanged: number;
}

/** An isolate's way to the shards, which alone write the streams' segments. */
export class Shards {
  /** An old one does no harm: its shards answer that they are closed, or not in the layout. */
  readonly #known = new LRUCache<Stream, Known>({ max: 10_000 });

  readonly #lastAppends = new LRUCache<string, number>({ max: 1000 });
  readonly #appends = new Gatherer<Group, Uint8Array | undefined>(SHARED.waitMs, SHARED.requests);

  constructor(
    readonly call: CallShard,
    readonly lake: Lake,
    readonly config: Config,
    readonly now: () => number = () => Date.now()
  ) {}

  /** `ids` has a JSON string on each line, and `values` what is compared under each id. */
  async fingerprints(stream: Stream, ids: Uint8Array, values: Uint8Array): Promise<Uint32Array> {
    const { key } = this.#known.get(stream) ?? (await this.#open(stream));
    return fingerprintsOf(key, ids, values);
  }

  /** Stores the events whose ids are new. Tells of each whether it is new, a duplicate or a conflict. */
  async append(stream: Stream, group: Group): Promise<Uint8Array> {
    try {
      return await this.#append(stream, group);
    } catch (thrown) {
      if (hasCode(thrown, 'coordinator_unavailable')) await this.#open(stream);
      throw thrown;
    }
  }

  async #append(stream: Stream, group: Group): Promise<Uint8Array> {
    const verdicts = new Uint8Array(countOf(group));
    let left = Array.from(verdicts, (_, index) => index);
    let known = this.#known.get(stream) ?? (await this.#open(stream));
    if (newestOf(known.layout).shards !== this.#shardsToHave(known)) {
      known = await this.#open(stream);
      if (newestOf(known.layout).shards !== this.#shardsToHave(known)) {
        known = await this.#openNext(known);
      }
    }
    return retryConflicts(async () => {
      if (this.now() - known.keyChanged < KEY_CHANGE_MS) {
        const message = "The stream's layout in the lake has been replaced. Send these again.";
        throw new LakegateError('coordinator_unavailable', message);
      }
      await this.#classifyInClosed(known, group, left, verdicts);
      left = left.filter((index) => verdicts[index] === NEW);
      left = await this.#appendToOpen(known, group, left, verdicts);
      if (left.length === 0) return verdicts;
      const closed = newestOf(known.layout).number;
      known = await this.#open(stream);
      if (newestOf(known.layout).number === closed) known = await this.#openNext(known);
      return CONFLICT;
    });
  }

  /** Where the event with this id is, for as long as the id is remembered. */
  async locate(stream: Stream, id: string): Promise<{ path: string; ordinal: number } | undefined> {
    const known = await this.#read(stream);
    if (known === undefined) return undefined;
    const line = Buffer.from(`${JSON.stringify(id)}\n`);
    const fingerprint = fingerprintsOf(known.key, line, line);
    for (const generation of [newestOf(known.layout), ...this.#closed(known)]) {
      const shard = identityOf(known, generation, shardOf(fingerprint, 0, generation));
      const found = await this.call(shard, 'find', fingerprint);
      if (found) return { path: segmentPath(shard, found.number), ordinal: found.ordinal };
    }
    return undefined;
  }

  /** Has a segment's shard write its summary. One that has lost its storage would never think of it. */
  async summarize(path: string): Promise<void> {
    const { shard } = placeOf(path) ?? {};
    const known = shard && (await this.#read(shard.stream));
    const generation = known?.layout.generations.find(({ number }) => number === shard?.generation);
    if (shard && known && generation) {
      await this.call(identityOf(known, generation, shard.shard), 'summarize');
    }
  }

  async #classifyInClosed(
    known: Known,
    { fingerprints }: Group,
    indexes: readonly number[],
    verdicts: Uint8Array
  ): Promise<void> {
    const asked = this.#closed(known).flatMap((generation) =>
      byShard(known, generation, fingerprints, indexes).map(async ({ shard, own }) => {
        const answers = await this.call(shard, 'classify', fingerprintsAt(fingerprints, own));
        own.forEach((index, at) => {
          verdicts[index] = Math.max(verdicts[index] as number, answers[at] as number);
        });
      })
    );
    await all(asked);
  }

  /** Gives the indexes whose shard is closed. */
  async #appendToOpen(
    known: Known,
    group: Group,
    indexes: readonly number[],
    verdicts: Uint8Array
  ): Promise<number[]> {
    const shares = byShard(known, newestOf(known.layout), group.fingerprints, indexes);
    const groups = selections(
      group,
      shares.map(({ own }) => own)
    );
    const left = await all(
      shares.map(async ({ shard, own }, share) => {
        const answers = await this.#appendTo(shard, groups[share] as Group);
        if (answers === undefined) return own;
        own.forEach((index, at) => {
          verdicts[index] = answers[at] as number;
        });
        return [];
      })
    );
    return left.flat().sort((one, other) => one - other);
  }

  /** A call costs more than all else for a few events, so in a rush they share one. */
  async #appendTo(shard: ShardIdentity, group: Group): Promise<Uint8Array | undefined> {
    const key = `${shard.stream} ${shard.keyId} ${shard.generation}-${shard.shard}`;
    const [last = 0, now] = [this.#lastAppends.get(key), Date.now()];
    this.#lastAppends.set(key, now);
    const isSmall = countOf(group) <= SHARED.events && bytesOf(group) <= SHARED.bytes;
    if (!isSmall || now - last > SHARED.rushMs) return this.call(shard, 'append', group);
    const { items, place, sent } = this.#appends.add(key, group, (groups) =>
      this.call(shard, 'append', joined(groups))
    );
    const verdicts = await (place === 0 ? sent : within(SHARED.timeoutMs, sent, unanswered));
    const start = items.slice(0, place).reduce((sum, each) => sum + countOf(each), 0);
    return verdicts?.subarray(start, start + countOf(group));
  }

  #closed({ stream, layout }: Known): Generation[] {
    if (layout.generations.length === 1) return [];
    return closedSince(layout, this.now() - windowMsOf(settingsOf(this.config, stream).events));
  }

  #wantedShards(stream: Stream): number {
    return settingsOf(this.config, stream).events?.shards ?? 1;
  }

  #shardsToHave({ stream, layout }: Known): number {
    return shardsToHave(layout, this.#wantedShards(stream), this.now());
  }

  async #read(stream: Stream): Promise<Known | undefined> {
    const stored = await readJson<Layout>(this.lake, layoutPath(stream));
    return stored && this.#remember(stream, stored.value);
  }

  async #open(stream: Stream): Promise<Known> {
    const first = { number: 1, shards: this.#wantedShards(stream), opened: this.now() };
    return this.#remember(stream, await layoutWith(this.lake, stream, first));
  }

  /** Whoever meets a closed shard does all of this again, so a change that broke off is finished. */
  async #openNext(known: Known): Promise<Known> {
    const { stream, layout } = known;
    const old = newestOf(layout);
    const shards = Array.from({ length: old.shards }, (_, shard) => identityOf(known, old, shard));
    await all(shards.map((shard) => this.call(shard, 'close')));
    const next = { number: old.number + 1, shards: this.#shardsToHave(known), opened: this.now() };
    return this.#remember(stream, await layoutWith(this.lake, stream, next));
  }

  #remember(stream: Stream, layout: Layout): Known {
    const key = Buffer.from(layout.key, 'hex');
    const before = this.#known.get(stream);
    const isChanged = before !== undefined && before.layout.key !== layout.key;
    const keyChanged = isChanged ? this.now() : (before?.keyChanged ?? -Infinity);
    const known = { stream, layout, key, keyId: keyIdOf(layout), keyChanged };
    this.#known.set(stream, known);
    return known;
  }
}

function identityOf(
  { stream, keyId }: Known,
  { number: generation, shards }: Generation,
  shard: number
): ShardIdentity {
  return { stream, generation, shard, shards, keyId };
}

const shardOf = (fingerprints: Uint32Array, index: number, { shards }: Generation): number =>
  (fingerprints[WORDS * index + SHARD_WORD] as number) % shards;

function byShard(
  known: Known,
  generation: Generation,
  fingerprints: Uint32Array,
  indexes: readonly number[]
): { shard: ShardIdentity; own: number[] }[] {
  const lists = Array.from({ length: generation.shards }, (): number[] => []);
  for (const index of indexes) lists[shardOf(fingerprints, index, generation)]?.push(index);
  return lists.flatMap((own, shard) =>
    own.length > 0 ? { shard: identityOf(known, generation, shard), own } : []
  );
}

/** Fails only once all have ended, so that a request's memory is not freed while calls still hold it. */
async function all<Result>(calls: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(calls);
  return Promise.all(calls);
}
