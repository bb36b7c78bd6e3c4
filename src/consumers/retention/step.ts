import pMap from 'p-map';
import { DAY_MS } from '../../base/units.ts';
import { createJson, readJson, replaceJson } from '../../lake/json-blob.ts';
import { resumeListing } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Rule, RuleName } from '../../operations/config/settings/retention.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { type Commit, commitsBetween, readCommit } from '../../stream/commits.ts';
import type { JournalEvent } from '../../stream/event.ts';
import { placeOf } from '../../stream/events/paths.ts';
import { lastSummarized } from '../../stream/events/summaries.ts';
import { deletedIn, recordDeletion, segmentName } from './audit.ts';
import { AT_ONCE, audited, removeBlobs } from './blobs.ts';
import { ConsumerStatus } from './consumer-status.ts';
import { type Gates, readerBehind } from './gates.ts';
import type { AuditedBlob, RunPage } from './shapes.ts';
import { type RuleContext, type Verdict, verdictOn } from './verdict.ts';

/** Events and blobs. With one more segment of 1,000 events, it stays within a Worker's requests. */
const WORK_A_STEP = 500;
const WORK_OF_SEGMENT = 4;
/** A pull's run can have 100,000 pages. The rest is held for later steps. */
const BLOBS_AN_EVENT = 1000;

export interface Task {
  readonly stream: Stream;
  readonly name: RuleName;
  readonly rule: Rule;
  readonly by: string;
  readonly dryRun: boolean;
}

/** The events of a segment that the cursor has passed, and that had to stay for the time being. */
interface Held {
  readonly format: 1;
  readonly segment: number;
  readonly indexes: readonly number[];
}

export const folderOf = ({ stream, name }: Task): string => `system/retention/${stream}/${name}/`;

/** A bounded piece of one rule's work. Each of its writes can be repeated. */
export class RetentionStep {
  readonly page: RunPage;
  /** Whether anything that is old enough has to stay for now. */
  isWaiting = false;
  /** When the first commit that it left will be old enough, in milliseconds. */
  nextAgeDue: number | undefined;
  #work = 0;
  /** By shard, the last segment that a summary holds. */
  readonly #summarized = new Map<string, number>();
  readonly #status: ConsumerStatus | undefined;

  constructor(
    readonly runtime: Runtime,
    readonly task: Task,
    readonly gates: Gates
  ) {
    this.page = { rule: task.name, deleted: [], kept: [] };
    this.#status = task.rule.status && new ConsumerStatus(runtime, task.rule.status);
  }

  get isFull(): boolean {
    return this.#work >= WORK_A_STEP;
  }

  /** Follows the journal while it is due, and gives the first segment that it left. */
  async follow(from: number, newest: number): Promise<number> {
    const { lake } = this.runtime;
    const { stream, rule, dryRun } = this.task;
    let next = from;
    for await (const commit of commitsBetween(lake, stream, from, newest)) {
      if (this.isFull) break;
      this.page.waitsFor = this.#obstacle(commit) ?? (await this.#unsummarized(commit));
      if (this.page.waitsFor) {
        if (this.#isOld(new Date(commit.time))) this.isWaiting = true;
        else this.nextAgeDue = Date.parse(commit.time) + (rule.afterDays ?? 0) * DAY_MS;
        break;
      }
      const indexes = await this.#deleteDue(commit, [...commit.events.keys()]);
      if (indexes.length > 0 && !dryRun) {
        const held: Held = { format: 1, segment: next, indexes };
        await createJson(lake, `${folderOf(this.task)}held/${segmentName(next)}.json`, held);
      }
      next++;
    }
    return next;
  }

  /** Looks again at what was held. Gives a cursor if there is more. */
  async revisit(from: string | undefined): Promise<string | undefined> {
    let cursor = from;
    do {
      this.#work++;
      const page = await resumeListing(this.runtime.lake, `${folderOf(this.task)}held/`, {
        cursor,
        limit: 1,
      });
      for (const { path } of page.items) await this.#revisitOne(path);
      cursor = page.cursor;
    } while (cursor !== undefined && !this.isFull);
    return cursor;
  }

  async #revisitOne(path: string): Promise<void> {
    const { lake } = this.runtime;
    const stored = await readJson<Held>(lake, path);
    if (stored === undefined) return;
    const held = stored.value;
    const commit = await readCommit(lake, this.task.stream, held.segment);
    const indexes =
      commit && !this.#obstacle(commit)
        ? await this.#deleteDue(commit, held.indexes)
        : held.indexes;
    this.isWaiting ||= indexes.length > 0;
    if (this.task.dryRun || indexes.length === held.indexes.length) return;
    if (indexes.length === 0) await lake.remove(path);
    else await replaceJson(lake, path, { ...held, indexes }, stored.etag);
  }

  #isOld = (time: Date): boolean => {
    const { afterDays } = this.task.rule;
    return !afterDays || this.runtime.now().getTime() - time.getTime() >= afterDays * DAY_MS;
  };

  /** Age counts from the journal's time: a replay lands with the time of its first arrival. */
  #obstacle({ version, time }: Commit): string | undefined {
    return this.#isOld(new Date(time)) ? readerBehind(this.gates, version) : 'its age';
  }

  /**
   * Until a summary has its fingerprints, only a segment can give a shard its ids back. That is soon
   * written, so the journal waits, where holding each commit would take a record for each.
   */
  async #unsummarized({ events }: Commit): Promise<string | undefined> {
    const { lake, events: shards } = this.runtime;
    const { name, rule, dryRun } = this.task;
    if (name !== 'raw' || rule.afterDays === undefined) return undefined;
    const lacking = new Map<string, string>();
    for (const { path } of events.filter((event) => event.kind === 'payload.landed')) {
      const place = placeOf(path);
      if (place === undefined) continue;
      const shard = JSON.stringify(place.shard);
      const last = this.#summarized.get(shard) ?? (await lastSummarized(lake, place.shard));
      this.#summarized.set(shard, last);
      if (place.number > last) lacking.set(shard, path);
    }
    if (!dryRun) await pMap(lacking.values(), (path) => shards.summarize(path), AT_ONCE);
    return lacking.size > 0 ? "the summary of its events' ids" : undefined;
  }

  /** Deletes what is due of these events, and gives those that are held. */
  async #deleteDue(
    { version: segment, events }: Commit,
    indexes: readonly number[]
  ): Promise<number[]> {
    const { lake, now } = this.runtime;
    const { stream, name, rule, by, dryRun } = this.task;
    let earlier: Promise<AuditedBlob[]> | undefined;
    const context: RuleContext = {
      ...{ lake, stream, name, rule, segment, gates: this.gates, isOld: this.#isOld },
      status: this.#status,
      wasDeleted: async (path) => {
        earlier ??= deletedIn(lake, stream, segment);
        return (await earlier).some((blob) => blob.path === path);
      },
    };
    const eventAt = (index: number): JournalEvent => events[index] as JournalEvent;
    const verdicts = await pMap(indexes, (at) => verdictOn(context, eventAt(at), at), AT_ONCE);
    const most = dryRun ? Number.POSITIVE_INFINITY : BLOBS_AN_EVENT;
    const blobs = verdicts.flatMap((each) =>
      typeof each === 'string' ? [] : each.slice(0, most).map(audited)
    );
    if (blobs.length > 0 && !dryRun) {
      // A query may hold a token.
      const status = rule.status && { url: rule.status.url.replace(/\?.*/, '') };
      const settings = { ...rule, status };
      const facts = { time: now().toISOString(), by, rule: name, settings, segment };
      await recordDeletion(lake, stream, { format: 1, ...facts, blobs });
      await removeBlobs(lake, blobs);
    }
    this.#work += WORK_OF_SEGMENT + indexes.length + blobs.length;
    this.page.deleted.push(...blobs);
    return indexes.filter((index, at) => {
      const verdict = verdicts[at] as Verdict;
      if (typeof verdict !== 'string' && verdict.length <= most) return false;
      const reason = typeof verdict === 'string' ? verdict : 'The rest goes in the next run.';
      const event = eventAt(index);
      const subject = event.kind === 'payload.landed' ? event.path : `batch ${event.subject}`;
      this.page.kept.push({ subject, reason });
      return true;
    });
  }
}
