import pMap from 'p-map';
import { subjectOf } from '../contracts/names.ts';
import { resumeFrom } from '../lake/pages.ts';
import { isStream } from '../lake/stream.ts';
import { settingsOf } from '../operations/config/stream-settings.ts';
import { expiryOf } from '../pipeline/quarantine/expiry.ts';
import type { Advance, Runtime } from '../pipeline/runtime.ts';
import { JOURNAL } from '../stream/commits.ts';
import { resumeErasures } from './retention/erasure/record.ts';
import { requestCommit } from './tables/requests.ts';
import { OLD_STATES } from './tables/upgrade/state.ts';

/**
 * A stream can have payloads and no journal yet, or a journal and no payload left. One that has
 * files in `curated/` may have no follower that would move them.
 */
const ROOTS = ['raw/', JOURNAL, OLD_STATES];
const QUARANTINE = 'quarantine/';
const TABLES = 'tables/';
const FOLDERS_A_STEP = 500;

/**
 * Calls the coordinator of every stream in the lake, and starts the other work that may have lost
 * its runner. It keeps no state: each page of folders is a job, whose id is a prefix and a cursor.
 * So is a stream whose call has failed, or its whole page would be called again until it is mended.
 */
export const advance: Advance = async (runtime, id) => {
  if (id === '') {
    for (const root of ROOTS) await runtime.startJob('check', JSON.stringify([root, root]));
    if (Object.values(runtime.config.streams).some(({ retention }) => retention?.quarantine)) {
      await startPage(runtime, [QUARANTINE, QUARANTINE]);
    }
    await runtime.startJob('spills', '');
    await resumeErasures(runtime);
  } else if (isStream(id)) {
    await runtime.journal.call(id, 'check');
  } else {
    await checkPage(runtime, JSON.parse(id));
  }
  return { done: true };
};

/** With a subject of the registry, the pass is only for the tables that it is the contract of. */
type PageId = [root: string, prefix: string, cursor?: string | null, subject?: string];

const startPage = ({ startJob }: Pick<Runtime, 'startJob'>, page: PageId): Promise<void> =>
  startJob('check', JSON.stringify(page));

/** After a change of a subject. A quiet stream's table would not learn of it otherwise. */
export function wakeTablesOf(runtime: Pick<Runtime, 'startJob'>, subject: string): Promise<void> {
  return startPage(runtime, [TABLES, TABLES, null, subject]);
}

async function checkPage(runtime: Runtime, [root, prefix, from, subject]: PageId): Promise<void> {
  const { lake, config, journal, startJob, resumeJob } = runtime;
  const { items, cursor } = await resumeFrom(from ?? undefined, (cursor) =>
    lake.folders(prefix, { cursor, limit: FOLDERS_A_STEP })
  );
  const goOn = (folder: string, at?: string): Promise<void> =>
    startPage(
      runtime,
      subject ? [root, folder, at ?? null, subject] : at ? [root, folder, at] : [root, folder]
    );
  if (cursor !== undefined) await goOn(prefix, cursor);
  const visit = async (folder: string): Promise<unknown> => {
    if (prefix === root) return goOn(folder);
    const stream = folder.slice(root.length, -1);
    if (!isStream(stream)) return;
    if (root === OLD_STATES) return resumeJob('curated', stream);
    if (root === QUARANTINE) {
      const expiry = expiryOf(config, stream);
      return expiry && resumeJob('quarantine', expiry.job);
    }
    if (!subject) return journal.call(stream, 'check').catch(() => startJob('check', stream));
    const { contract, query } = settingsOf(config, stream);
    const isConcerned = query?.enabled !== false && subjectOf(stream, contract) === subject;
    return isConcerned && requestCommit(runtime, stream);
  };
  await pMap(items, visit, { concurrency: 6, stopOnError: false });
}
