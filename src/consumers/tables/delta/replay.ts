// Applies actions to a snapshot, by the protocol's rules of reconciliation.

import { DAY_MS, MIB } from '../../../base/units.ts';
import {
  type Action,
  type AddFile,
  isOwnFile,
  type LogState,
  OWN_ROWS,
  OWN_VERSION,
  parseStatistics,
  type Snapshot,
  type Tombstone,
} from './actions.ts';
import { type Commit, isOwnCommit } from './log.ts';
import { fileRetentionMs } from './properties.ts';
import { keyStatistics } from './statistics.ts';

/**
 * A busy table merges away 86,400 files a day, and their tombstones would fill each checkpoint.
 * A tombstone only keeps VACUUM from a file, as does the file's own age. So once a table has this
 * many, a file that leaves within a seventh of the retention, a day at most, gets none.
 */
const ENOUGH_TOMBSTONES = 500;
export const SHORT_LIFE_MS = DAY_MS;

/** In a larger snapshot, the oldest files give up the statistics of most columns. */
const FULL_STATISTICS_BYTES = 5 * MIB;
const ENTRY_BYTES = 200;

const trimmedFiles = new WeakSet<AddFile>();

const textBytes = (text = ''): number =>
  text.length * (Buffer.byteLength(text) === text.length ? 1 : 2);

function bytesOf({ path, stats, tags }: Pick<AddFile, 'path' | 'stats' | 'tags'>): number {
  return ENTRY_BYTES + textBytes(path) + textBytes(stats) + textBytes(tags && JSON.stringify(tags));
}

function namesOf(uri: string): Pick<AddFile, 'path' | 'uri'> {
  if (/^[\w.-]+$/.test(uri)) return { path: uri };
  try {
    return { path: decodeURIComponent(uri), uri };
  } catch {
    return { path: uri, uri };
  }
}

/** A path with a scheme, from the root, through a parent or into a hidden folder such as the log. */
const isOutsideData = (path: string): boolean => /^(?:[^/]*:|[/_])|(?:^|\/)\.\.(?:\/|$)/.test(path);

/** Of another engine's commit: what it did to the table's rows, if anything. */
export function foreignChangeIn(
  { version, actions }: Commit,
  tableId?: string
): string | undefined {
  const changes = actions.some(({ add, remove, metaData }) => {
    const file = add ?? remove;
    if (file) return file.dataChange !== false || isOutsideData(namesOf(file.path).path);
    return metaData !== undefined && metaData.id !== tableId;
  });
  if (!changes) return undefined;
  const operation = actions.find(({ commitInfo }) => commitInfo)?.commitInfo?.operation;
  const named = /^[\w ]{1,40}$/.test(String(operation ?? '')) ? ` (${operation})` : '';
  return `Another engine changed its rows in version ${version}${named}`;
}

/** A copy of a snapshot that takes actions. */
export class Replay {
  readonly #files: Map<string, AddFile>;
  readonly #tombstones: Map<string, Tombstone>;
  readonly #transactions: Map<string, number>;
  readonly #log: { -readonly [Key in keyof LogState]: LogState[Key] };
  /** The paths that `#trim` has yet to look at, oldest first. */
  #untrimmed: { paths: string[]; next: number } | undefined;
  version: number;
  #time: number;

  constructor(base: Snapshot) {
    this.#files = new Map(base.files);
    this.#tombstones = new Map(base.log.tombstones);
    this.#transactions = new Map(base.transactions);
    this.#log = { ...base.log, tombstones: this.#tombstones };
    this.version = base.version;
    this.#time = base.time;
  }

  commit(commit: Commit): this {
    const log = this.#log;
    // Lakegate commits over a foreign change only to set it right.
    if (isOwnCommit(commit)) log.foreignChange = undefined;
    else log.foreignChange ??= foreignChangeIn(commit, log.metadata?.id);
    for (const action of commit.actions) this.apply(action, commit.time);
    return this.at(commit);
  }

  at({ version, time, id }: Omit<Commit, 'actions'>): this {
    this.version = version;
    this.#time = time;
    this.#log.commitId = id;
    return this;
  }

  apply({ protocol, metaData, txn, add, remove }: Action, time: number): void {
    const log = this.#log;
    if (protocol) log.protocol = protocol;
    if (metaData) {
      log.bytes += textBytes(metaData.schemaString) - textBytes(log.metadata?.schemaString);
      log.metadata = {
        ...metaData,
        partitionColumns: metaData.partitionColumns ?? [],
        configuration: metaData.configuration ?? {},
      };
    }
    if (txn?.appId === OWN_VERSION) log.own = { ...log.own, version: txn.version };
    else if (txn?.appId === OWN_ROWS) log.own = { ...log.own, rows: txn.version };
    else if (txn) this.#transactions.set(txn.appId, txn.version);
    if (add) this.#add(add);
    if (remove) this.#remove(remove.path, remove.deletionTimestamp ?? time);
  }

  /** Drops the tombstones from before this time. */
  expire(time: number): this {
    for (const { path, deletionTimestamp } of this.#tombstones.values()) {
      if (deletionTimestamp < time) this.#forget(path);
    }
    return this;
  }

  /** Nothing may be applied afterwards. */
  finish(log: Partial<LogState> = {}): Snapshot {
    return {
      version: this.version,
      time: this.#time,
      schemaString: this.#log.metadata?.schemaString ?? '',
      files: this.#files,
      transactions: this.#transactions,
      log: { ...this.#log, ...log },
    };
  }

  #add({ path, size, modificationTime, stats, tags }: NonNullable<Action['add']>): void {
    const file = {
      ...namesOf(path),
      size,
      modificationTime,
      ...(stats && { stats }),
      ...(tags && { tags }),
    };
    this.#forget(file.path);
    this.#files.set(file.path, file);
    this.#log.bytes += bytesOf(file);
    this.#untrimmed?.paths.push(file.path);
    this.#trim();
  }

  #trim(): void {
    while (this.#log.bytes > FULL_STATISTICS_BYTES) {
      this.#untrimmed ??= { paths: [...this.#files.keys()], next: 0 };
      const path = this.#untrimmed.paths[this.#untrimmed.next];
      if (path === undefined) return;
      this.#untrimmed.next++;
      const file = this.#files.get(path);
      if (!file?.stats || trimmedFiles.has(file)) continue;
      const trimmed = { ...file, stats: keyStatistics(parseStatistics(file.stats)) };
      trimmedFiles.add(trimmed);
      this.#files.set(path, trimmed);
      this.#log.bytes += bytesOf(trimmed) - bytesOf(file);
    }
  }

  #remove(uri: string, deletionTimestamp: number): void {
    const tombstone = { ...namesOf(uri), deletionTimestamp };
    const { path } = tombstone;
    const life = deletionTimestamp - (this.#files.get(path)?.modificationTime ?? -Infinity);
    this.#forget(path);
    if (isOutsideData(path)) return;
    if (this.#tombstones.size >= ENOUGH_TOMBSTONES && isOwnFile(path)) {
      if (life < Math.min(SHORT_LIFE_MS, fileRetentionMs(this.#log.metadata) / 7)) return;
    }
    this.#tombstones.set(path, tombstone);
    this.#log.bytes += bytesOf(tombstone);
  }

  #forget(path: string): void {
    const known = this.#files.get(path) ?? this.#tombstones.get(path);
    if (known) this.#log.bytes -= bytesOf(known);
    this.#files.delete(path);
    this.#tombstones.delete(path);
  }
}
