import { version as release } from '../../../../package.json';
import { LakegateError } from '../../../base/errors/error.ts';
import { withClaim } from '../../../base/memory.ts';
import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import {
  type Action,
  type AddFile,
  OWN_ROWS,
  OWN_VERSION,
  PROTOCOL,
  type Snapshot,
  tableFolder,
  uriOf,
} from './actions.ts';
import { isInLog } from './load.ts';
import {
  COMMIT_ID,
  type Commit,
  commitIdOf,
  commitPath,
  hasCheckpoint,
  readLastCheckpoint,
} from './log.ts';
import { PROPERTIES } from './properties.ts';
import { Replay } from './replay.ts';
import { checked, forget, readUnchecked, refuseUnsupported, remember } from './snapshot.ts';
import { totalRows } from './statistics.ts';

/** The snapshot of a table with so many files fills the isolate's cache. */
export const MAX_FILES = 20_000;

export interface Change {
  /** What the table's history shows, such as WRITE or OPTIMIZE. */
  readonly operation: string;
  /** Needed to create the table. One that equals the table's changes nothing. */
  readonly schemaString?: string | undefined;
  readonly add?: readonly AddFile[] | undefined;
  /** Paths of live files. */
  readonly remove?: readonly string[] | undefined;
  /** False when the table holds the same rows afterwards. Streaming readers skip such a commit. */
  readonly dataChange: boolean;
  readonly transactions?: Readonly<Record<string, number>> | undefined;
  /** Allows a base from `readUnchecked` whose rows another engine changed, and ends that stop. */
  readonly repairs?: boolean | undefined;
}

/**
 * Makes the next version, or the table. It goes on past other engines' commits that do not
 * conflict. Undefined when it lost to a conflict or to another instance of Lakegate: start over
 * from `readSnapshot`, and delete nothing before that. A commit that failed, or that a checkpoint
 * overtook, may stand all the same, which its `txn`s will tell.
 */
export function commit(
  lake: Lake,
  stream: Stream,
  base: Snapshot,
  change: Change
): Promise<Snapshot | undefined> {
  let parent = base;
  return retryConflicts(async () => {
    refuseUnsupported(stream, parent);
    if (!change.repairs) checked(stream, parent);
    refuseGrowth(stream, parent, change);
    const entry = commitOf(parent, change);
    const next = new Replay(parent).commit(entry).finish();
    if (await create(lake, stream, withStatisticsOf(next, entry))) {
      const stands = await standsOn(lake, stream, parent);
      return stands ? remember(lake, stream, next) : undefined;
    }
    const newest = await readUnchecked(lake, stream);
    if (!change.repairs) checked(stream, newest);
    if (conflicts(parent, newest, change)) return undefined;
    parent = newest;
    return CONFLICT;
  });
}

function commitOf(parent: Snapshot, change: Change): Commit {
  const { add = [], remove = [], dataChange, schemaString = parent.schemaString } = change;
  const version = parent.version + 1;
  const time = Date.now();
  const id = crypto.randomUUID();
  const files = new Map(parent.files);
  const removed = remove.map((path) => {
    const file = files.get(path);
    if (!file || !files.delete(path)) throw new RangeError(`${path} is not a live file`);
    return file;
  });
  for (const file of add) {
    if (parent.files.has(file.path) || files.has(file.path)) {
      throw new RangeError(`${file.path} is a live file already`);
    }
    files.set(file.path, file);
  }
  if (schemaString === '') throw new RangeError('A new table needs a schema');
  const metadata = parent.log.metadata ?? {
    id: crypto.randomUUID(),
    format: { provider: 'parquet', options: {} },
    partitionColumns: [],
    configuration: PROPERTIES,
    createdTime: time,
  };
  const commitInfo = {
    timestamp: time,
    operation: change.operation,
    operationParameters: {},
    ...(version > 0 && { readVersion: parent.version }),
    isolationLevel: dataChange ? 'Serializable' : 'SnapshotIsolation',
    // Lets another engine's OPTIMIZE commit after it.
    isBlindAppend: removed.length === 0,
    engineInfo: `Lakegate/${release}`,
    txnId: id,
  };
  const versions = {
    ...change.transactions,
    [OWN_VERSION]: version,
    [OWN_ROWS]: totalRows(files.values()),
  };
  const actions: Action[] = [
    { commitInfo },
    ...(version === 0 ? [{ protocol: PROTOCOL }] : []),
    ...(schemaString === parent.schemaString ? [] : [{ metaData: { ...metadata, schemaString } }]),
    ...Object.entries(versions).map(([appId, version]) => ({ txn: { appId, version } })),
    ...removed.map((file) => ({
      remove: {
        path: uriOf(file),
        deletionTimestamp: time,
        dataChange,
        extendedFileMetadata: true,
        partitionValues: {},
        size: file.size,
      },
    })),
    ...add.map((file) => {
      const { size, modificationTime, stats, tags } = file;
      const path = uriOf(file);
      return {
        add: { path, partitionValues: {}, size, modificationTime, dataChange, stats, tags },
      };
    }),
  ];
  return { version, time, id, actions };
}

/** A rewrite of a large table would not fit in memory with the statistics that it has trimmed. */
function withStatisticsOf({ files }: Snapshot, entry: Commit): Commit {
  const actions = entry.actions.map(({ add, ...others }) =>
    add ? { add: { ...add, stats: files.get(decodeURIComponent(add.path))?.stats } } : others
  );
  return { ...entry, actions };
}

/** Rewrites pass, so that merges and erasure still work on a table at the limit. */
function refuseGrowth(stream: Stream, parent: Snapshot, { add = [], remove = [] }: Change): void {
  if (add.length === 0 || remove.length > 0 || parent.files.size < MAX_FILES) return;
  throw new LakegateError(
    'table_changed',
    `The table ${tableFolder(stream)} has ${parent.files.size} files, and Lakegate appends to one of under ${MAX_FILES}. Run OPTIMIZE on it from another engine.`
  );
}

/** False when the version is another writer's. */
function create(
  lake: Lake,
  stream: Stream,
  { version, id = '', actions }: Commit
): Promise<boolean> {
  const path = commitPath(stream, version);
  const isThis = (blob: BlobInfo | undefined): boolean => !!blob && commitIdOf(blob) === id;
  const lines = actions.map((action) => `${JSON.stringify(action)}\n`);
  const length = lines.reduce((sum, line) => sum + line.length, 0);
  return withClaim(3 * length, async () => {
    const options = { contentType: 'application/json', metadata: { [COMMIT_ID]: id } };
    try {
      const creation = await lake.create(path, Buffer.from(lines.join('')), options);
      return creation.created || isThis(creation.existing);
    } catch (error) {
      // The lake may have taken the write, and only its reply was lost.
      if (isThis(await lake.head(path))) return true;
      throw error;
    }
  });
}

/**
 * A version's name is also free once the log has been cleaned up past it, deleted or put back. Then
 * the commit that was just made follows nothing, and must go before anything is built on it.
 */
async function standsOn(lake: Lake, stream: Stream, parent: Snapshot): Promise<boolean> {
  const version = parent.version + 1;
  const [hasParent, { named }] = await Promise.all([
    version > 0 && isInLog(lake, stream, parent),
    readLastCheckpoint(lake, stream),
  ]);
  // After a restore, `_last_checkpoint` can name one that is gone.
  const isAhead = named && named.version >= version && (await hasCheckpoint(lake, stream, named));
  if (!isAhead && (hasParent || version === 0)) return true;
  // Clean-up spares the commit of the last checkpoint, so that checkpoint is of this very commit.
  if (isAhead && named.version === version) return true;
  if (!hasParent) await lake.remove(commitPath(stream, version));
  // With its parent still there, the cached snapshot would look like the newest.
  if (isAhead) forget(lake, stream);
  return false;
}

function conflicts(parent: Snapshot, newest: Snapshot, change: Change): boolean {
  const { remove = [], schemaString = parent.schemaString } = change;
  const hasNewFiles = (): boolean =>
    [...newest.files.keys()].some((path) => !parent.files.has(path));
  return (
    newest.version <= parent.version ||
    newest.log.metadata?.id !== parent.log.metadata?.id ||
    newest.log.own.version !== parent.log.own.version ||
    newest.schemaString !== parent.schemaString ||
    remove.some((path) => !newest.files.has(path)) ||
    // Those have the old types, and a repair has not seen their rows.
    ((schemaString !== parent.schemaString || change.repairs === true) && hasNewFiles())
  );
}
