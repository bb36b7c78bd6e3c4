// A zip archive of several files has a batch with no rows, which names a batch for each file.

import pMap from 'p-map';
import type { Lake } from '../../lake/lake.ts';
import type { ArchivedFile } from './batch.ts';
import { lastAttemptOf } from './log.ts';

/** The files with their batches as these stand now, after any replay or decision. */
export function withOutcomes(lake: Lake, files: readonly ArchivedFile[]): Promise<ArchivedFile[]> {
  const current = async (file: ArchivedFile): Promise<ArchivedFile> => {
    const found = file.batch && (await lastAttemptOf(lake, file.batch));
    if (!found) return file;
    const { id: batch, state, rows, error, duplicateOf, supersededBy } = found;
    return { name: file.name, batch, state, rows, error, duplicateOf, supersededBy };
  };
  return pMap(files, current, { concurrency: 6 });
}
