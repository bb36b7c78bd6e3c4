import type { Cursor, Retry } from '../cursor.ts';

/** With this many retries waiting, newer events wait, so an outage costs few requests. */
const MAX_RETRIES = 8;
/** An alarm may come a little early by this isolate's clock. */
const EARLY_MS = 250;

export type Work = { retry: Retry } | { letter: string } | 'journal';

/** What a sink's next step would do now. `newest` is the journal's last segment. */
export function workOf(cursor: Cursor, newest: number, now: number): Work | undefined {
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
export function waitOf(cursor: Cursor, newest: number, now: number): number | undefined {
  if (workOf(cursor, newest, now)) return 0;
  const waits = cursor.retries.map(({ due }) => due - now).filter((ms) => ms > EARLY_MS);
  return waits.length > 0 ? Math.min(...waits) : undefined;
}
