// Once a run has landed, the copies that it did not meet are no longer those of the last run. So a
// record that goes from A to B and back lands as A again.

import type { Comparison, Landed, StoredSegment } from '../record.ts';
import type { RunStep } from '../steps/step.ts';
import { append, filtered, readSegment, SCOPE, WORDS } from './digests.ts';

const SEGMENTS_A_STEP = 16;

export interface Reach {
  /** The run had only some of the parameters, so what came for others is still their last. */
  readonly isByScope: boolean;
  /** A backfill may meet them again. */
  readonly keepsOlder: boolean;
  /** Whether copies stay whose parameters are not known. */
  readonly keepsScopeless: boolean;
}

/** As many of its bits as a number holds. */
const scopeAt = (entries: Uint32Array, at: number): number =>
  (entries[at + SCOPE] as number) * 2 ** 21 + ((entries[at + SCOPE + 1] as number) >>> 11);

/** Moves some of the comparison's copies into `landed`, or drops them. `own` are the run's records. */
export async function retireSome(
  step: RunStep,
  comparison: Comparison,
  own: readonly StoredSegment[],
  landed: Landed,
  { isByScope, keepsOlder, keepsScopeless }: Reach
): Promise<void> {
  const scopes = new Set<number>();
  for (const stored of isByScope ? own : []) {
    const { entries } = await readSegment(step, stored);
    for (let at = 0; at < entries.length; at += WORDS) scopes.add(scopeAt(entries, at));
  }
  for (const stored of comparison.copies.splice(0, SEGMENTS_A_STEP)) {
    if (isByScope && !stored.lacksScope) {
      const segment = await readSegment(step, stored);
      const isMet = (at: number): boolean => scopes.has(scopeAt(segment.entries, at));
      const rest = filtered(segment, (at) => !isMet(at));
      await append(step, landed.recent, rest === segment ? stored : rest);
      if (keepsOlder) await append(step, landed.older, filtered(segment, isMet));
    } else if (keepsOlder && (keepsScopeless || !stored.lacksScope))
      await append(step, landed.older, stored);
  }
}
