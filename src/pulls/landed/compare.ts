import pMap from 'p-map';
import { isLive } from '../../batches/batch.ts';
import { lastAttemptOf } from '../attempts.ts';
import { note, type RunStep } from '../steps/step.ts';
import {
  BATCH,
  countOf,
  filtered,
  readSegment,
  SEGMENT_ENTRIES,
  type Segment,
  type StoredSegment,
  storeSegment,
  WORDS,
} from './digests.ts';
import { Unmatched } from './match.ts';

const STEP = { segments: 32, entries: 8 * SEGMENT_ENTRIES, batches: 500 };

/** A run's comparison with what has landed. */
export interface Comparison {
  /** The copies that no record of this run has been found to equal. */
  readonly copies: StoredSegment[];
  /** Whether the run goes on from a cursor, and so gets a record again only by the way. */
  readonly isContinued: boolean;
  /** Batches whose copies do not count, and those of them that failed. */
  readonly gone: string[];
  failed: string[];
}

/** The fetched records that are to make one batch. */
export interface Group {
  readonly pieces: string[];
  digests: StoredSegment;
  /** How many segments of copies it has been compared with, and how far the next one's batches are read. */
  compared: number;
  checked: number;
}

/** Gives each fetched record the batch of an equal copy, and takes that copy out. One copy, one record. */
export async function compareSome(
  step: RunStep,
  comparison: Comparison,
  group: Group
): Promise<void> {
  const { copies } = comparison;
  const fetched = await readSegment(step, group.digests);
  const left = { ...STEP };
  let hasMatched = false;
  while (group.compared < copies.length && Math.min(...Object.values(left)) > 0) {
    const stored = copies[group.compared] as StoredSegment;
    const unmatched = new Unmatched(fetched, !stored.lacksScope);
    if (unmatched.size === 0) {
      group.compared = copies.length;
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
    const rest = filtered(segment, (at) => {
      const batch = segment.batches[segment.entries[at + BATCH] as number] as string;
      return !unmatched.find(segment.entries, at, gone.has(batch) ? undefined : batch);
    });
    hasMatched ||= rest !== segment;
    if (countOf(rest) === 0) copies.splice(group.compared, 1);
    else if (rest === segment) group.compared++;
    else copies[group.compared++] = { ...stored, ...(await storeSegment(step, rest)) };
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

/** Retention changes nothing here: the rows stay in the query zone and the sinks. */
async function check({ runtime, run }: RunStep, comparison: Comparison, id: string): Promise<void> {
  const batch = await lastAttemptOf(runtime.lake, id);
  const isFailed = batch?.state === 'failed';
  const isErased = batch?.state === 'done' && batch.manifest === undefined;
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
