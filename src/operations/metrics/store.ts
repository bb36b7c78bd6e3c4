import { withMemory, withScratch } from '../../base/memory.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/units.ts';
import { writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { EVERY_STREAM } from '../access/caller.ts';
import type { Progress } from '../jobs/job.ts';
import {
  type DayFile,
  dayPath,
  HOURS,
  type HourFile,
  hourPath,
  minutesKeptSince,
  readFile,
} from './files.ts';
import type { Flush } from './meter.ts';
import { merge, type Tallies, tallyIn } from './tally.ts';

/** Bounds a file. Further streams of the hour are counted together, as `*`. */
export const MAX_STREAMS_AN_HOUR = 500;
const FILES_A_RUN = 48;

/** The job that is sent every isolate's flushes. */
export async function advance(
  { lake }: { readonly lake: Lake },
  _id: string,
  _background: unknown,
  flushes: readonly unknown[]
): Promise<Progress> {
  await storeFlushes(lake, flushes as readonly Flush[]);
  return { done: true };
}

/** Adds each flush exactly once, however often it comes, in any order and from racing callers. */
export async function storeFlushes(lake: Lake, flushes: readonly Flush[]): Promise<void> {
  const hourOf = ({ began }: Flush): number => Math.floor(began / HOUR_MS);
  for (const hour of new Set(flushes.map(hourOf))) {
    const own = flushes.filter((flush) => hourOf(flush) === hour);
    const counted = await update<HourFile>(
      { lake, path: hourPath(hour * HOUR_MS) },
      () => ({ format: 1, revision: 0, counted: {}, periods: {} }),
      (file) => addFlushes(file, own)
    );
    await copyToDay(lake, hour * HOUR_MS, counted);
  }
}

/** `start` is the hour's, in milliseconds. A later revision in the day's file stays. */
async function copyToDay(
  lake: Lake,
  start: number,
  { revision, periods }: HourFile
): Promise<void> {
  const hour = new Date(start).getUTCHours();
  const totals = totalsOf(Object.values(periods));
  await update<DayFile>(
    { lake, path: dayPath(start) },
    () => ({ format: 1, revisions: {}, periods: {} }),
    (file) => {
      if ((file.revisions[hour] ?? 0) >= revision) return false;
      file.revisions[hour] = revision;
      file.periods[hour] = totals;
      return true;
    }
  );
}

function addFlushes(file: HourFile, flushes: readonly Flush[]): boolean {
  const before = file.revision;
  const known = new Set(Object.values(file.periods).flatMap(Object.keys));
  for (const flush of flushes) {
    if (!markCounted(file, flush)) continue;
    file.revision++;
    const minute = Math.floor((flush.began % HOUR_MS) / MINUTE_MS);
    file.periods[minute] ??= {};
    for (const [stream, tally] of Object.entries(flush.streams)) {
      if (known.size < MAX_STREAMS_AN_HOUR) known.add(stream);
      merge(tallyIn(file.periods[minute], known.has(stream) ? stream : EVERY_STREAM), tally);
    }
  }
  return file.revision > before;
}

/** False when the flush is in the file already. */
function markCounted({ counted }: HourFile, { isolate, sequence }: Flush): boolean {
  const ranges = counted[isolate] ?? [];
  if (ranges.some(([first, last]) => first <= sequence && sequence <= last)) return false;
  const below = ranges.find(([, last]) => last === sequence - 1);
  const above = ranges.find(([first]) => first === sequence + 1);
  counted[isolate] = [
    ...ranges.filter((range) => range !== below && range !== above),
    [below?.[0] ?? sequence, above?.[1] ?? sequence],
  ];
  return true;
}

function totalsOf(periods: readonly Tallies[]): Tallies {
  const totals: Tallies = {};
  for (const [stream, tally] of periods.flatMap(Object.entries)) {
    merge(tallyIn(totals, stream), tally);
  }
  return totals;
}

/** Reads, changes and writes back until no other writer came between. `change` says if it did. */
async function update<File>(
  { lake, path }: { lake: Lake; path: string },
  empty: () => File,
  change: (file: File) => boolean
): Promise<File> {
  return retryConflicts(async () => {
    const stored = await withScratch(() => readFile<File>(lake, path));
    const file = stored?.value ?? empty();
    if (!change(file)) return file;
    return (await writeJson(lake, path, file, stored?.etag)) ? file : CONFLICT;
  });
}

/** Each hour, removes the minutes that have grown old. Their hours' totals stay. */
export async function removeOldMinutes(
  { lake, now }: { lake: Lake; now: () => Date },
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
      // The job's own copy may have been lost with its storage.
      await copyToDay(lake, start, file.value);
      await lake.removeVersion({ path, etag: file.etag });
    });
  }
}
