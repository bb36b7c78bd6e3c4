import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Backlog, Position } from './backlog.ts';
import type { RefillState } from './refill/state.ts';
import { folderOf, type Target } from './target.ts';

/** A backlog that is set aside, so that what follows it in the journal does not wait for it. */
export interface Retry extends Backlog {
  readonly id: string;
  readonly failures: number;
  /** How often in a row the sink has asked for a pause. */
  readonly pauses: number;
  /** In milliseconds. */
  readonly due: number;
  readonly reason?: string | undefined;
  /** It holds a backlog, or the sink asked for a pause, so newer events wait for it. */
  readonly isDown?: boolean | undefined;
}

/** All before `next` has been delivered, or is in `retries`, or is in a dead letter. */
export interface Cursor extends RefillState {
  readonly format: 1;
  readonly next: Position;
  readonly retries: readonly Retry[];
  /** Dead letters to send again. Each stays in the lake until it is sent. */
  readonly resend: readonly string[];
  /** How many have been sent. It tells a reader that one may have moved meanwhile. */
  readonly resent: number;
  /** Whether a request of its latest step got no answer in time. */
  readonly isSlow?: boolean | undefined;
}

export const FIRST_CURSOR: Cursor = {
  format: 1,
  next: { segment: 1, index: 0 },
  retries: [],
  resend: [],
  resent: 0,
};

const pathOf = (target: Target): string => `${folderOf(target)}cursor.json`;

export async function readCursor(lake: Lake, target: Target): Promise<Cursor | undefined> {
  return (await readJson<Cursor>(lake, pathOf(target)))?.value;
}

/** Stores what `change` gives, unless that is what it got. It runs again if a writer came first. */
export function changeCursor<Next extends Cursor | undefined>(
  lake: Lake,
  target: Target,
  change: (cursor: Cursor | undefined) => Promise<Next> | Next
): Promise<Next> {
  return retryConflicts(async () => {
    const stored = await readJson<Cursor>(lake, pathOf(target));
    const next = await change(stored?.value);
    if (next === stored?.value) return next;
    return (await writeJson(lake, pathOf(target), next, stored?.etag)) ? next : CONFLICT;
  });
}
