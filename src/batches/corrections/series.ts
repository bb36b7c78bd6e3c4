// Which series a file joins when nobody has named a batch for it. Joining one removes its rows.

import { type Hold, isLive } from '../batch.ts';
import type { LoggedBatch } from '../log.ts';
import type { BatchSettings } from '../settings.ts';
import { areAlike, type EarlierFile, type EarlierFiles, filedAs, isOfFormat1 } from './earlier.ts';
import { hasLaterDate } from './file-name.ts';
import { hold } from './holds.ts';
import { sharedRows } from './likeness.ts';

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
  if (sharedRows(content.sample, current.sample) >= 0.5) return batch.series;
  return hold(dated ? 'other_date' : 'doubtful_date', current);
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
