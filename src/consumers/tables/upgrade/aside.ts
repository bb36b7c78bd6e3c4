// What becomes of the old files once the table has their rows. They leave `curated/`, so that a
// query of them fails and does not go stale, and are kept for 30 days.

import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import { Claim, withClaim } from '../../../base/memory.ts';
import { DAY_MS } from '../../../base/units.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import { everyItem, resumeListing } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Progress } from '../../../operations/jobs/job.ts';
import type { Advance, Runtime } from '../../../pipeline/runtime.ts';
import { removeAll } from '../delta/maintain.ts';
import { weightOf, writingBytes } from '../files.ts';
import { readOrigins } from '../parquet/read.ts';
import { writeParquet } from '../parquet/write.ts';
import type { Row, RowOrigin } from '../row.ts';
import { NO_COLUMNS, readTable } from '../table.ts';
import { oldRows } from './passes.ts';
import {
  asideFolder,
  changeOldState,
  curatedFolder,
  isOldFile,
  oldStatePath,
  oldSystemFolder,
  readOldState,
  type Stored,
} from './state.ts';

const KEEP_MS = 30 * DAY_MS;
const COMMIT_WAIT_MS = 1000;
const COPIES_A_STEP = 50;
const REMOVALS_A_STEP = 1000;
/** Erasure may write each of them again, within a step's 30 seconds of CPU. */
const REWRITES_A_STEP = 20;

const AS_PARQUET = { contentType: 'application/vnd.apache.parquet' };

/** The job `curated`, whose id is a stream. It starts the move too, where nothing else would. */
export const advance: Advance = async (runtime, id) => {
  const { lake } = runtime;
  const stream = id as Stream;
  const stored = await readOldState(lake, stream);
  if (stored === undefined) return { done: true };
  const { aside } = stored.value;
  if (aside === undefined) return awaitCommit(runtime, stream, stored);
  if (aside.until === undefined) return setAside(runtime, stream, stored);
  const waitMs = Date.parse(aside.until) - runtime.now().getTime();
  if (waitMs > 0) return { done: false, waitMs };
  return deleteSome(lake, stream);
};

async function awaitCommit(runtime: Runtime, stream: Stream, stored: Stored): Promise<Progress> {
  const { lake } = runtime;
  const { move } = stored.value;
  if (!(await hasTable(lake, stream, stored))) {
    await runtime.resumeJob('table', stream);
    return move?.phase === 'commit' ? { done: false, waitMs: COMMIT_WAIT_MS } : { done: true };
  }
  if (await changeOldState(lake, stream, stored, { move: undefined, aside: {} })) {
    await removeAll(lake, move?.staged.pages ?? []);
  }
  return { done: false };
}

/** Throws at a table that the move did not make, as when 0.1.0 has run again after a rollback. */
async function hasTable(lake: Lake, stream: Stream, { value, etag }: Stored): Promise<boolean> {
  const { snapshot, sequence } = await readTable(lake, stream);
  if (snapshot.version < 0) return false;
  if (value.move?.phase === 'commit' && sequence > value.move.rows) return true;
  // The state was read first, so the move may have ended since. A write of it then fails.
  if ((await readOldState(lake, stream))?.etag !== etag) return true;
  const message = `The table of ${stream} was not made from ${curatedFolder(stream)}, so those files stay. If their rows can be spared, delete that folder and ${oldSystemFolder(stream)}.`;
  throw new LakegateError('state_unreadable', message);
}

async function setAside({ lake, now }: Runtime, stream: Stream, stored: Stored): Promise<Progress> {
  const folder = curatedFolder(stream);
  const options = { cursor: stored.value.aside?.page, limit: COPIES_A_STEP };
  const { items, cursor } = await resumeListing(lake, folder, options);
  const moveOne = ({ path, size }: BlobInfo): Promise<void> =>
    withClaim(2 * size, async () => {
      const blob = await lake.read(path);
      // Create-only, so that a late instance cannot undo an erasure.
      if (blob)
        await lake.create(asideFolder(stream) + path.slice(folder.length), blob.bytes, AS_PARQUET);
      await lake.remove(path);
    });
  await pMap(items.filter(isOldFile), moveOne, { concurrency: 2 });
  const aside = cursor ? { page: cursor } : { until: new Date(+now() + KEEP_MS).toISOString() };
  await changeOldState(lake, stream, stored, { aside });
  return { done: false };
}

/** The state goes last, since only it leads to the rest. */
async function deleteSome(lake: Lake, stream: Stream): Promise<Progress> {
  const state = oldStatePath(stream);
  const paths: string[] = [];
  const blobs = everyItem((cursor) => lake.list(oldSystemFolder(stream), { cursor }));
  for await (const { path } of blobs) {
    if (path !== state && paths.push(path) === REMOVALS_A_STEP) break;
  }
  await removeAll(lake, paths.length > 0 ? paths : [state]);
  return paths.length > 0 ? { done: false } : { done: true };
}

/** Whether the stream has rows in `curated/`, or may. Then this sees to it that they move. */
export async function awaitsUpgrade(runtime: Runtime, stream: Stream): Promise<boolean> {
  const stored = await readOldState(runtime.lake, stream);
  if (stored === undefined || stored.value.aside?.until) return false;
  await runtime.resumeJob('curated', stream);
  if (!stored.value.aside) await hasTable(runtime.lake, stream, stored);
  return true;
}

/**
 * Takes rows out of the next files that were set aside, and gives the cursor to go on with, if any.
 * A file that is written again keeps its records and the `_` columns. One that loses all its rows
 * stays, empty, so that its name is taken.
 */
export async function eraseAside(
  lake: Lake,
  stream: Stream,
  isErased: (row: RowOrigin) => boolean,
  from: string | undefined,
  edited?: (row: Row) => Row | undefined
): Promise<string | undefined> {
  const options = { cursor: from, limit: REWRITES_A_STEP };
  const { items, cursor } = await resumeListing(lake, asideFolder(stream), options);
  const held = new Claim();
  for (const file of items) {
    if (!edited && (await countRows(lake, file, isErased)) === 0) continue;
    const kept: Row[] = [];
    let isChanged = false;
    for await (const chunk of oldRows(lake, file)) {
      for (const row of chunk) {
        const after = isErased(row) ? undefined : edited ? edited(row) : row;
        isChanged ||= after !== row;
        if (after) kept.push(after);
      }
      await held.growTo(writingBytes(weightOf(kept)));
    }
    if (!isChanged) continue;
    const { bytes } = writeParquet(kept, NO_COLUMNS);
    if (!(await lake.replace(file.path, bytes, AS_PARQUET, file.etag))) throw new BlobChanged();
  }
  return cursor;
}

export async function countRows(
  lake: Lake,
  file: Pick<BlobInfo, 'path' | 'size'>,
  matches: (row: RowOrigin) => boolean
): Promise<number> {
  let count = 0;
  for await (const chunk of readOrigins(lake, file)) count += chunk.filter(matches).length;
  return count;
}
