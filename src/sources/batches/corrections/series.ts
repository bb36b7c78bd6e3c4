// Which series a file joins when nobody has named a batch for it. Joining one removes its rows.

import { MINUTE_MS } from '../../../base/units.ts';
import type { BatchSettings } from '../../../operations/config/settings/batches.ts';
import { type Hold, isLive } from '../batch.ts';
import type { LoggedBatch } from '../record.ts';
import { areAlike, type EarlierFile, type EarlierFiles, filedAs, isOfFormat1 } from './earlier.ts';
import { hasLaterDate } from './file-name.ts';
import { hold } from './hold-messages.ts';
import { sharedRows } from './likeness.ts';
import { timesOf } from './name-dates.ts';

/** Names that are closer, as `_1001` and `_1002`, are rather numbered than timed. */
const SHORTEST_PERIOD_MS = 5 * MINUTE_MS;

interface Arrival {
  /** The delivery whose name counts. */
  readonly file: LoggedBatch;
  /** The batch that has read its rows: this one, or the one that it repeats. */
  readonly content: LoggedBatch;
  readonly earlier: EarlierFiles;
}

/** As the stream's `supersede` says, or a hold where the names leave it in doubt. */
export async function seriesBySetting(
  { file, content, earlier }: Arrival,
  supersede: BatchSettings['supersede']
): Promise<string | Hold | undefined> {
  if (!supersede) return undefined;
  const name = filedAs(file).parsed;
  const lastWithSame = (form: 'exact' | 'undated' | 'looselyUndated'): EarlierFile | undefined =>
    earlier.named.findLast(({ parsed }) => parsed[form] === name[form]);
  const same = lastWithSame('exact');
  if (same || supersede === 'same-name') return same && (await earlier.batchOf(same))?.series;

  const dated = lastWithSame('undated');
  const last = dated ?? lastWithSame('looselyUndated');
  const batch = last && (await earlier.batchOf(last));
  if (!batch) return undefined;
  const current = await earlier.currentOf(batch);
  if (!current) return dated && batch.series;
  if (dated && !(await mayKeepOtherDates(earlier, dated, current))) return batch.series;
  // A duplicate is never held, and in a series of its own it would keep rows that are to go.
  const mayJoin = dated || isLive(content) || keepTime(filedAs(current), filedAs(file));
  if (mayJoin && sharedRows(content.sample, current.sample) >= 0.5) return batch.series;
  return hold(dated ? 'other_date' : 'doubtful_date', current);
}

/** Whether the files came about as far apart as their names say. Those of two stores do not. */
function keepTime(first: EarlierFile, second: EarlierFile): boolean {
  const [a, b] = [first.parsed.date, second.parsed.date];
  if (!a || !b?.isNear) return false;
  const [from, to] = timesOf(a, b);
  const waited = Date.parse(second.received) - Date.parse(first.received);
  return to - from >= SHORTEST_PERIOD_MS && waited >= (to - from) / 2;
}

/**
 * Under log format 1 `supersede: true` kept the files of other dates. A feed of that time may rely
 * on it, until one of its files has replaced another date's.
 */
async function mayKeepOtherDates(
  earlier: EarlierFiles,
  { parsed }: EarlierFile,
  current: LoggedBatch
): Promise<boolean> {
  const isOfFeed = (batch: LoggedBatch): boolean =>
    filedAs(batch).parsed.undated === parsed.undated;
  if (!earlier.recent.some((batch) => isOfFormat1(batch) && isOfFeed(batch))) return false;
  const first = await earlier.batchOf({ id: current.series as string });
  return !first || !hasLaterDate(filedAs(current).parsed, filedAs(first).parsed);
}

/**
 * The same bytes under the same name from the same sender are a retry, so a correction of either
 * batch replaces both. Any other duplicate is a delivery of its own that happens to be equal.
 */
export async function seriesOfRetry({
  file,
  content,
  earlier,
}: Arrival): Promise<string | undefined> {
  const { sender, parsed } = filedAs(file);
  const last = earlier.named.findLast(
    (other) => other.sender === sender && other.parsed.original === parsed.original
  );
  // A replay or a restoration has the key that sent its file, but the name of whoever asked for it.
  const isOwn = areAlike(content, file) && (content.sender === sender || content.replayOf);
  return [last && (await earlier.batchOf(last)), isOwn ? content : undefined].find(
    (batch) =>
      isLive(batch) && batch?.keyId === file.keyId && batch?.file?.digest === content.file?.digest
  )?.series;
}
