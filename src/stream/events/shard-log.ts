import { pMapIterable } from 'p-map';
import { sha256Hex } from '#hashes';
import { type Background, CONNECTIONS } from '../../base/invocation.ts';
import { HOUR_MS } from '../../base/units.ts';
import { CANONICAL_FORM } from '../../canonical/limits.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import type { KeyValues } from '../../operations/jobs/alarm.ts';
import { landingOf } from '../event.ts';
import type { Journal } from '../journal.ts';
import { countOf, type Group } from './group.ts';
import type { IdIndex } from './index/id-index.ts';
import { type ShardName, segmentName, segmentPath } from './paths.ts';
import { indexOf, segmentOf } from './segment.ts';
import {
  type Fingerprinted,
  readSummary,
  type Summary,
  summariesOf,
  summaryPath,
  writeSummary,
} from './summaries.ts';

/** A summary is written when it is full, or when its first segment is so old. */
const SUMMARY = { segments: 256, ids: 65_536, afterMs: HOUR_MS };
/** Of one call that catches up. */
const MAX_READS = 48;
const MAX_REMOVALS = 60;
const SUMMARIES = 'summary ';

export interface Storage {
  readonly lake: Lake;
  readonly journal: Pick<Journal, 'record' | 'append'>;
  readonly background: Background;
}

interface State {
  /** The last segment that a summary holds. */
  readonly summarized: number;
  readonly isClosed?: boolean;
  /** Set while the index lacks summaries. */
  readonly isRebuilding?: boolean;
  /** The last segment that an earlier index knew, if the lake had lost it. */
  readonly lost?: number;
}

const keyOf = (number: number): string => SUMMARIES + String(number).padStart(12, '0');

/**
 * One shard's segments, and the index of their ids. The lake is the record. A number is written
 * create-only, and only by one whose index holds all before it. So a second instance, or a write that
 * timed out and landed all the same, is found before its ids can be stored again. A segment with no
 * events closes the shard. Calls must not overlap.
 */
export class ShardLog {
  /** The lake against which the index has been checked. */
  #checked: Lake | undefined;
  #isBehind = false;

  constructor(
    readonly name: ShardName,
    readonly kv: KeyValues,
    readonly index: IdIndex,
    readonly now: () => number
  ) {}

  get isClosed(): boolean {
    return this.#state.isClosed === true;
  }

  /** The journal may know numbers that the lake has lost, and would pass over them a second time. */
  get hasLostSegments(): boolean {
    return this.index.last < (this.#state.lost ?? 0);
  }

  /** After a failure, since a lake that was down may have been restored to an earlier state. */
  doubt(): void {
    this.#checked = undefined;
  }

  /**
   * Does a bounded part of what makes the index fit for use. True when it is. Unless `isToEnd`, it
   * may lack the newest segments, which the next write then meets.
   */
  async open(storage: Storage, windowMs: number, isToEnd: boolean): Promise<boolean> {
    const { lake } = storage;
    if (this.#checked !== lake && !(await this.#isIndexOf(lake))) await this.#startOver(lake);
    this.#checked = lake;
    if (this.#state.isRebuilding && !(await this.#readSummaries(lake, windowMs))) return false;
    if (this.isClosed || !(isToEnd || this.#isBehind)) return true;
    this.#isBehind = !(await this.#readSegments(storage));
    return !this.#isBehind;
  }

  /** False when the number was taken. The log must then be opened, and the ids looked up, again. */
  async write({ lake, journal, background }: Storage, group: Group): Promise<boolean> {
    const number = this.index.last + 1;
    const path = segmentPath(this.name, number);
    const body = segmentOf(group);
    const time = group.runs.reduce(
      (latest, { received }) => Math.max(latest, Date.parse(received)),
      this.now()
    );
    const metadata = {
      id: segmentName(this.name, number),
      digest: `sha256:${await sha256Hex(body)}`,
      form: CANONICAL_FORM,
      received: new Date(time).toISOString(),
      events: String(countOf(group)),
    };
    const store = async (): Promise<Pick<BlobInfo, 'path' | 'metadata'>> => {
      const creation = await lake.create(path, body, { contentType: 'application/gzip', metadata });
      this.#isBehind = !creation.created;
      return creation.created ? { path, metadata } : creation.existing;
    };
    await journal.record(
      this.name.stream,
      { path, received: metadata.received },
      store,
      background
    );
    if (!this.#isBehind) this.#add({ number, time, fingerprints: group.fingerprints });
    return !this.#isBehind;
  }

  /** When the next summary is due, going by its age alone. Infinite for none. */
  get summaryDue(): number {
    const { summarized } = this.#state;
    if (summarized === this.index.last) return Infinity;
    return (this.index.segment(summarized + 1)?.time ?? 0) + SUMMARY.afterMs;
  }

  /** Whether a summary is full, where so many ids have come since the last. */
  isSummaryFull(ids: number): boolean {
    return ids >= SUMMARY.ids || this.index.last - this.#state.summarized >= SUMMARY.segments;
  }

  /** Writes one summary, if any segment lacks one, and gives its segments. It may run beside a write. */
  async summarize(lake: Lake): Promise<Fingerprinted[]> {
    const segments: Fingerprinted[] = [];
    const state = this.#state;
    let ids = 0;
    for (let number = state.summarized + 1; number <= this.index.last; number++) {
      const segment = this.index.segment(number);
      if (segment) segments.push({ number, ...segment });
      ids += segment ? countOf(segment) : 0;
      if (ids >= SUMMARY.ids || segments.length === SUMMARY.segments) break;
    }
    const last = segments.at(-1);
    if (last === undefined) return [];
    await writeSummary(lake, this.name, segments);
    // The index may have been given up meanwhile.
    if (this.#state.isRebuilding || this.index.last < last.number) return [];
    this.#note(last);
    this.#change({ summarized: last.number });
    return segments;
  }

  /** Deletes summaries that the window has passed, but never the last. Gives when more are due. */
  async expire(lake: Lake, windowMs: number): Promise<number> {
    const oldest = [...this.kv.list<Summary>({ prefix: SUMMARIES, limit: MAX_REMOVALS + 1 })];
    const removable = oldest.slice(0, -1).map(([, summary]) => summary);
    const due = removable.filter(({ time }) => time + windowMs <= this.now());
    await Promise.all(due.map(({ number }) => lake.remove(summaryPath(this.name, number))));
    for (const { number } of due) this.kv.delete(keyOf(number));
    if (due.length === MAX_REMOVALS) return this.now();
    // An hour's worth go together.
    const next = removable.find((each) => !due.includes(each));
    return next ? next.time + windowMs + HOUR_MS : Infinity;
  }

  async #isIndexOf(lake: Lake): Promise<boolean> {
    const state = this.kv.get<State>('log');
    const { last } = this.index;
    if (state === undefined) return false;
    // Whatever was under way when the object stopped is looked for.
    this.#isBehind ||= last === 0;
    if (last === 0) return true;
    if (last === state.summarized) return !!(await lake.head(summaryPath(this.name, last)));
    const blob = await lake.head(segmentPath(this.name, last));
    return Date.parse(blob?.metadata.received ?? '') === this.index.segment(last)?.time;
  }

  async #startOver(lake: Lake): Promise<void> {
    const lost = Math.max(this.index.last, this.#state.lost ?? 0);
    this.kv.delete('log');
    for (const [key] of [...this.kv.list({ prefix: SUMMARIES })]) this.kv.delete(key);
    for await (const summary of summariesOf(lake, this.name)) this.#note(summary);
    this.index.clear();
    this.#change({ isRebuilding: true, lost });
  }

  async #readSummaries(lake: Lake, windowMs: number): Promise<boolean> {
    const start = keyOf(this.index.last + 1);
    const listed = [...this.kv.list<Summary>({ prefix: SUMMARIES, start })].map(([, each]) => each);
    // The last is read whatever its age: it tells the next number.
    const wanted = listed.filter(
      ({ time }, at) => time + windowMs >= this.now() || at === listed.length - 1
    );
    const read = ({ number }: Summary): Promise<Fingerprinted[]> =>
      readSummary(lake, this.name, number);
    for await (const segments of pMapIterable(wanted.slice(0, MAX_READS), read, {
      concurrency: 3,
    })) {
      for (const segment of segments) this.#add(segment);
      this.#change({ summarized: this.index.last });
    }
    if (wanted.length > MAX_READS) return false;
    this.#change({ isRebuilding: false });
    this.#isBehind = true;
    return true;
  }

  /** Goes on until none of several numbers is taken, in case someone has deleted a segment. */
  async #readSegments({ lake, journal }: Storage): Promise<boolean> {
    for (let reads = 0; reads < MAX_READS; reads += CONNECTIONS) {
      const first = this.index.last + 1;
      const read = async (_: unknown, at: number) => {
        const blob = await lake.read(segmentPath(this.name, first + at));
        const event = blob && landingOf(blob);
        if (blob === undefined || event === undefined) return undefined;
        const { fingerprints } = indexOf(blob.bytes);
        return { number: first + at, time: Date.parse(event.received), fingerprints, event };
      };
      const seen = await Promise.all(Array.from({ length: CONNECTIONS }, read));
      // Another instance may have written between two reads, so a gap counts only when seen again.
      const upToLast = seen.slice(0, seen.findLastIndex(Boolean) + 1);
      const settled = await Promise.all(upToLast.map((each, at) => each ?? read(each, at)));
      const found = settled.filter((each) => each !== undefined);
      // Their writer may not have told the journal, and their ids are about to count as duplicates.
      await journal.append(
        this.name.stream,
        found.map(({ event }) => event)
      );
      for (const segment of found) this.#add(segment);
      if (found.length === 0) return true;
    }
    return false;
  }

  #add({ number, time, fingerprints }: Fingerprinted): void {
    // Two instances may have cut their summaries at different places.
    if (number <= this.index.last) return;
    this.index.add(number, time, fingerprints);
    if (fingerprints.length === 0) this.#change({ isClosed: true });
  }

  #note({ number, time }: Summary): void {
    this.kv.put(keyOf(number), { number, time } satisfies Summary);
  }

  get #state(): State {
    return this.kv.get<State>('log') ?? { summarized: 0 };
  }

  #change(change: Partial<State>): void {
    this.kv.put('log', { ...this.#state, ...change });
  }
}
