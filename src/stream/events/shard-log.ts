import { pMapIterable } from 'p-map';
import { sha256Hex } from '#hashes';
import { type Background, CONNECTIONS } from '../../base/invocation.ts';
import { HOUR_MS } from '../../base/units.ts';
import { CANONICAL_FORM } from '../../canonical/limits.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import { DamagedRecord } from '../../lake/stored-format.ts';
import type { KeyValues } from '../../operations/jobs/alarm.ts';
import { landingOf, type PayloadLanded } from '../event.ts';
import type { Journal } from '../journal.ts';
import { countOf, type Group } from './group.ts';
import type { IdIndex } from './index/id-index.ts';
import { isInLayout, type ShardIdentity } from './layout.ts';
import { segmentName, segmentPath } from './paths.ts';
import { indexOf, segmentOf } from './segment.ts';
import {
  type Fingerprinted,
  lastSummarized,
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
const MAX_NOTES = 1000;
const SUMMARIES = 'summary ';

export interface Storage {
  readonly lake: Lake;
  readonly journal: Pick<Journal, 'record' | 'append'>;
  readonly background: Background;
}

/** The notes of summaries are dropped, made again from a listing, and then followed in order. */
type Rebuild =
  | { readonly step: 'drop' }
  | { readonly step: 'list'; readonly cursor?: string | undefined }
  | { readonly step: 'read'; readonly after: number };

type Found = Fingerprinted & { readonly event: PayloadLanded };

interface State {
  /** The last segment that a summary holds. */
  readonly summarized: number;
  readonly isClosed?: boolean;
  /** Set while the index lacks summaries. */
  readonly rebuild?: Rebuild | undefined;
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
  #isStray = false;
  /** Counts the times that the index was given up. */
  #epoch = 0;
  /** As far as this instance has seen. */
  #unsummarizedIds = 0;

  /** `wake` is called before the index gains anything, which must be summarized and forgotten. */
  constructor(
    readonly name: ShardIdentity,
    readonly kv: KeyValues,
    readonly index: IdIndex,
    readonly now: () => number,
    readonly wake: () => Promise<void>
  ) {}

  get isClosed(): boolean {
    return this.#state.isClosed === true;
  }

  /** Whether `open` found that the lake's layout has no such shard. It then holds nothing. */
  get isStray(): boolean {
    return this.#isStray;
  }

  get isRebuilding(): boolean {
    return this.#state.rebuild !== undefined;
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
    if (this.#checked !== lake && !(await this.#isIndexOf(lake))) this.#startOver();
    this.#checked = lake;
    if (this.isRebuilding && !(await this.#rebuild(lake, windowMs))) return false;
    if (this.isClosed || !(isToEnd || this.#isBehind)) return true;
    this.#isBehind = !(await this.#readSegments(storage));
    return !this.#isBehind;
  }

  /** False when the number was taken. The log must then be opened, and the ids looked up, again. */
  async write({ lake, journal, background }: Storage, group: Group): Promise<boolean> {
    // First, so that the segment gets its summary even if the object dies at once.
    await this.wake();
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

  get isSummaryFull(): boolean {
    const segments = this.index.last - this.#state.summarized;
    return this.#unsummarizedIds >= SUMMARY.ids || segments >= SUMMARY.segments;
  }

  /** Writes one summary, if any segment lacks one, and gives its segments. It may run beside a write. */
  async summarize(lake: Lake): Promise<Fingerprinted[]> {
    const epoch = this.#epoch;
    if (this.isRebuilding || this.summaryDue === Infinity) return [];
    // A summary of segments that the lake has lost would make their events duplicates for good.
    const isSound = await this.#isIndexOf(lake);
    if (!isSound) this.doubt();
    if (!isSound || this.#epoch !== epoch) return [];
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
    // First, so that one whose answer is lost is still deleted in its time.
    this.#note(last);
    await writeSummary(lake, this.name, segments);
    if (this.#epoch !== epoch) return [];
    this.#unsummarizedIds = Math.max(0, this.#unsummarizedIds - ids);
    this.#change({ summarized: last.number });
    return segments;
  }

  /** Deletes summaries that the window has passed, but never the last. Gives when more are due. */
  async expire(lake: Lake, windowMs: number): Promise<number> {
    const { summarized, rebuild } = this.#state;
    if (rebuild) return this.now();
    const removable = this.#notes(0, MAX_REMOVALS).filter(({ number }) => number < summarized);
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
    if (last !== state.summarized) {
      const blob = await lake.head(segmentPath(this.name, last));
      return Date.parse(blob?.metadata.received ?? '') === this.index.segment(last)?.time;
    }
    const paths = last === 0 ? [] : [summaryPath(this.name, last), segmentPath(this.name, last)];
    const [summary, segment] = await Promise.all(paths.map((path) => lake.head(path)));
    if (last > 0 && !summary) return false;
    // Where retention has come this far, it may have freed numbers that this index has not seen.
    return !!(segment || state.rebuild) || (await lastSummarized(lake, this.name)) === last;
  }

  #startOver(): void {
    const lost = Math.max(this.index.last, this.#state.lost ?? 0);
    this.#epoch++;
    this.#unsummarizedIds = 0;
    this.index.clear();
    this.kv.put('log', { summarized: 0, rebuild: { step: 'drop' }, lost } satisfies State);
  }

  /** A week can have 200,000 summaries, so each step takes a part and notes its place. */
  async #rebuild(lake: Lake, windowMs: number): Promise<boolean> {
    if (this.#state.rebuild?.step === 'drop') {
      this.#isStray = false;
      await this.wake();
      const notes = this.#notes(0, MAX_NOTES);
      for (const { number } of notes) this.kv.delete(keyOf(number));
      if (notes.length === MAX_NOTES) return false;
      this.#isStray = !(await isInLayout(lake, this.name));
      if (this.#isStray) return false;
      this.#change({ rebuild: { step: 'list' } });
    }
    const listing = this.#state.rebuild;
    if (listing?.step === 'list') {
      const options = { cursor: listing.cursor, limit: MAX_NOTES };
      const { items, cursor } = await summariesOf(lake, this.name, options);
      for (const summary of items) this.#note(summary);
      this.#change({ rebuild: cursor ? { step: 'list', cursor } : { step: 'read', after: 0 } });
    }
    const { rebuild } = this.#state;
    return rebuild?.step === 'read' && this.#readSummaries(lake, windowMs, rebuild.after);
  }

  async #readSummaries(lake: Lake, windowMs: number, after: number): Promise<boolean> {
    const notes = this.#notes(after, MAX_READS + 1);
    const part = notes.slice(0, MAX_READS);
    // The last is read whatever its age: it tells the next number.
    const wanted = part.filter(
      (note) => note.time + windowMs >= this.now() || note === notes.at(-1)
    );
    const read = ({ number }: Summary): Promise<Fingerprinted[]> =>
      readSummary(lake, this.name, number);
    for await (const segments of pMapIterable(wanted, read, { concurrency: 3 })) {
      // The listing is out of date, and may lack newer ones too.
      if (segments.length === 0) {
        this.#change({ rebuild: { step: 'drop' } });
        return false;
      }
      for (const segment of segments) this.#add(segment);
      this.#unsummarizedIds = 0;
      this.#change({ summarized: this.index.last });
    }
    const next = notes[MAX_READS];
    this.#change({ rebuild: next && { step: 'read', after: next.number - 1 } });
    this.#isBehind = true;
    return next === undefined;
  }

  /** Goes on until none of several numbers is taken, in case someone has deleted a segment. */
  async #readSegments({ lake, journal }: Storage): Promise<boolean> {
    for (let reads = 0; reads < MAX_READS; reads += CONNECTIONS) {
      const first = this.index.last + 1;
      const read = (at: number): Promise<Found | undefined> => this.#readSegment(lake, first + at);
      const seen = await Promise.all(Array.from({ length: CONNECTIONS }, (_, at) => read(at)));
      // One that is missing before another may have been written between the two reads.
      const checked = seen
        .slice(0, seen.findLastIndex(Boolean) + 1)
        .map((segment, at) => segment ?? read(at));
      const found = (await Promise.all(checked)).filter((segment) => segment !== undefined);
      if (found.length === 0) return true;
      await this.wake();
      // Their writer may not have told the journal, and their ids are about to count as duplicates.
      await journal.append(
        this.name.stream,
        found.map(({ event }) => event)
      );
      for (const segment of found) this.#add(segment);
    }
    return false;
  }

  async #readSegment(lake: Lake, number: number): Promise<Found | undefined> {
    const blob = await lake.read(segmentPath(this.name, number));
    if (blob === undefined) return undefined;
    const event = landingOf(blob);
    // Its number is taken, so a write would meet it again and again.
    if (event === undefined) throw new DamagedRecord(blob.path, 'has lost its metadata');
    const { fingerprints } = indexOf(blob.bytes);
    return { number, time: Date.parse(event.received), fingerprints, event };
  }

  #add({ number, time, fingerprints }: Fingerprinted): void {
    // Two instances may have cut their summaries at different places.
    if (number <= this.index.last) return;
    this.index.add(number, time, fingerprints);
    this.#unsummarizedIds += countOf({ fingerprints });
    if (fingerprints.length === 0) this.#change({ isClosed: true });
  }

  #note({ number, time }: Summary): void {
    this.kv.put(keyOf(number), { number, time } satisfies Summary);
  }

  #notes(after: number, limit: number): Summary[] {
    const listed = this.kv.list<Summary>({ prefix: SUMMARIES, start: keyOf(after + 1), limit });
    return Array.from(listed, ([, summary]) => summary);
  }

  get #state(): State {
    return this.kv.get<State>('log') ?? { summarized: 0 };
  }

  #change(change: Partial<State>): void {
    this.kv.put('log', { ...this.#state, ...change });
  }
}
