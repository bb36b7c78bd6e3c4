// Checkpoints, and the daily sweep that deletes the log and the files that have outlived their
// retention. The sweep finds Lakegate's files by listing, so orphans go with the rest.

import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { DAY_MS } from '../../../base/units.ts';
import { readJson, writeJson } from '../../../lake/json-blob.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import { resumeListing } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import { isOwnFile, OWN_FILE_PREFIX, type Snapshot, tableFolder } from './actions.ts';
import { writeCheckpoint } from './checkpoint.ts';
import { logFileOf, logFolder, readLastCheckpoint } from './log.ts';
import { CHECKPOINT_INTERVAL, fileRetentionMs, logRetentionMs } from './properties.ts';
import { Replay, SHORT_LIFE_MS } from './replay.ts';
import { cacheKey, readSnapshot, remember } from './snapshot.ts';

const SWEEP_EVERY_MS = DAY_MS;
/** The table's next commit waits for a step, so a step is some twenty round trips at most. */
const DELETES_A_STEP = 120;
const PAGE_SIZE = 500;

/** Stored, so that a sweep goes on in another isolate and none starts twice a day. */
interface Sweep {
  readonly format: 1;
  /** The table's id. A table that was made anew starts afresh. */
  readonly table: string;
  /** When the last whole sweep began. */
  readonly sweptAt: number;
  /** The last sweep dealt with every tombstone from before this time. */
  readonly vacuumedTo: number;
  /** When the newest of the dead files that were too young for a sweep comes of age. */
  readonly leftUntil: number;
  readonly running?: Running | undefined;
}

interface Running {
  readonly startedAt: number;
  readonly phase: 'log' | 'files' | 'tombstones';
  /** Of a listing, or the last tombstone's path. */
  readonly cursor?: string | undefined;
}

/** What an isolate knows of a table's upkeep, so that a call with nothing due makes no request. */
interface Known {
  checkpoint: number;
  sweep?: { value: Sweep; etag: string | undefined } | undefined;
}

const known = new LRUCache<string, Known>({ max: 2000 });

interface Step {
  readonly lake: Lake;
  readonly stream: Stream;
  readonly snapshot: Snapshot;
  readonly keep: ReadonlySet<string>;
  readonly sweep: Sweep;
  readonly running: Running;
}

const sweepPath = (stream: Stream): string => `system/tables/${stream}/sweep.json`;

/** Starts them in order, so that a log loses its oldest files first. */
export async function removeAll(lake: Lake, paths: readonly string[]): Promise<void> {
  await pMap(paths, (path) => lake.remove(path), { concurrency: CONNECTIONS });
}

/**
 * One bounded step of whatever is due. `keep` has the paths of staged files, from the table's
 * folder. `nextAt` is when to call again if nothing is committed until then.
 */
export async function maintain(
  lake: Lake,
  stream: Stream,
  snapshot: Snapshot,
  now: Date,
  keep: ReadonlySet<string>
): Promise<{ nextAt?: number }> {
  const { metadata } = snapshot.log;
  if (metadata === undefined) return {};
  const key = `${cacheKey(lake, stream)}/${metadata.id}`;
  const table = known.get(key) ?? { checkpoint: -1 };
  known.set(key, table);
  const time = now.getTime();
  const retention = Math.min(fileRetentionMs(metadata), logRetentionMs(metadata));
  // A young table has nothing to sweep, and needs no record.
  const firstSweepAt = (metadata.createdTime ?? 0) + retention;
  const unswept = {
    format: 1,
    table: metadata.id,
    sweptAt: 0,
    vacuumedTo: 0,
    leftUntil: 0,
  } as const;
  if (time >= firstSweepAt && table.sweep === undefined) {
    const stored = await readJson<Sweep>(lake, sweepPath(stream));
    const value = stored?.value.table === metadata.id ? stored.value : unswept;
    table.sweep = { value, etag: stored?.etag };
  }
  let sweep: Sweep = table.sweep?.value ?? unswept;

  if (table.checkpoint > snapshot.version) table.checkpoint = -1;
  const checkpoint = Math.max(0, table.checkpoint, snapshot.log.checkpoint);
  if (snapshot.version - checkpoint >= CHECKPOINT_INTERVAL) {
    const pruned = new Replay(snapshot).expire(sweep.vacuumedTo).finish();
    await writeCheckpoint(lake, stream, pruned);
    remember(lake, stream, pruned);
    table.checkpoint = snapshot.version;
  }

  if (sweep.running || time >= Math.max(firstSweepAt, sweep.sweptAt + SWEEP_EVERY_MS)) {
    const running = sweep.running ?? { startedAt: time, phase: 'log' };
    const etag = table.sweep?.etag;
    // A write does not tell its ETag, so the next call reads the record again.
    table.sweep = undefined;
    sweep = await PHASES[running.phase]({ lake, stream, snapshot, keep, sweep, running });
    await writeJson(lake, sweepPath(stream), sweep, etag);
    if (sweep.running) return { nextAt: time };
    table.sweep = await readJson<Sweep>(lake, sweepPath(stream));
  }
  return lastSweepOf(snapshot, sweep, firstSweepAt);
}

/** A table that has gone quiet needs one more sweep, when all that it has left has come of age. */
function lastSweepOf(
  { time, log }: Snapshot,
  { sweptAt, leftUntil }: Sweep,
  firstSweepAt: number
): { nextAt?: number } {
  const dueAt = Math.max(leftUntil, time + fileRetentionMs(log.metadata) + SHORT_LIFE_MS);
  if (dueAt <= sweptAt || dueAt === Infinity) return {};
  return { nextAt: Math.max(dueAt, firstSweepAt, sweptAt + SWEEP_EVERY_MS) };
}

const PHASES = { log: cleanLog, files: vacuumOwnFiles, tombstones: vacuumForeignFiles };

/** Deletes what precedes a checkpoint that is older than the retention, so all since can be read. */
async function cleanLog(step: Step): Promise<Sweep> {
  const { lake, stream, snapshot, sweep, running } = step;
  const { startedAt, cursor } = running;
  const cutoff = startedAt - logRetentionMs(snapshot.log.metadata);
  const going = (cursor?: string): Sweep => ({ ...sweep, running: { ...running, cursor } });
  const done: Sweep = { ...sweep, running: { startedAt, phase: 'files' } };
  const { named } = await readLastCheckpoint(lake, stream);
  if (named === undefined) return done;
  // Every version's name starts with a zero.
  const list = (cursor?: string) =>
    resumeListing(lake, `${logFolder(stream)}0`, { cursor, limit: PAGE_SIZE });
  const versionOf = ({ path }: BlobInfo): number => logFileOf(stream, path)?.version ?? Infinity;
  const isOld = (blob: BlobInfo): boolean =>
    blob.modified.getTime() <= cutoff && versionOf(blob) <= named.version;
  const page = await list(cursor);
  // Only one in a single file is sure to be whole.
  const oldestKept = page.items.findLast(
    (blob) => isOld(blob) && /\.checkpoint\.parquet$/.test(blob.path) && blob.size > 0
  );
  const first = cursor === undefined ? page : await list();
  const expired = oldestKept
    ? first.items.filter((blob) => versionOf(blob) < versionOf(oldestKept))
    : [];
  if (expired.length > 0) {
    await removeAll(
      lake,
      expired.slice(0, DELETES_A_STEP).map(({ path }) => path)
    );
    return going();
  }
  return page.cursor !== undefined && page.items.every(isOld) ? going(page.cursor) : done;
}

async function vacuumOwnFiles({ lake, stream, keep, sweep, running }: Step): Promise<Sweep> {
  const { startedAt, cursor } = running;
  const folder = tableFolder(stream);
  const page = await resumeListing(lake, folder + OWN_FILE_PREFIX, { cursor, limit: PAGE_SIZE });
  // Read after `keep` and the listing, so that a file which was committed meanwhile is in it.
  const { files, log } = await readSnapshot(lake, stream);
  const retention = fileRetentionMs(log.metadata);
  const expired: string[] = [];
  let { leftUntil } = sweep;
  for (const { path, modified } of page.items) {
    const name = path.slice(folder.length);
    if (!isOwnFile(name) || files.has(name) || keep.has(name)) continue;
    // With no tombstone, it was never committed or it left the table soon.
    const leftAt =
      log.tombstones.get(name)?.deletionTimestamp ?? modified.getTime() + SHORT_LIFE_MS;
    if (leftAt + retention <= startedAt) expired.push(path);
    else if (retention < Infinity) leftUntil = Math.max(leftUntil, leftAt + retention);
  }
  await removeAll(lake, expired.slice(0, DELETES_A_STEP));
  if (expired.length > DELETES_A_STEP) return { ...sweep, leftUntil, running };
  const phase = page.cursor === undefined ? 'tombstones' : 'files';
  return { ...sweep, leftUntil, running: { startedAt, phase, cursor: page.cursor } };
}

/** Of another engine's files, only those with a tombstone: any other may be its work in progress. */
async function vacuumForeignFiles({ lake, stream, sweep, running }: Step): Promise<Sweep> {
  const { startedAt, cursor = '' } = running;
  const { log } = await readSnapshot(lake, stream);
  const cutoff = Math.max(0, startedAt - fileRetentionMs(log.metadata));
  const expired = [...log.tombstones.values()]
    .filter(({ deletionTimestamp: at }) => at >= sweep.vacuumedTo && at < cutoff)
    .map(({ path }) => path)
    .filter((path) => !isOwnFile(path) && path > cursor)
    .sort();
  const paths = expired.slice(0, DELETES_A_STEP);
  await removeAll(
    lake,
    paths.map((path) => tableFolder(stream) + path)
  );
  if (paths.length < expired.length)
    return { ...sweep, running: { ...running, cursor: paths.at(-1) } };
  return { ...sweep, sweptAt: startedAt, vacuumedTo: cutoff, running: undefined };
}
