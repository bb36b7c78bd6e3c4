import type { Lake } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import type { KeyValues } from '../operations/jobs/alarm.ts';
import { commitsBetween, createCommit, newestVersion, readCommit } from './commits.ts';
import { CommittedEvents } from './committed.ts';
import { EVENT_ID_LENGTH, eventId, type JournalEvent } from './event.ts';
import { BLOCK, idsOf, readSummary } from './summaries.ts';

const MAX_COMMIT_EVENTS = 1000;
/** What one call reads back: a commit counts as its ids and ten more. */
const IDS_A_CATCH_UP = 20_000;

/** The last commit that the index holds. */
export interface Head {
  readonly version: number;
  readonly time: string;
  /** Tells this index from one that was made for another lake, or before a restore. */
  readonly epoch: number;
  /** The version that the lake is known to have reached. */
  readonly newest: number;
}

/**
 * Appends to one stream's journal, and keeps an index of its events so that each is there once. The
 * lake is the record. A version is written create-only, and only by one whose index holds all before
 * it, so a second instance, or one that died before it could note its write, can double nothing.
 * Calls must not overlap.
 */
export class JournalWriter {
  /** The lake against which the index has been checked. */
  #checked: Lake | undefined;
  readonly #committed: CommittedEvents;

  constructor(
    readonly stream: Stream,
    readonly kv: KeyValues,
    readonly now: () => number
  ) {
    this.#committed = new CommittedEvents(kv);
  }

  get head(): Head | undefined {
    return this.kv.get<Head>('head');
  }

  /** True when the index was missing or is not this lake's, and so starts anew. */
  async open(lake: Lake, { again = false } = {}): Promise<boolean> {
    const { head, stream } = this;
    if (this.#checked === lake && !again) return false;
    const last = head?.version ? await readCommit(lake, stream, head.version) : undefined;
    const isValid = head !== undefined && (head.version === 0 || last?.time === head.time);
    const known = isValid
      ? head
      : { version: 0, time: '', epoch: (head?.epoch ?? 0) + 1, newest: 0 };
    // A version that is taken shows at the next write, so only an idle journal needs the listing.
    if (!isValid || again) {
      const newest = await newestVersion(lake, stream);
      if (!isValid || newest > known.newest) this.kv.put('head', { ...known, newest });
    }
    this.#checked = lake;
    return !isValid;
  }

  /** Reads a bounded part of what others have committed. True when the index then lacks nothing. */
  async catchUp(lake: Lake): Promise<boolean> {
    for (let work = 0; work < IDS_A_CATCH_UP; ) {
      const { version, newest } = this.head as Head;
      if (version >= newest) return true;
      const end = version - (version % BLOCK) + BLOCK;
      const isWholeBlock = version % BLOCK === 0 && end <= newest;
      const summary = isWholeBlock && (await readSummary(lake, this.stream, end));
      if (summary) {
        this.#index(end, summary.to, summary.ids);
        work += 10 + summary.ids.length / EVENT_ID_LENGTH;
        continue;
      }
      const last = Math.min(end, newest);
      for await (const commit of commitsBetween(lake, this.stream, version + 1, last)) {
        this.#index(commit.version, commit.time, idsOf(this.stream, commit));
        work += 10 + commit.events.length;
      }
    }
    const { version, newest } = this.head as Head;
    return version >= newest;
  }

  has(event: JournalEvent): boolean {
    return this.#committed.has(eventId(this.stream, event), this.head?.epoch);
  }

  /** Commits the events that the journal lacks. False when it has to catch up further first. */
  async commit(lake: Lake, wanted: readonly JournalEvent[]): Promise<boolean> {
    let left = [...new Map(wanted.map((event) => [eventId(this.stream, event), event])).values()];
    while (await this.catchUp(lake)) {
      left = left.filter((event) => !this.has(event));
      if (left.length === 0) return true;
      const head = this.head as Head;
      const time = new Date(Math.max(this.now(), Date.parse(head.time) || 0)).toISOString();
      const commit = { version: head.version + 1, time, events: left.slice(0, MAX_COMMIT_EVENTS) };
      if (await createCommit(lake, this.stream, commit)) {
        this.#index(commit.version, time, idsOf(this.stream, commit));
        left = left.slice(MAX_COMMIT_EVENTS);
      } else {
        const newest = Math.max(commit.version, await newestVersion(lake, this.stream));
        this.kv.put('head', { ...head, newest });
      }
    }
    return false;
  }

  #index(version: number, time: string, ids: string): void {
    const head = this.head as Head;
    this.#committed.add(ids, head.epoch);
    this.kv.put('head', { ...head, version, time, newest: Math.max(version, head.newest) });
  }
}
