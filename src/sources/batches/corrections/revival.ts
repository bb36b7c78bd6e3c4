// A duplicate in another series has no rows of its own. When those that it leans on go, it is read.

import { everyItem } from '../../../lake/pages.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { newBatchId } from '../batch.ts';
import { repeatsOf, seriesRecordOf } from '../ledger.ts';
import { changeBatch, readBatch } from '../log.ts';
import type { Entry, LoggedBatch, Revival } from '../record.ts';
import { startChild } from '../rejected/replay.ts';
import { areAlike } from './earlier.ts';

/**
 * For the first series that still stands on the bytes of `gone`. The others then lean on that one.
 * `correction` takes the place of its own key's duplicates of a like name, which `entries` records.
 */
export async function revivalOf(
  { lake, now }: Runtime,
  gone: LoggedBatch,
  correction?: LoggedBatch
): Promise<{ revival?: Revival; entries: Entry[] }> {
  const digest = gone.file?.digest as string;
  const folder = repeatsOf(gone.stream, digest);
  const entries: Entry[] = [];
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor, limit: 20 }))) {
    const { value, entry } = await seriesRecordOf(lake, gone.stream, path.slice(folder.length));
    const latest = value && !value.published ? await readBatch(lake, value.latest.id) : undefined;
    if (latest?.file?.digest !== digest) continue;
    if (!correction || !isCorrectedWith(latest, gone, correction)) {
      return { revival: { duplicate: latest.id, child: newBatchId(now()) }, entries };
    }
    entries.push(entry({ latest: { id: correction.id, received: correction.received } }));
  }
  return { entries };
}

/** As when a key that replaced another has sent that one's file again, and then a correction. */
function isCorrectedWith(duplicate: LoggedBatch, gone: LoggedBatch, by: LoggedBatch): boolean {
  const isOfNewKey = duplicate.keyId === by.keyId && duplicate.keyId !== gone.keyId;
  return isOfNewKey && duplicate.sender === by.sender && areAlike(duplicate, gone);
}

export async function revive(runtime: Runtime, { duplicate, child }: Revival): Promise<void> {
  const parent = await changeBatch(runtime, duplicate, (batch) =>
    batch && batch.replayedBy !== child ? { ...batch, replayedBy: child } : undefined
  );
  await startChild(runtime, parent as LoggedBatch, child, (parent as LoggedBatch).sender);
}
