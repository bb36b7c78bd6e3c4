import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import { resumeListing } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import { isOwnFile, tableFolder } from './actions.ts';
import { writeCheckpoint } from './checkpoint.ts';
import { commit } from './commit.ts';
import { commitPath, logFileOf, logFolder } from './log.ts';
import { removeAll } from './maintain.ts';
import { readSnapshot } from './snapshot.ts';

const PAGE_SIZE = 500;

/**
 * Looks at the rows after the first `skip`. Of a file too large for one step, it gives the number
 * to skip next time. `path` is from the container's root.
 */
type HoldsErased = (
  file: Pick<BlobInfo, 'path' | 'size'>,
  skip: number
) => Promise<boolean | number>;

interface Progress {
  /** The table's id, if there is a table. */
  readonly table?: string | undefined;
  /** The version that the log will start with, and when the lake took it. */
  readonly version: number;
  readonly time: number;
  readonly cursor?: string | undefined;
  /** The last of another engine's files on this page that was looked into. */
  readonly checked?: string | undefined;
  /** The one that was left after so many rows. */
  readonly open?: { readonly path: string; readonly rows: number } | undefined;
}

/**
 * One bounded step of destroying a table's past, once erased rows have left its live files: the
 * log, whose statistics hold values, and every dead or staged file. Call it again with the cursor
 * that it gives, until it gives none. A step is safe to repeat.
 */
export async function purge(
  lake: Lake,
  stream: Stream,
  holdsErased: HoldsErased,
  cursor?: string
): Promise<string | undefined> {
  const next =
    cursor === undefined
      ? await startLogAnew(lake, stream)
      : await purgePage(lake, stream, holdsErased, JSON.parse(cursor));
  return next && JSON.stringify(next);
}

/**
 * The log must keep the commit of its first checkpoint. An empty one holds no value, and it makes
 * any other instance of Lakegate start over that has staged files from before.
 */
async function startLogAnew(lake: Lake, stream: Stream): Promise<Progress> {
  const first = await retryConflicts(async () => {
    const base = await readSnapshot(lake, stream);
    if (base.version < 0) return base;
    return (
      (await commit(lake, stream, base, { operation: 'PURGE', dataChange: false })) ?? CONFLICT
    );
  });
  if (first.version < 0) return { version: -1, time: Number.MAX_SAFE_INTEGER };
  await writeCheckpoint(lake, stream, first);
  const blob = await lake.head(commitPath(stream, first.version));
  return {
    table: first.log.metadata?.id,
    version: first.version,
    time: blob?.modified.getTime() ?? first.time,
  };
}

async function purgePage(
  lake: Lake,
  stream: Stream,
  holdsErased: HoldsErased,
  progress: Progress
): Promise<Progress | undefined> {
  const { version, time, cursor, checked = '', open } = progress;
  const folder = tableFolder(stream);
  const page = await resumeListing(lake, folder, { cursor, limit: PAGE_SIZE });
  // Read after the listing, so that a file which was committed meanwhile is in it.
  const { files, log, version: newest } = await readSnapshot(lake, stream);
  // A table that was made anew or put back needs the log that this would delete.
  const isSame = log.metadata?.id === progress.table && newest >= version;
  if (!isSame) return startLogAnew(lake, stream);
  const dead: string[] = [];
  const uncommitted: BlobInfo[] = [];
  for (const blob of page.items) {
    const { path } = blob;
    const name = path.slice(folder.length);
    const isOlder = blob.modified.getTime() <= time;
    if (path.startsWith(logFolder(stream))) {
      const file = logFileOf(stream, path);
      // Engines write a commit or a checkpoint under a temporary name first.
      const isTemporary = isOlder && /te?mp|\/_commit_|\/_staged/.test(name);
      if (file ? file.version < version : isTemporary) dead.push(path);
    } else if (files.has(name)) continue;
    else if (isOwnFile(name) ? isOlder : log.tombstones.has(name)) dead.push(path);
    else if (!isOwnFile(name) && name.endsWith('.parquet') && path > checked)
      uncommitted.push(blob);
  }
  await removeAll(lake, dead);
  // Looking into a file can take a whole step.
  const [next] = uncommitted.sort((one, other) => (one.path < other.path ? -1 : 1));
  if (next) {
    const { path } = next;
    const found = await holdsErased(next, open?.path === path ? open.rows : 0);
    if (typeof found === 'number') return { ...progress, open: { path, rows: found } };
    // One that was half written may be whole by now, and about to be committed.
    if (found) await lake.removeVersion(next);
    if (uncommitted.length > 1) return { ...progress, checked: path };
  }
  return page.cursor === undefined
    ? undefined
    : { ...progress, cursor: page.cursor, checked: undefined };
}
