// What a pull stores between its steps. The names of members are those in the lake.

import type { Metadata } from '../../lake/lake.ts';
import type { PullSummary, Run } from './run.ts';

/** One record for each pull, with room for one run: so runs cannot overlap. */
export interface PullState {
  readonly run?: ActiveRun | undefined;
  readonly lastRun?: Run | undefined;
  readonly paused?: PullSummary['paused'];
  readonly cursor?: SealedValue | undefined;
  /** Names the parameters that the cursor holds for. */
  readonly covered?: string | undefined;
  readonly landed?: Landed | undefined;
  /** The schedule has been served up to this time. */
  readonly scheduled?: string | undefined;
  /** The last run of the pull that this one comes after, and the batches that no run has taken. */
  readonly heard?: { readonly run: string; readonly batches: string[] } | undefined;
  readonly waiting?: string[] | undefined;
  /** Inputs that are held, or are of a run that failed. They join a later run's once they are done. */
  readonly pending?: string[] | undefined;
}

export interface ActiveRun extends Run {
  phase: 'fetch' | 'land' | 'await' | 'close';
  /** A runner's work counts only if this has not moved meanwhile. */
  step: number;
  updated: string;
  /** Of the settings that decide what is fetched. */
  settings: string;
  /** Failures, and requests for a pause, since the last progress. */
  failures: number;
  pauses: number;
  /** How many of `batches` have ended. */
  ended: number;
  /** The batches, and the values of skipped records, that give the parameters. */
  inputs?: string[] | undefined;
  /** The values that this run's skipped records give the pulls that come after it. */
  skipped?: string[] | undefined;
  http?: Fetching | undefined;
  ftp?: Polling | undefined;
  /** Whether its records replace those of the last run. Fixed once they are all fetched. */
  replaces?: boolean | undefined;
  /** Batches of the last run that it has yet to withdraw. */
  outdated?: string[] | undefined;
  staging?: Staging | undefined;
  landing?: Landing | undefined;
  /** Becomes the pull's `landed` with the step that sets it. Null removes that. */
  landed?: Landed | null | undefined;
  /** Becomes the pull's cursor, and is set once all that was fetched is in `landing/`. */
  cursor?: SealedValue | undefined;
  covered?: string | undefined;
}

/** A value that came from the source, such as a cursor. Sealed if the stream has sensitive fields. */
export type SealedValue =
  { readonly value: unknown } | { readonly bytes: string; readonly metadata: Metadata };

/** How far a run has come. A step stores its records and its place together, or neither. */
export interface Fetching {
  /** How many sets of parameters are done. A pull without parameters has one, empty set. */
  sets: number;
  place?: SealedValue | undefined;
  reached?: SealedValue | undefined;
  pieces: string[];
  /** How often the run has begun again because the source's list shifted. */
  restarts?: number | undefined;
  /** Whether it has asked from the start for parameters that the cursor does not hold for. */
  wentBack?: boolean | undefined;
}

export interface Polling {
  /** What is left to fetch. */
  files: RemoteFile[];
  /** Until the second listing has shown which of them have stopped growing. */
  isWatching?: boolean;
  transfer?: Transfer | undefined;
}

export interface RemoteFile {
  readonly name: string;
  readonly size: number;
  /** Changes when the file does. */
  readonly version: string;
  /** Without a marker that is as new as the file, it must be seen to have stopped growing. */
  readonly marker?: 'missing' | 'old' | 'fresh' | undefined;
}

/** What the lake holds of a file, in blocks that are not committed yet. */
export interface Transfer {
  offset: number;
  blocks: string[];
  /** The file's time when the transfer began. */
  modified?: number | undefined;
  /** Set for a server without REST, whose files must come in one go. */
  cannotResume?: boolean;
}

/** What the lake holds of the file, in blocks that are not committed yet. */
export interface Staging {
  size: number;
  readonly blocks: string[];
  /** So many bytes of the first piece that is left are staged already. */
  skip: number;
}

export interface Landing {
  /** What had landed before the run, and what it leaves as it retires that. */
  readonly landed: Landed;
  rebuilding?: Rebuilding | undefined;
  comparison?: Comparison | undefined;
  /** Those that are digested and have not landed. */
  readonly groups: Group[];
  /** The digests of the groups that have landed. */
  readonly own: StoredSegment[];
}

export interface Landed {
  readonly stream: string;
  /** The records of the last run, and what backfills have added since. */
  recent: StoredSegment[];
  /** Those of an incremental pull's earlier runs. */
  older: StoredSegment[];
  /** Runs before this one have no digests yet. */
  since?: string | undefined;
}

export interface StoredSegment {
  readonly name: string;
  readonly count: number;
  /** Read from a batch's file, which does not tell the parameters of its records. */
  readonly lacksScope?: boolean | undefined;
}

export interface Rebuilding {
  /** Which list is being filled: the first from the last run, the second from all before it. */
  readonly into: 'recent' | 'older';
  readonly lacksScope: boolean;
  /** The next page of the history. Null after the last that is needed. */
  page?: string | null | undefined;
  readonly batches: string[];
  /** In the first of `batches`: where its file's next gzip member starts, or else its next part. */
  offset?: number | undefined;
  part?: number | undefined;
}

/** A run's comparison with what has landed. */
export interface Comparison {
  /** The copies that no record of this run has been found to equal. */
  readonly copies: StoredSegment[];
  /** Whether the run goes on from a cursor, and so gets a record again only by the way. */
  readonly isContinued: boolean;
  /** Batches whose copies do not count, and those of them that failed. */
  readonly gone: string[];
  readonly failed: string[];
  /** The segment in which the latest group's copies were found. */
  front: number;
}

/** The fetched records that are to make one batch. */
export interface Group {
  readonly pieces: string[];
  digests: StoredSegment;
  /** How many segments of copies it has been compared with, and how far the next one's batches are read. */
  compared: number;
  checked: number;
  /** While it is compared only with what follows the front: how many segments may yet have no copy. */
  patience?: number | undefined;
  /** The copies in failed batches that its records have met. They stand again if it never lands. */
  refetched?: StoredSegment[] | undefined;
}
