import type { Lake } from '../../lake/lake.ts';
import { readBatch } from '../batches/log.ts';
import type { LoggedBatch } from '../batches/record.ts';

/** The batch or, if it failed or was restored, the last that has read its whole file again. */
export async function lastAttemptOf(lake: Lake, id: string): Promise<LoggedBatch | undefined> {
  const batch = await readBatch(lake, id);
  const later = batch?.state === 'failed' ? batch.replayedBy : batch?.restoredBy;
  return (later && (await lastAttemptOf(lake, later))) || batch;
}
