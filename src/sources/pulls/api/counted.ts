// Where pages are counted, a record that leaves or joins the list moves all after it across the
// edges of the pages, so that one would be missed or come twice. A page is therefore taken only
// once it is known to follow on from the last: it repeats that page's end, or that page is the same
// when it is read again. After a shift, the run finds its place by the records that it knows.

import { LakegateError } from '../../../base/errors/error.ts';
import { minified } from '../../../canonical/minify.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Step } from '../steps/step.ts';
import { likelyIds } from './likely.ts';
import { pagingOf, type Window } from './paging.ts';
import { scalarAt } from './records.ts';

const OVERLAP = 2;
/** A smaller page would be mostly overlap. */
const LEAST_OVERLAPPED = 2 * OVERLAP + 1;
const KNOWN_RECORDS = 5000;
const KNOWN_PAGES = 3;
const TRAIL_PAGES = 50;
const MAX_IDLE_REQUESTS = 100;
const IDS = ['/id', '/Id', '/ID', '/_id', '/uuid'];
const POSITION =
  /^(\$?skip|(next_?)?(page|offset)(_?(no|num|number))?|start_?(at|index)?|page\[(number|offset)\])$/i;
/** The first page is not followed by a greater number, unless that is an id or a time. */
const COUNT = /^\d{1,5}$/;

/** The latest page whose records are all taken. */
interface Last extends Omit<Window, 'records'> {
  readonly count: number;
  readonly fingerprint: string;
  /** Of its last records, if the next request can ask for them again. */
  readonly end?: string | undefined;
}

export interface Counting {
  last: Last;
  /** Where the pages before it are. The first page is at null. */
  trail: (string | null)[];
  /** Digests of the latest records that were taken. */
  known: string[];
  /** Set while the run goes back along the trail. */
  isBacking?: boolean;
  /** Set while a page may hold records that were taken before the list shifted. */
  isBehind?: boolean;
  hasShifted?: boolean;
  /** Set once a page did not begin with the overlap, which some sources cannot do. */
  isAligned?: boolean;
  /** Requests since a record was last taken. */
  idle: number;
}

export interface Outcome {
  readonly records: readonly Uint8Array[];
  /** The page, if it simply follows on. */
  readonly followed?: Window | undefined;
  readonly isDone: boolean;
}

/** Links and cursors that only hold a page's number shift too. */
export function isRechecked(step: Step, next: string): boolean {
  const paging = pagingOf(step.pull);
  if (paging === undefined || paging.recheck !== undefined) return paging?.recheck === true;
  if ('start' in paging) return true;
  const query = paging.type === 'link' ? URL.parse(next)?.searchParams : [[paging.param, next]];
  return [...(query ?? [])].some(
    ([name = '', value = '']) =>
      POSITION.test(name.replace(/^.*\//, '')) && COUNT.test(value.replaceAll('"', ''))
  );
}

const digestOf = (record: Uint8Array): string => sha256(minified(record)).slice(0, 14);

function distinctIdsOf(records: readonly Uint8Array[]): string[] | undefined {
  const [first] = records;
  if (first === undefined) return undefined;
  const own = IDS.find((each) => scalarAt(first, each) !== undefined);
  const pointers = own ? [own] : likelyIds(first);
  const ids = records.map((record) => pointers.map((each) => scalarAt(record, each)).join('\n'));
  return pointers.length > 0 && new Set(ids).size === records.length ? ids : undefined;
}

/** By ids where there are some, since records may hold a time or a URL that is never the same. */
const fingerprintOf = (records: readonly Uint8Array[]): string =>
  sha256(JSON.stringify(distinctIdsOf(records) ?? records.map(digestOf))).slice(0, 16);

function lastOf({ at, next, records }: Window): Last {
  const end = records.slice(-OVERLAP);
  const isTelling = records.length >= LEAST_OVERLAPPED && new Set(end.map(digestOf)).size > 1;
  const [count, fingerprint] = [records.length, fingerprintOf(records)];
  return { at, next, count, fingerprint, end: isTelling ? fingerprintOf(end) : undefined };
}

export const countingFrom = (first: Window): Counting => ({
  last: lastOf(first),
  trail: [],
  known: first.records.map(digestOf),
  idle: 0,
});

/** Reads a counted list past its first page, one request at a time. */
export class CountedList {
  constructor(
    readonly state: Counting,
    private readonly isByOffset: boolean,
    /** The page after the last, while that is read again. */
    public ahead?: Window | undefined
  ) {}

  get isRereading(): boolean {
    return this.ahead !== undefined || this.state.isBacking === true;
  }

  /** Where the page to ask for is. */
  get at(): string | undefined {
    const { last } = this.state;
    if (this.isRereading) return last.at;
    return this.#overlaps ? String(Number(last.next) - OVERLAP) : last.next;
  }

  get #overlaps(): boolean {
    return this.isByOffset && !this.state.isAligned && this.state.last.end !== undefined;
  }

  /** Asks for whole pages from now on. False if it did so already. */
  align(): boolean {
    if (this.isRereading || !this.#overlaps) return false;
    this.state.isAligned = true;
    return true;
  }

  accept(window: Window): Outcome {
    const outcome = this.isRereading ? this.#reread(window) : this.#advance(window);
    this.state.idle = outcome.records.length > 0 ? 0 : this.state.idle + 1;
    if (this.state.idle > MAX_IDLE_REQUESTS) throw shifted();
    return outcome;
  }

  #advance(window: Window): Outcome {
    if (!this.#overlaps) this.ahead = window;
    else if (fingerprintOf(window.records.slice(0, OVERLAP)) !== this.state.last.end) this.align();
    else {
      const outcome = this.#follow(window, window.records.slice(OVERLAP));
      return { ...outcome, isDone: outcome.isDone || window.records.length === OVERLAP };
    }
    return { records: [], isDone: false };
  }

  #reread(window: Window): Outcome {
    const { state, ahead } = this;
    const { count, fingerprint } = state.last;
    this.ahead = undefined;
    // What joins the end of the list after its end was seen is for the next run.
    const compared = ahead?.records.length === 0 ? window.records.slice(0, count) : window.records;
    if (ahead && fingerprintOf(compared) === fingerprint) return this.#follow(ahead, ahead.records);

    state.hasShifted = true;
    const start = this.#firstKnownIn(window);
    // Records before a known one have joined the list behind the run, or were taken long ago.
    const records = start < 0 ? [] : this.#take(window, window.records.slice(start), true);
    if (ahead && this.#firstKnownIn(ahead) === 0) {
      state.trail.push(window.at ?? null);
      const all = [...records, ...this.#take(ahead, ahead.records, true)];
      return { records: all, isDone: ahead.next === undefined };
    }
    if (start >= 0) return { records, isDone: window.next === undefined };
    const earlier = state.trail.pop();
    if (earlier === undefined) throw shifted();
    Object.assign(state, { isBacking: true, last: { ...state.last, at: earlier ?? undefined } });
    return { records: [], isDone: false };
  }

  #follow(window: Window, fresh: readonly Uint8Array[]): Outcome {
    const { state } = this;
    state.trail = [...state.trail, state.last.at ?? null].slice(-TRAIL_PAGES);
    const followed = state.isBehind && window.next !== window.at ? undefined : window;
    const records = this.#take(window, fresh, state.isBehind === true);
    return { records, followed, isDone: window.next === undefined };
  }

  #firstKnownIn({ records }: Window): number {
    const known = new Set(this.state.known);
    return records.findIndex((record) => known.has(digestOf(record)));
  }

  /** Makes `window` the last page. Equal records count separately, also among the known. */
  #take(window: Window, records: readonly Uint8Array[], mayRepeat: boolean): Uint8Array[] {
    const { state } = this;
    const counts = new Map<string, number>();
    if (mayRepeat) for (const each of state.known) counts.set(each, (counts.get(each) ?? 0) + 1);
    const taken = records.filter((record) => {
      const digest = digestOf(record);
      const count = counts.get(digest) ?? 0;
      if (count > 0) counts.set(digest, count - 1);
      else state.known.push(digest);
      return count === 0;
    });
    // Where records have ids, one that comes again is never a second one, however much later.
    state.isBehind = taken.length < records.length || (mayRepeat && !!distinctIdsOf(records));
    state.known = state.known.slice(-Math.max(KNOWN_RECORDS, KNOWN_PAGES * window.records.length));
    Object.assign(state, { last: lastOf(window), isBacking: false });
    return taken;
  }
}

const shifted = (): LakegateError =>
  new LakegateError(
    'pull_source_shifted',
    "The source's list changed so much between pages that records could be missed. Have it sorted by something that never changes, or page by a cursor. If its records have no id and differ in every answer, set paging.recheck: false."
  );
