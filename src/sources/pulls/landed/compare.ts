import pMap from 'p-map';
import { isLive } from '../../batches/batch.ts';
import { changeBatch, lastAttemptOf } from '../../batches/log.ts';
import type { LoggedBatch } from '../../batches/record.ts';
import type { Comparison, Group, StoredSegment } from '../record.ts';
import { note, type RunStep } from '../steps/step.ts';
import {
  append,
  BATCH,
  countOf,
  filtered,
  readSegment,
  SEGMENT_ENTRIES,
  type Segment,
  storeSegment,
  WORDS,
} from './digests.ts';
import { Unmatched } from './match.ts';

const STEP = { segments: 32, entries: 8 * SEGMENT_ENTRIES, batches: 500 };
export const ALL_COMPARED = Number.MAX_SAFE_INTEGER;

/**
 * Gives each fetched record the batch of an equal copy, and takes that copy out. One copy, one record.
 * Lists mostly keep their order, so a first pass looks only where the last group's copies ended.
 * That leaves few copies for the second, in which every group is compared with all that are left.
 */
export async function compareSome(
  step: RunStep,
  comparison: Comparison,
  group: Group
): Promise<void> {
  const { copies } = comparison;
  const fetched = await readSegment(step, group.digests);
  const left = { ...STEP };
  let hasMatched = false;
  const hasMore = (): boolean => group.compared < copies.length && group.patience !== 0;
  while (hasMore() && Math.min(...Object.values(left)) > 0) {
    const stored = copies[group.compared] as StoredSegment;
    const unmatched = new Unmatched(fetched, !stored.lacksScope);
    if (unmatched.size === 0) {
      Object.assign(group, { compared: ALL_COMPARED, patience: undefined });
      break;
    }
    const segment = await readSegment(step, stored);
    const unchecked = batchesMatching(segment, unmatched).filter((index) => index >= group.checked);
    const due = unchecked.slice(0, left.batches);
    await pMap(due, (index) => check(step, comparison, segment.batches[index] as string), {
      concurrency: 6,
    });
    left.segments--;
    left.entries -= stored.count;
    left.batches -= due.length;
    group.checked = unchecked[due.length] ?? 0;
    if (due.length < unchecked.length) break;

    const gone = new Set(comparison.gone);
    const failed = new Set(comparison.failed);
    const isRefetched = new Uint8Array(countOf(segment));
    const rest = filtered(segment, (at) => {
      const batch = segment.batches[segment.entries[at + BATCH] as number] as string;
      const isMet = unmatched.find(segment.entries, at, gone.has(batch) ? undefined : batch);
      if (isMet && failed.has(batch)) isRefetched[at / WORDS] = 1;
      return !isMet;
    });
    if (rest === segment) {
      group.compared++;
      if (group.patience) group.patience--;
      continue;
    }
    hasMatched = true;
    if (isRefetched.includes(1)) {
      const refetched = filtered(segment, (at) => isRefetched[at / WORDS] === 1);
      group.refetched ??= [];
      await append(step, group.refetched, refetched, stored.lacksScope === true);
    }
    const passed = copies.splice(0, group.compared + 1).slice(0, -1);
    await append(step, passed, rest, stored.lacksScope === true);
    copies.unshift(...passed);
    group.compared = passed.length;
    comparison.front = Math.max(0, passed.length - 1);
    if (group.patience) group.patience = 1;
  }
  if (group.patience !== undefined && !hasMore()) {
    Object.assign(group, { compared: 0, patience: undefined });
  }
  if (hasMatched) group.digests = await storeSegment(step, fetched);
}

function batchesMatching({ entries }: Segment, unmatched: Unmatched): number[] {
  const indexes = new Set<number>();
  for (let at = 0; at < entries.length; at += WORDS) {
    const index = entries[at + BATCH] as number;
    if (!indexes.has(index) && unmatched.find(entries, at)) indexes.add(index);
  }
  return [...indexes].sort((a, b) => a - b);
}

const awaitsReplay = ({ state, replayedBy, supersededBy }: LoggedBatch): boolean =>
  state === 'failed' && !replayedBy && !supersededBy;

/** Retention changes nothing here: the rows stay in the table and the sinks. */
async function check({ runtime, run }: RunStep, comparison: Comparison, id: string): Promise<void> {
  let batch = await lastAttemptOf(runtime.lake, id);
  if (batch && awaitsReplay(batch) && !comparison.isContinued) {
    // This write and a replay's exclude each other, so only one of the two lands the records.
    const refetchedBy = { pull: run.pull, run: run.id };
    batch = await changeBatch(runtime, batch.id, (now) =>
      now && awaitsReplay(now) && now.refetchedBy?.run !== run.id
        ? { ...now, refetchedBy }
        : undefined
    );
  }
  const isFailed = batch?.state === 'failed';
  const isErased = batch?.state === 'done' && batch.manifest === undefined;
  if (isFailed && batch?.replayedBy) {
    note(run, `The records of the failed batch ${id} are left to its replay.`);
    return;
  }
  // The cursor has passed the rest of such a batch, which only a replay lands, and then all of it.
  if ((isFailed || isErased) && comparison.isContinued) return;
  if (batch && !isFailed && !isErased && (batch.state !== 'done' || isLive(batch))) {
    if (batch.rows.rejected === 0 || batch.replayedBy) return;
    note(
      run,
      `Rejected rows are not landed again. To land those of ${batch.id}, replay that batch.`
    );
  } else if (!comparison.gone.includes(id)) {
    comparison.gone.push(id);
    if (isFailed) comparison.failed.push(id);
  }
}
