// The parts of a Delta table that Lakegate reads and writes: reader version 1, writer version 2.
// https://github.com/delta-io/delta/blob/master/PROTOCOL.md#actions

import type { Stream } from '../../../lake/stream.ts';

type Texts = Readonly<Record<string, string>>;

export interface AddFile {
  /** From the table's folder, and not percent-encoded. */
  readonly path: string;
  readonly size: number;
  readonly modificationTime: number;
  /** JSON. Another engine's files may have statistics of fewer columns, or none. */
  readonly stats?: string | undefined;
  readonly tags?: Texts | undefined;
  /** The path as the log spells it, where that differs. Engines match files by that spelling. */
  readonly uri?: string | undefined;
}

/** A file that has left the table, and that queries of older versions may still read. */
export interface Tombstone extends Pick<AddFile, 'path' | 'uri'> {
  readonly deletionTimestamp: number;
}

export interface Protocol {
  readonly minReaderVersion: number;
  readonly minWriterVersion: number;
  readonly readerFeatures?: readonly string[] | null;
  readonly writerFeatures?: readonly string[] | null;
}

export interface TableMetadata {
  readonly id: string;
  readonly name?: string | null;
  readonly description?: string | null;
  readonly format: { readonly provider: string; readonly options?: Texts | null };
  readonly schemaString: string;
  readonly partitionColumns: readonly string[];
  readonly configuration: Texts;
  readonly createdTime?: number | null;
}

/** A line of a commit, or a row of a checkpoint. Paths are URIs here. */
export interface Action {
  readonly protocol?: Protocol;
  readonly metaData?: TableMetadata;
  readonly txn?: { readonly appId: string; readonly version: number };
  readonly add?: Omit<AddFile, 'uri'> & {
    readonly partitionValues?: Texts;
    readonly dataChange: boolean;
  };
  readonly remove?: {
    readonly path: string;
    readonly deletionTimestamp?: number;
    readonly dataChange: boolean;
    readonly extendedFileMetadata?: boolean;
    readonly partitionValues?: Texts;
    readonly size?: number;
  };
  /** Free in form: another engine may put anything here. */
  readonly commitInfo?: Readonly<Record<string, unknown>>;
}

/** A table at one version. It never changes. */
export interface Snapshot {
  /** -1 where there is no table yet. */
  readonly version: number;
  /** When this version was committed, by the lake's clock or the writer's. */
  readonly time: number;
  /** Empty where there is no table yet. */
  readonly schemaString: string;
  /** The live files by path. */
  readonly files: ReadonlyMap<string, AddFile>;
  /** The last `txn` version of each `appId`. */
  readonly transactions: ReadonlyMap<string, number>;
  /** What only the code of the log needs. */
  readonly log: LogState;
}

export interface LogState {
  readonly protocol: Protocol;
  readonly metadata: TableMetadata | undefined;
  readonly tombstones: ReadonlyMap<string, Tombstone>;
  /** Tells this version's commit from another with its number, as after a restore of the folder. */
  readonly commitId: string | undefined;
  /** The version that `_last_checkpoint` named when the table was loaded, or -1. */
  readonly checkpoint: number;
  /** Lakegate's last commit, and how many rows it left: -1 if some file does not tell. */
  readonly own: { readonly version: number; readonly rows: number };
  /** What has changed the table's rows since that commit, as a sentence. */
  readonly foreignChange: string | undefined;
  /** An estimate of the memory that the snapshot takes. */
  readonly bytes: number;
}

export const PROTOCOL: Protocol = { minReaderVersion: 1, minWriterVersion: 2 };

export const NO_TABLE: Snapshot = {
  version: -1,
  time: 0,
  schemaString: '',
  files: new Map(),
  transactions: new Map(),
  log: {
    protocol: PROTOCOL,
    metadata: undefined,
    tombstones: new Map(),
    commitId: undefined,
    checkpoint: -1,
    own: { version: -1, rows: 0 },
    foreignChange: undefined,
    bytes: 0,
  },
};

/** Each of Lakegate's commits holds these two `txn`s. Unlike `commitInfo`, checkpoints keep them. */
export const OWN_VERSION = 'lakegate.log.version';
export const OWN_ROWS = 'lakegate.log.rows';

/** Starts the name of every data file that Lakegate writes. */
export const OWN_FILE_PREFIX = 'lakegate-';

export const tableFolder = (stream: Stream): string => `tables/${stream}/`;

export const isOwnFile = (path: string): boolean => /^lakegate-[^/]+\.parquet$/.test(path);

export const uriOf = ({ path, uri }: Pick<AddFile, 'path' | 'uri'>): string =>
  uri ?? path.split('/').map(encodeURIComponent).join('/');

/** Undefined when the file's statistics do not tell. */
export function rowCountOf({ stats }: Pick<AddFile, 'stats'>): number | undefined {
  if (!stats) return undefined;
  // Most writers start with it, and a table's statistics can take megabytes to parse.
  const first = /^\{"numRecords":(\d+)/.exec(stats)?.[1];
  return first === undefined ? (parseStatistics(stats).numRecords ?? undefined) : Number(first);
}

export interface Statistics {
  readonly numRecords?: number | null;
  readonly minValues?: Readonly<Record<string, unknown>> | null;
  readonly maxValues?: Readonly<Record<string, unknown>> | null;
  readonly nullCount?: Readonly<Record<string, unknown>> | null;
}

/** They are optional, so another engine's that are not JSON count as none. */
export function parseStatistics(stats = '{}'): Statistics {
  try {
    return { ...JSON.parse(stats) };
  } catch {
    return {};
  }
}
