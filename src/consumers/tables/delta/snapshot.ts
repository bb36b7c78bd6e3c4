import { LRUCache } from 'lru-cache';
import { LakegateError } from '../../../base/errors/error.ts';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { counted } from '../../../base/memory-budget.ts';
import { MIB } from '../../../base/units.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { type Snapshot, tableFolder } from './actions.ts';
import { ifDamaged, isInLog, loadSnapshot, readCommits, replayToEnd } from './load.ts';
import { readCommit, readLastCheckpoint } from './log.ts';
import { unsupportedIn } from './properties.ts';
import { Replay } from './replay.ts';

/** For the snapshots of all tables in an isolate. */
const CACHE_BYTES = 12 * MIB;
const SNAPSHOT_OVERHEAD = 2000;

const snapshots = counted(
  new LRUCache<string, Snapshot>({
    maxSize: CACHE_BYTES,
    // A larger one pushes out all others, which is cheaper than to load it for each call.
    sizeCalculation: ({ log }) => Math.min(CACHE_BYTES, SNAPSHOT_OVERHEAD + log.bytes),
  })
);

const lakeIds = new WeakMap<Lake, string>();

/** Names a table in the isolate's caches. */
export function cacheKey(lake: Lake, stream: Stream): string {
  if (!lakeIds.has(lake)) lakeIds.set(lake, crypto.randomUUID());
  return `${lakeIds.get(lake)}/${stream}`;
}

/** Keeps a snapshot for the next read, unless a later one is kept. */
export function remember(lake: Lake, stream: Stream, snapshot: Snapshot): Snapshot {
  const key = cacheKey(lake, stream);
  if (snapshot.version >= (snapshots.get(key)?.version ?? 0)) snapshots.set(key, snapshot);
  return snapshot;
}

export function forget(lake: Lake, stream: Stream): void {
  snapshots.delete(cacheKey(lake, stream));
}

/**
 * The newest version. With nothing new, that takes two small requests side by side. Throws
 * `table_changed` at a table that Lakegate must not go on with.
 */
export async function readSnapshot(lake: Lake, stream: Stream): Promise<Snapshot> {
  return checked(stream, await readUnchecked(lake, stream));
}

/** Also of a table that another engine has changed: to show it, or to rebuild it. */
export async function readUnchecked(lake: Lake, stream: Stream): Promise<Snapshot> {
  const key = cacheKey(lake, stream);
  const known = snapshots.get(key);
  const caughtUp = known && (await catchUp(lake, stream, known).catch(ifDamaged));
  // A gap may be a clean-up that is under way, which only a fresh load can tell.
  if (caughtUp && !(caughtUp instanceof Error)) return remember(lake, stream, caughtUp);
  const snapshot = noticingLoss(known, await loadSnapshot(lake, stream));
  if (snapshots.peek(key) === known) snapshots.delete(key);
  // With no log, it is the last known version that tells the next call of the loss.
  if (known && snapshot.version < 0) snapshots.set(key, known);
  return remember(lake, stream, snapshot);
}

/** Undefined where a checkpoint is the shorter way, or the only one. */
async function catchUp(lake: Lake, stream: Stream, known: Snapshot): Promise<Snapshot | undefined> {
  // That there is no next commit means nothing once the log has been cleaned up past this version.
  const [isThere, next] = await Promise.all([
    isInLog(lake, stream, known),
    readCommit(lake, stream, known.version + 1),
  ]);
  if (!isThere) return undefined;
  if (next === undefined) return known;
  const replay = new Replay(known).commit(next);
  const commits = await readCommits(lake, stream, replay.version + 1);
  for (const commit of commits) replay.commit(commit);
  if (commits.length < CONNECTIONS) return replay.finish();
  const { named } = await readLastCheckpoint(lake, stream);
  if (named && named.version > replay.version + CONNECTIONS) return undefined;
  return replayToEnd(lake, stream, replay.finish());
}

/** Marks a table whose log has gone back behind a version that was seen. */
function noticingLoss(known: Snapshot | undefined, loaded: Snapshot): Snapshot {
  if (known === undefined || loaded.version > known.version) return loaded;
  const { metadata, commitId } = loaded.log;
  const isAnother = metadata !== undefined && metadata.id !== known.log.metadata?.id;
  // A copy of the folder may have lost the blobs' metadata, and nothing else.
  const isSame =
    loaded.version === known.version && [undefined, known.log.commitId].includes(commitId);
  if (isAnother || isSame) return loaded;
  const foreignChange =
    metadata === undefined
      ? `Its log was deleted at version ${known.version}`
      : `Its log was put back from version ${known.version} to an older copy`;
  return { ...loaded, log: { ...loaded.log, foreignChange } };
}

export function checked(stream: Stream, snapshot: Snapshot): Snapshot {
  refuseUnsupported(stream, snapshot);
  const { foreignChange } = snapshot.log;
  if (foreignChange === undefined) return snapshot;
  throw new LakegateError(
    'table_changed',
    `The table ${tableFolder(stream)} may no longer match raw/. ${foreignChange}. Run "lakegate rebuild ${stream}", and make your own changes in a copy of the table.`
  );
}

export function refuseUnsupported(stream: Stream, { log }: Snapshot): void {
  const unsupported = unsupportedIn(log);
  if (unsupported === undefined) return;
  throw new LakegateError('table_changed', `The table ${tableFolder(stream)} ${unsupported}.`);
}
