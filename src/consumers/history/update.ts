import { claim, withMemory } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import type { Stream } from '../../lake/stream.ts';
import type { VersionSettings } from '../../operations/config/schema.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { keyFields } from '../../pipeline/key.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { Follow } from '../followers.ts';
import { ruleOf } from '../records/rule.ts';
import { type Allowance, KeyedLines } from './follow.ts';
import { emptyState, type IndexState, withIndex } from './store.ts';

/** One step's lines come to about 8 MiB at most. */
const STEP: Allowance = { reads: 300, bytes: 64 * MIB, rows: 100_000 };
/** The lines, and the pieces that are opened together. */
const FOLLOWING_BYTES = 24 * MIB;
/** The largest run, in pieces, joined and sorted. */
const MERGING_BYTES = 64 * MIB;

export type HistoryRuntime = Pick<Runtime, 'lake' | 'config' | 'journal'>;

/** An index that was made by another rule is of no use. One that names none knows only keys. */
export function stateFor(state: IndexState, settings: VersionSettings): IndexState {
  const key = keyFields(settings);
  const rule = ruleOf(settings);
  const isOfUse = (state.rule ?? ruleOf({ key: [...state.key] })) === rule;
  return { ...(isOfUse ? state : emptyState(key)), format: 2, key, rule };
}

export const follow: Follow = async (runtime, { stream, newest }) => {
  const hasKey = keyFields(settingsOf(runtime.config, stream)).length > 0;
  return !hasKey || (await updateHistory(runtime, stream, newest))
    ? { done: true }
    : { done: false };
};

/**
 * Takes one bounded step along the journal. True when the index then has commit `newest`. Any number
 * of callers may race: the state's ETag lets one count.
 */
export function updateHistory(
  { lake, config }: HistoryRuntime,
  stream: Stream,
  newest: number,
  allowance = STEP
): Promise<boolean> {
  const settings = settingsOf(config, stream);
  return withIndex(lake, stream, async (index) => {
    const state = stateFor(index.state, settings);
    if (state.next[0] > newest) return true;
    const { isComplete, next, lines } = await withMemory(async () => {
      await claim(FOLLOWING_BYTES);
      const reader = new KeyedLines(lake, stream, settings, state.next, { ...allowance });
      const isComplete = await reader.readUpTo(newest);
      return { isComplete, next: reader.next, lines: reader.lines.finish() };
    });
    const runs = await withMemory(async () => {
      const size = state.runs.reduce((sum, run) => sum + run.size, lines.length);
      await claim(Math.min(4 * size, MERGING_BYTES));
      return index.merge(state.runs, lines);
    });
    await index.commit({ ...state, next, runs });
    return isComplete;
  });
}
