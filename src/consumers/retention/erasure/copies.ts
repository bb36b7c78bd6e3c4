// The places that hold copies of records. They come after `raw/`, so that nothing refills them.

import { claim, withMemory } from '../../../base/memory.ts';
import { eraseFromQueryZone } from '../../query/erase.ts';
import { originsInFile, zoneFiles } from '../../query/files.ts';
import { STEP_BYTES } from '../../query/steps/step.ts';
import { readCursor } from '../../sinks/cursor.ts';
import { recordTargetsOf, storeOf } from '../../sinks/records/access.ts';
import { lotsOf, removeLot } from '../../sinks/records/lots.ts';
import type { Phase } from './phase.ts';
import { coverOf } from './scope.ts';

const RECORDS_A_STEP = 500;
/** Table Storage gives up a request after 30 seconds, and Cosmos DB sooner. */
const LATE_WRITE_MS = 30_000;

export const eraseInZone: Phase = async (runtime, record) => {
  const { stream, place } = record;
  const erase = record.dryRun ? countInZone : eraseFromQueryZone;
  const { rows, cursor } = await erase(runtime, stream, coverOf(stream, record), place.zone);
  const zoneRows = record.zoneRows + rows;
  return cursor ? { zoneRows, place: { zone: cursor } } : { zoneRows, phase: 'sinks' };
};

const countInZone: typeof eraseFromQueryZone = ({ lake }, stream, matches, from) =>
  withMemory(async () => {
    await claim(2 * STEP_BYTES);
    const { items, cursor } = await zoneFiles(lake, stream, from?.page);
    let rows = 0;
    for (const { path } of items) rows += (await originsInFile(lake, path)).filter(matches).length;
    return { rows, files: [], cursor: cursor === undefined ? undefined : { page: cursor } };
  });

/** Pages through each store: with `raw/` gone, nothing else tells under which keys the rows are. */
export const eraseInSinks: Phase = async (runtime, record) => {
  const { lake, config } = runtime;
  const { stream, dryRun, place } = record;
  const { sinks = [], page } = place;
  const target = recordTargetsOf(config, stream).find(({ sink }) => !sinks.includes(sink));
  if (target === undefined) return { phase: 'history' };

  // A delivery that is under way may have read the records before they were removed.
  const { lease, isSlow } = (dryRun || page ? undefined : await readCursor(lake, target)) ?? {};
  const now = runtime.now().getTime();
  if (lease && lease.until > now && place.quiet === undefined) {
    if (place.holder === undefined) return { place: { sinks, holder: lease.holder } };
    if (place.holder === lease.holder) return undefined;
  }
  // A write that got no answer in time may still be carried out.
  if (isSlow && place.quiet === undefined) return { place: { sinks, quiet: now + LATE_WRITE_MS } };
  if (now < (place.quiet ?? 0)) return undefined;
  const store = await storeOf(runtime, stream, target.sink);
  const { items, cursor } = await store.page(page, RECORDS_A_STEP);
  const rows = items.filter(coverOf(stream, record));
  if (!dryRun) for (const lot of lotsOf(store, rows)) await removeLot(store, lot);
  return {
    sinkRecords: record.sinkRecords + rows.length,
    place: cursor ? { sinks, page: cursor } : { sinks: [...sinks, target.sink] },
  };
};
