import type { Stream } from '../../lake/stream.ts';
import { CLOCK_SKEW_MS, type Journal } from '../journal.ts';
import { newestSequence } from '../segments.ts';
import { Comparison } from './comparison.ts';
import { appendLandings, BLOBS_A_LOT, type Lot, listLot } from './lot.ts';
import { NOTHING_SEEN, type Pass, type Seen, type SweepState } from './state.ts';

/** A busy stream is listed faster, so that the cost of a pass follows new data. */
const LISTED_FOR_EACH_NEW = 10;
const MAX_LOTS_A_TURN = 6;
/** After a pass that found more, as with no queue, sums would most likely tell nothing. */
const MAX_LOST_FOR_SUMS = 1000;

/** Begins or goes on with a pass over one stream. `time` is not ahead of the clock. */
export async function takeTurn(
  journal: Journal,
  stream: Stream,
  before: SweepState,
  time: number
): Promise<SweepState> {
  const { lake } = journal;
  const state = before.pass
    ? before
    : { ...before, began: time, segment: await newestSequence(lake, stream) };
  const pass: Pass = state.pass ?? { seen: NOTHING_SEEN };
  if (pass.sums) return compare(journal, new Comparison(lake, stream, state, pass.sums), pass);

  const lot = await listLot(lake, stream, state.complete, pass.cursor);
  const { cursor } = lot;
  if (!before.pass && cursor !== undefined && state.seen.lost <= MAX_LOST_FOR_SUMS) {
    const sums = await Comparison.start(lake, stream, state);
    return compare(journal, new Comparison(lake, stream, state, sums), pass, lot);
  }
  const seen = withLot(pass.seen, lot, await appendLandings(journal, stream, lot.recent));
  return cursor === undefined ? ended(state, seen) : { ...state, pass: { seen, cursor } };
}

async function compare(
  journal: Journal,
  comparison: Comparison,
  { seen, cursor, isListed = false }: Pass,
  first?: Lot
): Promise<SweepState> {
  const { lake, stream, state } = comparison;
  const lots = Math.min((state.newAMinute * LISTED_FOR_EACH_NEW) / BLOBS_A_LOT, MAX_LOTS_A_TURN);
  for (let count = 0; !isListed && count < Math.max(1, lots); count++) {
    const lot = (count === 0 && first) || (await listLot(lake, stream, state.complete, cursor));
    comparison.addListed(lot.recent);
    seen = withLot(seen, lot, 0);
    cursor = lot.cursor;
    isListed = cursor === undefined;
  }
  await comparison.subtractJournalled();
  if (!isListed || !comparison.isJournalRead) {
    return { ...state, pass: { seen, cursor, isListed, sums: comparison.sums() } };
  }
  const suspects = await comparison.suspects();
  if (suspects === undefined) return { ...state, pass: { seen: NOTHING_SEEN } };
  return ended(state, { ...seen, lost: await appendLandings(journal, stream, suspects) });
}

function withLot(seen: Seen, lot: Lot, lost: number): Seen {
  return {
    blobs: seen.blobs + lot.blobs,
    recent: seen.recent + lot.recent.length,
    lost: seen.lost + lost,
    lastWritten: Math.max(seen.lastWritten, lot.lastWritten),
  };
}

function ended(state: SweepState, seen: Seen): SweepState {
  const minutes = Math.max(1, (state.began - state.complete) / 60_000);
  const newAMinute = Math.round(seen.recent / minutes);
  return { ...state, complete: state.began - CLOCK_SKEW_MS, seen, newAMinute, pass: undefined };
}
