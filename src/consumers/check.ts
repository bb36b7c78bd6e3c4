import pMap from 'p-map';
import { resumeFrom } from '../lake/pages.ts';
import { isStream } from '../lake/stream.ts';
import type { Advance, Runtime } from '../pipeline/runtime.ts';
import { JOURNAL } from '../stream/commits.ts';
import { resumeErasures } from './retention/erasure/record.ts';
import { OLD_STATES } from './tables/upgrade/state.ts';

/**
 * A stream can have payloads and no journal yet, or a journal and no payload left. One that has
 * files in `curated/` may have no follower that would move them.
 */
const ROOTS = ['raw/', JOURNAL, OLD_STATES];
const FOLDERS_A_STEP = 500;

/**
 * Calls the coordinator of every stream in the lake, and starts the other work that may have lost
 * its runner. It keeps no state: each page of folders is a job, whose id is a prefix and a cursor.
 * So is a stream whose call has failed, or its whole page would be called again until it is mended.
 */
export const advance: Advance = async (runtime, id) => {
  if (id === '') {
    for (const root of ROOTS) await runtime.startJob('check', JSON.stringify([root, root]));
    await runtime.startJob('spills', '');
    await resumeErasures(runtime);
  } else if (isStream(id)) {
    await runtime.journal.call(id, 'check');
  } else {
    await checkPage(runtime, ...(JSON.parse(id) as [string, string, string?]));
  }
  return { done: true };
};

async function checkPage(
  { lake, journal, startJob, resumeJob }: Runtime,
  root: string,
  prefix: string,
  from?: string
): Promise<void> {
  const { items, cursor } = await resumeFrom(from, (cursor) =>
    lake.folders(prefix, { cursor, limit: FOLDERS_A_STEP })
  );
  if (cursor !== undefined) await startJob('check', JSON.stringify([root, prefix, cursor]));
  const visit = async (folder: string): Promise<void> => {
    if (prefix === root) return startJob('check', JSON.stringify([root, folder]));
    const stream = folder.slice(root.length, -1);
    if (!isStream(stream)) return;
    if (root === OLD_STATES) return resumeJob('curated', stream);
    await journal.call(stream, 'check').catch(() => startJob('check', stream));
  };
  await pMap(items, visit, { concurrency: 6, stopOnError: false });
}
