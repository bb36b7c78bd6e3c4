import { type LoggedBatch, readBatch } from '../batches/log.ts';
import type { Lake } from '../lake/lake.ts';

/** The batch or, if it failed, the last replay of its file. */
export async function lastAttemptOf(lake: Lake, id: string): Promise<LoggedBatch | undefined> {
  const batch = await readBatch(lake, id);
  const replay = batch?.state === 'failed' ? batch.replayedBy : undefined;
  return (replay && (await lastAttemptOf(lake, replay))) || batch;
}
