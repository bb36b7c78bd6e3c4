import { isDeepStrictEqual } from 'node:util';
import { type Delivery, takesRecords } from '../../../operations/config/settings/sinks.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { STEP_EFFECTS_MS } from '../../../operations/jobs/job.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Follow } from '../../followers.ts';
import { type Cursor, changeCursor, FIRST_CURSOR, type Retry } from '../cursor.ts';
import { closeLetter, readLetter } from '../letters.ts';
import { SENDING_MS } from '../link.ts';
import { firstState, planned } from '../refill/plan.ts';
import { joined } from '../refill/request.ts';
import { sinkOf, type Target, targetsOf } from '../target.ts';
import { attempt } from './attempt.ts';
import { startOf } from './events.ts';
import { recordFailures } from './failures.ts';

/** With this many retries waiting, newer events wait, so an outage costs few requests. */
const MAX_RETRIES = 8;
/** An alarm may come a little early by this isolate's clock. */
const EARLY_MS = 250;
const UNTRIED = { failures: 0, pauses: 0, due: 0 };

/** Sends one bounded part of what a sink is owed, and moves its cursor. */
export const follow: Follow = async (runtime, { stream, name, newest, began }) => {
  const { lake, config, now } = runtime;
  const target = targetsOf(config, stream).find(({ sink }) => sink === name);
  if (target === undefined) return { done: true };
  // An erasure counts on it that no step sends later than this.
  const sendBy = began + STEP_EFFECTS_MS - SENDING_MS;

  const settings = takesRecords(sinkOf(config, target)) && settingsOf(config, stream);
  const plan = (cursor: Cursor): Cursor => (settings ? planned(cursor, settings) : cursor);
  const first = async (): Promise<Cursor> => ({
    ...FIRST_CURSOR,
    next: await startOf(lake, target, newest),
    ...(settings && (await firstState(runtime, target))),
  });

  let cursor = await changeCursor(lake, target, async (stored) => plan(stored ?? (await first())));
  const work = workOf(cursor, newest, +now());
  if (work === 'refill') cursor = await refill(runtime, target, cursor, sendBy);
  else if (work) cursor = await carryOut(runtime, target, { before: cursor, work, newest, sendBy });
  const waitMs = waitOf(plan(cursor), newest, +now());
  return waitMs === undefined ? { done: true } : { done: false, waitMs };
};

async function refill(
  runtime: Runtime,
  target: Target & Delivery,
  before: Cursor,
  sendBy: number
): Promise<Cursor> {
  const { refillStep } = await import('../refill/step.ts');
  const change = await refillStep(runtime, target, before, sendBy);
  const refillOf = ({ rule, refill }: Cursor): string => JSON.stringify([rule, refill]);
  return changeCursor(runtime.lake, target, (stored = before) =>
    refillOf(stored) === refillOf(before) ? { ...stored, ...change, hasRefilled: true } : stored
  );
}

interface Step {
  readonly before: Cursor;
  readonly work: Work;
  readonly newest: number;
  readonly sendBy: number;
}

async function carryOut(runtime: Runtime, target: Target & Delivery, step: Step): Promise<Cursor> {
  const { before, work, sendBy } = step;
  const owed = await owedOf(runtime, target, step);
  const tried = owed && (await attempt(runtime, target, owed, sendBy, before));
  let left = owed && tried ? await recordFailures(runtime, target, owed, tried) : [];
  let { next } = before;
  if (work === 'journal' && tried) {
    // What was not reached stays ahead of the cursor, unless the sink is down and a retry holds it.
    left = left.filter(({ reason }) => reason);
    next = left[0]?.all?.to ?? tried.span.to;
  }
  const letter = typeof work === 'object' && 'letter' in work ? work.letter : undefined;
  const moved = {
    next,
    retries: [...before.retries.filter(({ id }) => id !== owed?.id), ...left],
    resent: before.resent + Number(letter !== undefined),
  };
  const after = await changeCursor(runtime.lake, target, (stored = before) =>
    // A second instance may have taken this step too. The first to store its outcome counts.
    isAt(stored, before)
      ? {
          ...stored,
          ...moved,
          wanted: joined(stored.wanted, tried?.wanted),
          hasRefilled: undefined,
          isSlow: tried?.isSlow ?? before.isSlow,
          resend: stored.resend.filter((id) => id !== letter),
        }
      : stored
  );
  if (letter && isAt(after, moved)) await closeLetter(runtime, target, letter);
  return after;
}

type Progress = Pick<Cursor, 'next' | 'retries' | 'resent'>;

function isAt(a: Progress, b: Progress): boolean {
  const asStored = ({ next, retries, resent }: Progress): unknown =>
    JSON.parse(JSON.stringify([next, retries, resent]));
  return isDeepStrictEqual(asStored(a), asStored(b));
}

/** Undefined for a dead letter that has been discarded. */
async function owedOf(
  { lake }: Runtime,
  target: Target,
  { before: { next, resent }, work, newest }: Step
): Promise<Retry | undefined> {
  if (work === 'journal') {
    const all = { from: next, to: { segment: newest + 1, index: 0 } };
    return { ...UNTRIED, id: JSON.stringify([target.sink, next]), all };
  }
  if ('retry' in work) return work.retry;
  const letter = await readLetter(lake, target, work.letter);
  return letter && { ...UNTRIED, id: `${letter.id}/${resent}`, some: letter.some, all: letter.all };
}

type Work = { retry: Retry } | { letter: string } | 'journal';

/** What a sink's next step would do now. `newest` is the journal's last segment. */
function workOf(cursor: Cursor, newest: number, now: number): Work | 'refill' | undefined {
  const { refill, hasRefilled, retries } = cursor;
  const delivery = deliveryOf(cursor, newest, now);
  const isDue = refill && (refill.due ?? 0) <= now + EARLY_MS;
  if (!isDue || retries.some(({ isDown }) => isDown)) return delivery;
  return (hasRefilled && delivery) || 'refill';
}

function deliveryOf(cursor: Cursor, newest: number, now: number): Work | undefined {
  const { retries, resend, next } = cursor;
  const due = retries.filter((each) => each.due <= now + EARLY_MS).sort((a, b) => a.due - b.due);
  const retry = due.find(({ isDown }) => isDown) ?? due.find(({ failures }) => failures > 0);
  if (retry) return { retry };
  if (retries.some(({ isDown }) => isDown)) return undefined;
  // A backlog and newer events can both add retries, so both wait for room.
  if (retries.filter(({ failures }) => failures > 0).length >= MAX_RETRIES) return undefined;
  if (due[0]) return { retry: due[0] };
  if (resend[0]) return { letter: resend[0] };
  return next.segment <= newest ? 'journal' : undefined;
}

/** Milliseconds until the next step. Undefined when only an append can bring one. */
function waitOf(cursor: Cursor, newest: number, now: number): number | undefined {
  if (workOf(cursor, newest, now)) return 0;
  const waiting = [...cursor.retries, cursor.refill];
  const waits = waiting.map((each) => (each?.due ?? 0) - now).filter((ms) => ms > EARLY_MS);
  return waits.length > 0 ? Math.min(...waits) : undefined;
}
