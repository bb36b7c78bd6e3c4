// Reads a table from its log: from the start, or on from a version that is known.

import { hasCode } from '../../../base/errors/error.ts';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import type { Lake } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import { NO_TABLE, type Snapshot } from './actions.ts';
import { readCheckpoint } from './checkpoint.ts';
import {
  type CheckpointName,
  type Commit,
  commitIdOf,
  commitPath,
  damagedLog,
  logFileOf,
  logFolder,
  readCommit,
  readLastCheckpoint,
} from './log.ts';
import { foreignChangeIn, Replay } from './replay.ts';
import { totalRows } from './statistics.ts';

/** So many of the newest checkpoints are tried when `_last_checkpoint` is of no use. */
const CHECKPOINTS_TRIED = 5;

/** The next few commits from this version on. Fewer than `CONNECTIONS` means that the log ends. */
export async function readCommits(lake: Lake, stream: Stream, first: number): Promise<Commit[]> {
  const read = await Promise.all(
    Array.from({ length: CONNECTIONS }, (_, index) => readCommit(lake, stream, first + index))
  );
  const commits: Commit[] = [];
  for (const [index, found] of read.slice(0, read.findLastIndex(Boolean) + 1).entries()) {
    // A writer may have made both between the two reads.
    const commit = found ?? (await readCommit(lake, stream, first + index));
    if (commit === undefined) throw damagedLog(stream, `lacks commit ${first + index}`);
    commits.push(commit);
  }
  return commits;
}

export async function replayToEnd(lake: Lake, stream: Stream, base: Snapshot): Promise<Snapshot> {
  const replay = new Replay(base);
  for (;;) {
    const commits = await readCommits(lake, stream, replay.version + 1);
    for (const commit of commits) replay.commit(commit);
    // Only a read that finds none has looked far enough past the end to notice a gap.
    if (commits.length === 0) return replay.finish();
  }
}

/** Whether the log still holds the commit that this snapshot ends with. */
export async function isInLog(lake: Lake, stream: Stream, snapshot: Snapshot): Promise<boolean> {
  const blob = await lake.head(commitPath(stream, snapshot.version));
  return blob !== undefined && commitIdOf(blob) === snapshot.log.commitId;
}

/** The newest version, with nothing known beforehand. */
export function loadSnapshot(lake: Lake, stream: Stream): Promise<Snapshot> {
  return retryConflicts(async () => {
    const { named, etag } = await readLastCheckpoint(lake, stream);
    const loaded = await loadFrom(lake, stream, named).catch(ifDamaged);
    // A clean-up meanwhile looks like a gap or like the log's end, but it follows a new checkpoint.
    if ((await readLastCheckpoint(lake, stream)).etag !== etag) return CONFLICT;
    if (loaded instanceof Error) throw loaded;
    return loaded;
  });
}

export function ifDamaged(thrown: unknown): Error {
  if (hasCode(thrown, 'table_changed')) return thrown;
  throw thrown;
}

async function loadFrom(lake: Lake, stream: Stream, named?: CheckpointName): Promise<Snapshot> {
  const checkpointed = named && (await fromCheckpoint(lake, stream, named, named.version));
  return checkpointed ? replayToEnd(lake, stream, checkpointed) : fromListing(lake, stream);
}

async function fromListing(lake: Lake, stream: Stream): Promise<Snapshot> {
  const checkpoints: CheckpointName[] = [];
  let newest = -1;
  for await (const { path } of everyItem((cursor) => lake.list(logFolder(stream), { cursor }))) {
    const file = logFileOf(stream, path);
    if (file === undefined || file.kind === 'other') continue;
    newest = Math.max(newest, file.version);
    const [last] = checkpoints;
    const isNew = last?.version !== file.version || last.parts !== file.parts;
    if (file.kind === 'checkpoint' && isNew) checkpoints.unshift(file);
    checkpoints.splice(CHECKPOINTS_TRIED);
  }
  if (newest < 0) return NO_TABLE;
  let base: Snapshot | undefined;
  for (const name of checkpoints) base ??= await fromCheckpoint(lake, stream, name, -1);
  const snapshot = await replayToEnd(lake, stream, base ?? NO_TABLE);
  if (snapshot.version < newest) throw damagedLog(stream, `lacks commit ${snapshot.version + 1}`);
  if (snapshot.log.metadata === undefined) throw damagedLog(stream, 'holds no schema');
  return snapshot;
}

/** Undefined unless the checkpoint is whole, and its commit is there as the protocol demands. */
async function fromCheckpoint(
  lake: Lake,
  stream: Stream,
  name: CheckpointName,
  lastCheckpoint: number
): Promise<Snapshot | undefined> {
  const { version } = name;
  const blob = await lake.head(commitPath(stream, version));
  if (blob === undefined) return undefined;
  const time = blob.modified.getTime();
  const replay = new Replay(NO_TABLE).at({ version, time, id: commitIdOf(blob) });
  const isWhole = await readCheckpoint(lake, stream, name, (action) => replay.apply(action, time));
  const snapshot = replay.finish({ checkpoint: lastCheckpoint });
  if (!isWhole || snapshot.log.metadata === undefined) return undefined;
  const foreignChange = await foreignChangeBehind(lake, stream, snapshot);
  return { ...snapshot, log: { ...snapshot.log, foreignChange } };
}

/**
 * A checkpoint does not tell how the table came to be as it is, so this reads the commits since
 * Lakegate's last. Where those have been cleaned up, the number of rows must do.
 */
async function foreignChangeBehind(
  lake: Lake,
  stream: Stream,
  { version, files, log }: Snapshot
): Promise<string | undefined> {
  if (log.own.version < 0) return 'Lakegate did not write it';
  if (log.own.version === version) return undefined;
  for (let next = version; next > log.own.version; next--) {
    const commit = await readCommit(lake, stream, next);
    if (commit === undefined) break;
    const change = foreignChangeIn(commit, log.metadata?.id);
    if (change !== undefined) return change;
  }
  const rows = totalRows(files.values());
  if (rows === log.own.rows || Math.min(rows, log.own.rows) < 0) return undefined;
  return `Another engine changed its ${log.own.rows} rows to ${rows} after version ${log.own.version}`;
}
