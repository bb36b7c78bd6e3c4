import type { Plan, State, Tail, Tails } from '../state.ts';
import type { Gathered } from './gather.ts';
import { STEP_BYTES, weightOf } from './step.ts';

/** What a step may read back and write again, to spare the zone new files. */
const REWRITE_BYTES = 3 * STEP_BYTES;
/** A file this full is left alone: adding to it would cost much and save little. */
const FULL_BYTES = STEP_BYTES / 2;
const MAX_TAILS = 2000;

/** Each date's rows go into its newest file while that has room, the smallest files first. */
export function planOf(state: State, gathered: Gathered, eventTime: string | undefined): Plan {
  const { byDate, to, batch, unreadable } = gathered;
  const tails = batch === undefined ? state.tails : state.batchTails;
  const bytesAt = (date: string): number => tails[date]?.bytes ?? 0;
  const files: Record<string, Tail> = {};
  let rewritten = 0;
  let rows = 0;
  for (const [date, records] of [...byDate].sort(([a], [b]) => bytesAt(a) - bytesAt(b))) {
    const tail = tails[date];
    const bytes = weightOf(records);
    rewritten += bytesAt(date);
    const hasRoom = tail && tail.bytes + bytes <= STEP_BYTES && rewritten <= REWRITE_BYTES;
    files[date] = hasRoom ? { ...tail, bytes: tail.bytes + bytes } : { step: state.step, bytes };
    rows += records.length;
  }
  return { to, batch, eventTime, files, written: 0, rows, unreadable };
}

/** What changes in the state when its plan has been carried out. */
export function afterPlan(state: State, plan: Plan): Partial<State> {
  const isInBatch = plan.batch !== undefined && plan.to.place !== undefined;
  return {
    plan: undefined,
    step: state.step + 1,
    cursor: plan.to,
    tails: plan.batch === undefined ? withRoom({ ...state.tails, ...plan.files }) : state.tails,
    batchTails: isInBatch ? withRoom({ ...state.batchTails, ...plan.files }) : {},
    rows: state.rows + plan.rows,
    unreadableCount: state.unreadableCount + plan.unreadable.length,
    lastUnreadable: [...state.lastUnreadable, ...plan.unreadable].slice(-20),
  };
}

function withRoom(tails: Tails): Tails {
  const open = Object.entries(tails).filter(([, { bytes }]) => bytes < FULL_BYTES);
  return Object.fromEntries(open.sort(([, a], [, b]) => b.step - a.step).slice(0, MAX_TAILS));
}
