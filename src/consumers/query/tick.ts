import pMap from 'p-map';
import { loggable } from '../../base/errors/loggable.ts';
import { MINUTE_MS } from '../../base/units.ts';
import type { Stream } from '../../lake/stream.ts';
import { DEFAULT_EVERY_MINUTES } from '../../operations/config/settings/query.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime, Tick } from '../../pipeline/runtime.ts';
import { hasSegment, journalledStreams } from '../../stream/segments.ts';
import { readState } from './state.ts';

/** A run that has made no step for so long has lost its Workflow. */
const STALLED_MINUTES = 10;

export const tick: Tick = async (runtime, time) => {
  const startIfDue = async (stream: Stream): Promise<void> => {
    try {
      const attempt = await attemptDue(runtime, stream, time);
      if (attempt) await runtime.startJob('compaction', stream);
    } catch (thrown) {
      console.log(JSON.stringify({ task: 'compaction', stream, ...loggable(thrown) }));
    }
  };
  await pMap(journalledStreams(runtime.lake), startIfDue, { concurrency: 4 });
};

/** The name stays the same while a Workflow may still be trying, so only one is started. */
async function attemptDue(
  { config, lake }: Runtime,
  stream: Stream,
  time: Date
): Promise<string | undefined> {
  const { enabled = true, everyMinutes = DEFAULT_EVERY_MINUTES } =
    settingsOf(config, stream).query ?? {};
  if (!enabled) return undefined;
  const { state } = await readState(lake, stream);
  // Whole minutes, so that the seconds which a run takes do not put off the next by a minute.
  const minutes = Math.ceil((time.getTime() - new Date(state.updated ?? 0).getTime()) / MINUTE_MS);
  const overdue = minutes - (state.run ? STALLED_MINUTES : everyMinutes);
  const isDue =
    overdue >= 0 && (state.run || (await hasSegment(lake, stream, state.cursor.sequence)));
  return isDue ? `${state.turn} ${Math.floor(overdue / STALLED_MINUTES)}` : undefined;
}
