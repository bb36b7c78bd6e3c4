// Which series a file joins when nobody has named a batch for it. Joining one removes its rows.

import { type Hold, isLive } from '../batch.ts';
import type { LoggedBatch } from '../log.ts';
import type { BatchSettings } from '../settings.ts';
import { type EarlierFile, type EarlierFiles, filedAs } from './earlier.ts';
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
  // Under log format 1 this setting kept the files of other dates, and a stream may rely on that.
  if (!batch || (dated && batch.format > 1)) return batch?.series;
  const current = await earlier.currentOf(batch);

  if (!current || sharedRows(content.sample, current.sample) >= 0.5) return batch.series;
  return hold(dated ? 'other_date' : 'doubtful_date', current);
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
  const isAlike = (other: EarlierFile): boolean =>
    other.sender === sender && other.parsed.original === parsed.original;
  const candidates = [earlier.named.findLast(isAlike), ...[filedAs(content)].filter(isAlike)];
  for (const candidate of candidates) {
    const batch = candidate && (await earlier.batchOf(candidate));
    const isSame = batch?.keyId === file.keyId && batch?.file?.digest === content.file?.digest;
    if (isSame && isLive(batch)) return batch?.series;
  }
  return undefined;
}
