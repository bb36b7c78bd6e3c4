import { withMemory } from '../../base/memory.ts';
import { HOUR_MS } from '../../base/units.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { HOURS, type HourFile, minutesKeptSince, readFile } from './files.ts';
import { copyToDay } from './store.ts';

const FILES_A_RUN = 48;

/** Each hour, removes the minutes that have grown old. Their hours' totals stay. */
export async function tick(
  { lake, now }: Pick<Runtime, 'lake' | 'now'>,
  time: Date
): Promise<void> {
  if (time.getUTCMinutes() !== 0) return;
  let count = 0;
  const oldestFirst = everyItem((cursor) => lake.list(HOURS, { cursor, limit: FILES_A_RUN }));
  for await (const { path } of oldestFirst) {
    const start = Date.parse(path.slice(HOURS.length).replace('.json', ':00Z'));
    if (Number.isNaN(start)) continue;
    if (start + HOUR_MS > minutesKeptSince(+now()) || ++count > FILES_A_RUN) return;
    await withMemory(async () => {
      const file = await readFile<HourFile>(lake, path);
      if (file === undefined) return;
      // The consumer's own copy may have failed for good.
      await copyToDay(lake, start, file.value);
      await lake.removeVersion({ path, etag: file.etag });
    });
  }
}
