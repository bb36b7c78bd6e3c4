import type { Delivery } from '../../../operations/config/settings/sinks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { newestSequence } from '../../../stream/segments.ts';
import { type Cursor, changeCursor, FIRST_CURSOR, type Retry, readCursor } from '../cursor.ts';
import { readLetter, removeLetter } from '../letters.ts';
import { LINK_MS } from '../link.ts';
import type { Target } from '../target.ts';
import { attempt } from './attempt.ts';
import { type Work, waitOf, workOf } from './due.ts';
import { startOf } from './events.ts';
import { settle } from './settle.ts';

/** A step sends only within its lease, so an erasure that waits for that has the last word. */
const LEASE_MS = 180_000;
const OWN_REQUESTS = 10;
const UNTRIED = { failures: 0, pauses: 0, due: 0 };

export interface Step {
  /** Milliseconds until the next is due, if any is. */
  readonly waitMs: number | undefined;
  readonly hasFailed: boolean;
  readonly isSlow: boolean;
  readonly requests: number;
}

/** One bounded piece of a sink's work. Undefined when none is due, or another runner has it. */
export async function step(
  runtime: Runtime,
  target: Target & Delivery,
  isHurried = false
): Promise<Step | undefined> {
  const { lake } = runtime;
  const now = (): number => runtime.now().getTime();
  const newest = await newestSequence(lake, target.stream);
  const holder = crypto.randomUUID();
  let work: Work | undefined;
  const held = await changeCursor(lake, target, async (stored) => {
    // The lake took the lease, and its answer was lost.
    if (stored?.lease?.holder === holder) return stored;
    const cursor = stored ?? { ...FIRST_CURSOR, next: await startOf(lake, target.stream, target) };
    work = workOf(cursor, newest, now());
    if (work) return { ...cursor, lease: { holder, until: now() + LEASE_MS } };
    return stored ? undefined : cursor;
  });
  if (held === undefined || work === undefined) return undefined;

  const release = (change: (cursor: Cursor) => Partial<Cursor>): Promise<Cursor | undefined> =>
    changeCursor(lake, target, (cursor) =>
      cursor?.lease?.holder === holder
        ? { ...cursor, ...change(cursor), lease: undefined }
        : undefined
    );
  const done = await carryOut(runtime, target, { held, work, newest, isHurried }).catch(
    async (thrown) => {
      await release(() => ({}));
      throw thrown;
    }
  );
  const released = await release(done.change);
  if (released && done.letter) await removeLetter(lake, target, done.letter);

  // Read after the release, because a message that came during the lease was dropped.
  const cursor = released ?? (await readCursor(lake, target)) ?? held;
  const waitMs = waitOf(cursor, await newestSequence(lake, target.stream), now());
  const { isSlow = false } = cursor;
  return { waitMs, hasFailed: done.hasFailed, isSlow, requests: done.requests + OWN_REQUESTS };
}

interface Turn {
  readonly held: Cursor;
  readonly work: Work;
  readonly newest: number;
  readonly isHurried: boolean;
}

interface Done {
  change(cursor: Cursor): Partial<Cursor>;
  readonly letter: string | undefined;
  readonly hasFailed: boolean;
  readonly requests: number;
}

async function carryOut(runtime: Runtime, target: Target & Delivery, turn: Turn): Promise<Done> {
  const { held, work, isHurried } = turn;
  const parcel = await parcelOf(runtime, target, turn);
  const sendBy = (held.lease?.until as number) - LINK_MS;
  const tried = parcel && (await attempt(runtime, target, parcel, { isHurried, sendBy }));
  let left = parcel && tried ? await settle(runtime, target, parcel, tried) : [];
  let { next } = held;
  if (work === 'journal' && parcel?.all && tried) {
    // The rest of the journal stays with the cursor, unless it shares the fate of a failure.
    left = left.filter(({ reason }) => reason);
    next = left[0]?.all?.to ?? tried.span.to;
  }
  const letter = typeof work === 'object' && 'letter' in work ? work.letter : undefined;
  return {
    letter,
    hasFailed: left.some(({ reason }) => reason),
    requests: tried?.requests ?? 0,
    change: ({ retries, resend, resent }) => ({
      next,
      retries: [...retries.filter(({ id }) => id !== parcel?.id), ...left],
      isSlow: tried?.isSlow ?? held.isSlow,
      resend: resend.filter((id) => id !== letter),
      resent: resent + Number(letter !== undefined),
    }),
  };
}

/** Undefined for a dead letter that has been discarded. */
async function parcelOf(
  { lake }: Runtime,
  target: Target,
  { held: { next, resent }, work, newest }: Turn
): Promise<Retry | undefined> {
  if (work === 'journal') {
    const all = { from: next, to: { segment: newest + 1, index: 0 } };
    return { ...UNTRIED, id: JSON.stringify([target.sink, next]), all };
  }
  if ('retry' in work) return work.retry;
  const letter = await readLetter(lake, target, work.letter);
  return letter && { ...UNTRIED, id: `${letter.id}/${resent}`, some: letter.some, all: letter.all };
}
