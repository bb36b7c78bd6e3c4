import { loggable } from '../../base/errors/loggable.ts';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Tick } from '../../pipeline/runtime.ts';
import { journalledStreams } from '../../stream/segments.ts';
import { type Allowance, isSpent } from '../history/follow.ts';
import { updateHistory } from '../history/update.ts';
import { removeExpiredSpills } from './rows/spill.ts';

/** The schedule's other tasks share the run's CPU time and six connections. */
const A_MINUTE: Allowance = { reads: 2000, bytes: 256 * 2 ** 20, rows: 300_000 };

export const tick: Tick = async (runtime, time) => {
  const { lake, config } = runtime;
  await removeExpiredSpills(lake, time);
  if (!Object.values(config.streams).some(({ key }) => key)) return;

  const streams: Stream[] = [];
  for await (const stream of journalledStreams(lake)) {
    if (settingsOf(config, stream).key) streams.push(stream);
  }
  // Streams take a step in turn, and each minute another is first, so a busy one starves none.
  const first = Math.floor(time.getTime() / 60_000) % streams.length;
  const waiting = [...streams.slice(first), ...streams.slice(0, first)];
  const allowance = { ...A_MINUTE };
  for (const stream of waiting) {
    if (isSpent(allowance)) return;
    try {
      if (!(await updateHistory(runtime, stream, allowance))) waiting.push(stream);
    } catch (thrown) {
      console.log(JSON.stringify({ task: 'history', stream, ...loggable(thrown) }));
    }
  }
};
