import type { Tick } from '../../pipeline/runtime.ts';
import { journalledStreams } from '../../stream/segments.ts';
import { resumeErasures } from './erasure/record.ts';
import { activeRules } from './run.ts';

const EVERY_MINUTES = 10;

export const tick: Tick = async (runtime, time) => {
  if (time.getUTCMinutes() % EVERY_MINUTES !== 0) return;
  await resumeErasures(runtime, time);
  if (!Object.values(runtime.config.streams).some(({ retention }) => retention)) return;
  for await (const stream of journalledStreams(runtime.lake)) {
    for (const rule of activeRules(runtime, stream)) {
      await runtime.startJob('retention', `${stream} ${rule}`);
    }
  }
};
