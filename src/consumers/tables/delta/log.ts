// The files in a table's `_delta_log/`.

import { LakegateError } from '../../../base/errors/error.ts';
import { withClaim } from '../../../base/memory.ts';
import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import { writeJson } from '../../../lake/json-blob.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { type Action, OWN_VERSION, tableFolder } from './actions.ts';

export interface Commit {
  readonly version: number;
  readonly time: number;
  /** Only Lakegate's commits have one. */
  readonly id: string | undefined;
  readonly actions: readonly Action[];
}

export interface CheckpointName {
  readonly version: number;
  /** Only of a checkpoint in several files. */
  readonly parts?: number | undefined;
}

/** The key in a commit's blob metadata, where a HEAD request finds it. */
export const COMMIT_ID = 'commit';

const padded = (number: number, digits = 20): string => String(number).padStart(digits, '0');

export const logFolder = (stream: Stream): string => `${tableFolder(stream)}_delta_log/`;

export const commitPath = (stream: Stream, version: number): string =>
  `${logFolder(stream)}${padded(version)}.json`;

export const checkpointPath = (stream: Stream, version: number): string =>
  `${logFolder(stream)}${padded(version)}.checkpoint.parquet`;

export function checkpointPaths(stream: Stream, { version, parts }: CheckpointName): string[] {
  if (parts === undefined) return [checkpointPath(stream, version)];
  const start = `${logFolder(stream)}${padded(version)}.checkpoint`;
  return Array.from(
    { length: parts },
    (_, index) => `${start}.${padded(index + 1, 10)}.${padded(parts, 10)}.parquet`
  );
}

const lastCheckpointPath = (stream: Stream): string => `${logFolder(stream)}_last_checkpoint`;

export interface LogFile extends CheckpointName {
  /** `other` is what engines keep beside a version, such as a checksum or a compacted log. */
  readonly kind: 'commit' | 'checkpoint' | 'other';
}

/** Undefined for a file of the log that belongs to no version. */
export function logFileOf(stream: Stream, path: string): LogFile | undefined {
  const [, digits, rest = ''] = /^(\d{20})(\..+)$/.exec(path.slice(logFolder(stream).length)) ?? [];
  if (digits === undefined) return undefined;
  const version = Number(digits);
  if (rest === '.json') return { version, kind: 'commit' };
  const checkpoint = /^\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$/.exec(rest);
  if (!checkpoint) return { version, kind: 'other' };
  return { version, kind: 'checkpoint', parts: Number(checkpoint[1]) || undefined };
}

/** For a log that no version of the table can be read from. */
export function damagedLog(stream: Stream, fault: string): LakegateError {
  return new LakegateError(
    'table_changed',
    `The log of ${tableFolder(stream)} ${fault}. Restore it, or move the folder away and run "lakegate rebuild ${stream}".`
  );
}

export const commitIdOf = (blob: BlobInfo): string | undefined => blob.metadata[COMMIT_ID];

export const isOwnCommit = ({ version, actions }: Commit): boolean =>
  actions.some(({ txn }) => txn?.appId === OWN_VERSION && txn.version === version);

export async function readCommit(
  lake: Lake,
  stream: Stream,
  version: number
): Promise<Commit | undefined> {
  const blob = await lake.read(commitPath(stream, version));
  if (blob === undefined) return undefined;
  const actions = await withClaim(3 * blob.size, () => parseActions(blob.bytes));
  if (actions.length === 0) throw damagedLog(stream, `has a damaged commit, ${version}`);
  return { version, time: blob.modified.getTime(), id: commitIdOf(blob), actions };
}

/** None, if any line is damaged. */
function parseActions(bytes: Uint8Array): Action[] {
  const lines = new TextDecoder().decode(bytes).split('\n');
  try {
    return lines.filter((line) => line.trim() !== '').map((line) => ({ ...JSON.parse(line) }));
  } catch {
    return [];
  }
}

/** Spark overwrites this file in place, so it can be empty or cut short: then it names nothing. */
export async function readLastCheckpoint(
  lake: Lake,
  stream: Stream
): Promise<{ named?: CheckpointName; etag?: string }> {
  const blob = await lake.read(lastCheckpointPath(stream));
  if (blob === undefined) return {};
  try {
    const { version, parts } = JSON.parse(new TextDecoder().decode(blob.bytes));
    if (Number.isSafeInteger(version) && version >= 0) {
      return { named: { version, parts: parts > 1 ? parts : undefined }, etag: blob.etag };
    }
  } catch {}
  return { etag: blob.etag };
}

export async function hasCheckpoint(
  lake: Lake,
  stream: Stream,
  name: CheckpointName
): Promise<boolean> {
  const [path = ''] = checkpointPaths(stream, name);
  if (await lake.head(path)) return true;
  // It may just have made way for a later one.
  const { named } = await readLastCheckpoint(lake, stream);
  return named !== undefined && named.version > name.version;
}

/** False, with nothing written, when it names a later checkpoint that is there. */
export function writeLastCheckpoint(
  lake: Lake,
  stream: Stream,
  checkpoint: { version: number; size: number }
): Promise<boolean> {
  return retryConflicts(async () => {
    const { named, etag } = await readLastCheckpoint(lake, stream);
    const isLater = named !== undefined && named.version > checkpoint.version;
    if (isLater && (await hasCheckpoint(lake, stream, named))) return false;
    return (await writeJson(lake, lastCheckpointPath(stream), checkpoint, etag)) || CONFLICT;
  });
}
