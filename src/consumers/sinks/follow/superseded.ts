// After a batch's own records, its event has those of the batches that it supersedes, to be removed.

import type { Lake } from '../../../lake/lake.ts';
import { readBatch } from '../../../sources/batches/log.ts';
import type { JournalEvent } from '../../../stream/event.ts';
import {
  batchOfPart,
  type OpenPiece,
  openPiece,
  openSuperseded,
  type Piece,
  type RecordPosition,
  START,
} from '../../records/read.ts';
import type { IsStale } from '../records/store.ts';
import type { RefillState } from '../refill/state.ts';

/** Each batch has so many numbers for its parts, so that a place holds when one is erased. */
const PARTS_A_BATCH = 1_000_000;

export const isWithdrawn = ({ part }: RecordPosition): boolean => part >= PARTS_A_BATCH;

/** As `openPiece`. A new sink removes too: its store may have been filled under another name. */
export async function openWithSuperseded(
  lake: Lake,
  event: JournalEvent,
  from: RecordPosition
): Promise<OpenPiece> {
  if (event.kind !== 'batch.done') return openPiece(lake, event, from);
  const superseded = event.data.supersedes ?? [];
  const batch = Math.floor(from.part / PARTS_A_BATCH);
  const first = batch * PARTS_A_BATCH;
  const { read, ...sizes } = await (batch === 0
    ? openPiece(lake, event, from)
    : openSuperseded(lake, superseded[batch - 1] as string, { ...from, part: from.part - first }));
  const following =
    batch < superseded.length ? { ...START, part: first + PARTS_A_BATCH } : undefined;
  const placed = ({ next, ...piece }: Piece): Piece => ({
    ...piece,
    next: next ? { ...next, part: first + next.part } : following,
  });
  return { ...sizes, read: () => read().then(placed) };
}

/** For one step: it reads each batch once. */
export function supersededBatches(lake: Lake): (id: string) => Promise<boolean> {
  const known = new Map<string, boolean>();
  return async (id) => {
    if (!known.has(id)) known.set(id, (await readBatch(lake, id))?.supersededBy !== undefined);
    return known.get(id) === true;
  };
}

/** Tells, for one step, the rows of superseded batches and those written under another rule. */
export function staleRows(lake: Lake, { rule, isFirstRule }: RefillState): IsStale {
  const isSuperseded = supersededBatches(lake);
  return async (row) => {
    if (row.rule === undefined ? !isFirstRule : row.rule !== rule) return true;
    const batch = batchOfPart(row.path);
    return batch !== undefined && isSuperseded(batch);
  };
}
