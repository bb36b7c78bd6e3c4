import pMap from 'p-map';
import { DAY_MS } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import { streamsIn } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import { readSweep } from '../../stream/sweep/state.ts';
import { restsUntil } from '../../stream/sweep/tick.ts';
import { type Check, lacking, passed } from './report.ts';

/** None before the first pass has begun. */
export async function sweepChecks(lake: Lake, now: Date): Promise<Check[]> {
  const dueOf = async (stream: Stream): Promise<{ stream: Stream; due: number }[]> => {
    const { value: state } = await readSweep(lake, stream);
    return state.began ? [{ stream, due: state.pass ? state.began : restsUntil(state) }] : [];
  };
  const all = await pMap(streamsIn(lake, 'raw/'), dueOf, { concurrency: 6 });
  const [first] = all.flat().sort((a, b) => a.due - b.due);
  if (first === undefined) return [];
  if (+now - first.due < DAY_MS) return [passed('sweep', 'No pass over raw/ is a day late.')];
  const detail = `The pass over raw/${first.stream}/ that was due at ${new Date(first.due).toISOString()} has not ended.`;
  const fix =
    'Check the cron trigger and its log. If it runs, subscribe to Event Grid or keep less in raw/: see docs/capacity.md.';
  return [lacking('sweep', false, detail, fix)];
}
