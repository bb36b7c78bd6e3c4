// The places that hold copies of records. They come after `raw/`, so that nothing refills them.

import type { Stream } from '../../../lake/stream.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { removeSpillsOf } from '../../diff/rows/spill.ts';
import { followerId } from '../../followers.ts';
import { emptyState, withIndex } from '../../history/store.ts';
import { readCursor } from '../../sinks/cursor.ts';
import { recordTargetsOf, storeOf } from '../../sinks/records/access.ts';
import { versionsIn } from '../../sinks/records/row.ts';
import { removeRows, transactionsOf } from '../../sinks/records/transactions.ts';
import { refillAfter } from '../../sinks/refill/plan.ts';
import type { Target } from '../../sinks/target.ts';
import type { Phase } from './record.ts';
import { coverOf } from './scope.ts';

const RECORDS_A_STEP = 500;
/** Table Storage gives up a request after 30 seconds, and Cosmos DB sooner. */
const LATE_WRITE_MS = 30_000;

/** Pages through each store: with `raw/` gone, nothing else tells under which keys the rows are. */
export const eraseInSinks: Phase = async (runtime, record) => {
  const { config } = runtime;
  const { stream, dryRun, place } = record;
  const { sinks = [], page } = place;
  const target = recordTargetsOf(config, stream).find(({ sink }) => !sinks.includes(sink));
  if (target === undefined) return { phase: 'history' };

  if (!dryRun && page === undefined) {
    const quiet = place.quiet ?? (await deliveriesEnd(runtime, target));
    if (runtime.now().getTime() < quiet)
      return place.quiet ? undefined : { place: { sinks, quiet } };
  }
  const covers = coverOf(stream, record);
  const store = await storeOf(runtime, stream, target.sink);
  const { items, cursor } = await store.page(page, RECORDS_A_STEP);
  const rows = items.filter((row) =>
    versionsIn(row).some((each) => covers({ ...each, id: each.event }))
  );
  if (!dryRun) {
    const keys = rows.map(({ key }) => key);
    await refillAfter(runtime, target, { erasure: record.erasure, keys }, async () => {
      for (const each of transactionsOf(store, rows)) await removeRows(store, each);
    });
  }
  return {
    sinkRecords: record.sinkRecords + rows.length,
    place: cursor ? { sinks, page: cursor } : { sinks: [...sinks, target.sink] },
  };
};

/** A delivery that is under way may have read the records before they were removed. */
export async function deliveriesEnd(runtime: Runtime, target: Target): Promise<number> {
  const ended = await runtime.awaitStep('sink', followerId(target.stream, target.sink));
  // A write that got no answer in time may still be carried out.
  const { isSlow } = (await readCursor(runtime.lake, target)) ?? {};
  return Math.max(+ended, isSlow ? +runtime.now() + LATE_WRITE_MS : 0);
}

/**
 * Removes the working files of the stream's batch diffs, which hold rows, and its history index,
 * which is then made again from what is left.
 */
export async function forgetInDiffs({ lake, startJob }: Runtime, stream: Stream): Promise<void> {
  await removeSpillsOf(lake, stream);
  await withIndex(lake, stream, (index) => index.commit(emptyState(index.state.key)));
  await startJob('history', stream);
}
