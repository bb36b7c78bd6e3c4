// Once a run has landed, the copies that it did not meet are no longer those of the last run. So a
// record that goes from A to B and back lands as A again.

import { changeBatch } from '../../batches/log.ts';
import { lastAttemptOf } from '../attempts.ts';
import { note, type RunStep } from '../steps/step.ts';
import type { Comparison } from './compare.ts';
import {
  append,
  filtered,
  type Landed,
  readSegment,
  SCOPE,
  type StoredSegment,
  WORDS,
} from './digests.ts';

const SEGMENTS_A_STEP = 16;

export interface Reach {
  /** The run had only some of the parameters, so what came for others is still their last. */
  readonly isByScope: boolean;
  /** A backfill may meet them again. */
  readonly keepsOlder: boolean;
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
  { isByScope, keepsOlder }: Reach
): Promise<void> {
  const scopes = new Set<number>();
  for (const stored of isByScope ? own : []) {
    const { entries } = await readSegment(step, stored);
    for (let at = 0; at < entries.length; at += WORDS) scopes.add(scopeAt(entries, at));
  }
  for (const stored of comparison.copies.splice(0, SEGMENTS_A_STEP)) {
    const segment =
      isByScope || comparison.failed.length > 0 ? await readSegment(step, stored) : undefined;
    const partial = comparison.failed.filter((id) => segment?.batches.includes(id));
    for (const id of partial) {
      note(
        step.run,
        `Some records of the failed batch ${id} have landed again. Its replay would double them.`
      );
    }
    comparison.failed = comparison.failed.filter((id) => !partial.includes(id));
    if (stored.lacksScope) continue;
    if (isByScope && segment) {
      const isMet = (at: number): boolean => scopes.has(scopeAt(segment.entries, at));
      const rest = filtered(segment, (at) => !isMet(at));
      await append(step, landed.recent, rest === segment ? stored : rest);
      if (keepsOlder) await append(step, landed.older, filtered(segment, isMet));
    } else if (keepsOlder) await append(step, landed.older, stored);
  }
}

/** Failed batches whose records have all landed again must not be replayed. */
export async function supersedeFailed(
  { runtime, run }: RunStep,
  ids: readonly string[]
): Promise<void> {
  const supersededBy = run.batches.at(-1);
  for (const id of supersededBy ? ids : []) {
    const last = await lastAttemptOf(runtime.lake, id);
    await changeBatch(runtime, last?.id ?? id, (batch) =>
      batch?.state === 'failed' && !batch.supersededBy ? { ...batch, supersededBy } : undefined
    );
  }
}
