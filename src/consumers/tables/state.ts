// The table job's unfinished work. Only a commit shows work to readers, so this record can be lost
// or out of date: each part names the table that it began from, and is dropped if that has moved on.

import { readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { JournalEvent } from '../../stream/event.ts';
import type { RecordPosition } from '../records/read.ts';
import type { AddFile } from './delta/actions.ts';
import type { Search } from './expiry/search.ts';
import type { Counts } from './files.ts';
import type { Range } from './ranges.ts';
import { systemFolder, type Table, type Unreadable } from './table.ts';

/** Data files that are written and not yet committed. */
export interface StagedFiles {
  /** How their names begin. */
  readonly digits: string;
  readonly names: readonly string[];
  /** Statistics are large, so the entries of all but the latest files are in records of their own. */
  readonly pages: readonly string[];
  readonly latest: readonly AddFile[];
}

/** Live files, and the staged files that are to take their place. */
export interface Group {
  readonly sources: readonly string[];
  readonly outputs: readonly string[];
  /** The rows that were left out, by the reason. */
  readonly dropped: Counts;
}

export interface Replacement {
  readonly staged: StagedFiles;
  readonly groups: readonly Group[];
  /** Files that were read, and stay. */
  readonly unaffected: readonly string[];
  /** Files that must be written once more, since the schema has widened. They come last. */
  readonly repeated: readonly string[];
  /** A file too large for one step, after so many rows. */
  readonly open?: (Group & { readonly rows: number; readonly isAffected: boolean }) | undefined;
}

/** One event that takes several steps, or that removes rows. */
export interface StagedEvent {
  /** From `markOf`. */
  readonly mark: string;
  readonly event: JournalEvent;
  readonly range: Range;
  /** Unset once all of its records are read. */
  readonly place?: RecordPosition | undefined;
  readonly schema: string;
  readonly sequence: number;
  readonly files: StagedFiles;
  readonly unreadable: readonly Unreadable[];
  /** Set while the records are only read for their types, after one did not fit. */
  readonly survey?: { readonly needsRewrite: boolean } | undefined;
  /** The batches whose rows leave with it. */
  readonly supersedes: readonly string[];
  readonly replacement: Replacement;
}

export type RewriteCause = 'widening' | 'columns' | 'key' | 'eventTime' | 'rebuild';

/** Of all the table's files. */
export interface Rewrite {
  /** From `epochOf`. */
  readonly epoch: number;
  readonly cause: RewriteCause;
  /** A digest of the settings and the contract that it is for. */
  readonly basis: string;
  /** The request for a rebuild that it answers, or else that of the last one. */
  readonly rebuild: number;
  readonly schema: string;
  /** Small enough, or approved. */
  readonly isStarted: boolean;
  readonly replacement: Replacement;
}

export interface Erasing {
  readonly epoch: number;
  readonly erasures: readonly string[];
  readonly replacement: Replacement;
}

/** A pass of retention's rule. */
export interface Expiring {
  readonly epoch: number;
  /** The latest request for one, and the name of its key or `schedule`. */
  readonly request: number;
  readonly by: string;
  readonly search: Search;
  readonly replacement: Replacement;
}

export interface Purge {
  readonly epoch: number;
  readonly cursor: string;
  /** When its first step ended, in milliseconds. */
  readonly began: number;
}

export interface Trouble {
  readonly code: string;
  readonly reason?: string | undefined;
  readonly since: string;
}

export interface State {
  readonly format: 1;
  readonly served: number;
  /** Set once the table has had a commit. It tells a log that was deleted from one not yet begun. */
  readonly hasLog?: true | undefined;
  /** The latest request, and the journal segment that answers it. */
  readonly run?: { readonly request: number; readonly target: number } | undefined;
  readonly staged?: StagedEvent | undefined;
  readonly rewrite?: Rewrite | undefined;
  readonly erasing?: Erasing | undefined;
  readonly expiring?: Expiring | undefined;
  /** The last whole pass. */
  readonly expired?: { readonly before: number; readonly request: number } | undefined;
  readonly purge?: Purge | undefined;
  /** The unfit values in other engines' files. `rows` is set while a file is partly read. */
  readonly counted?: Readonly<Record<string, { unfit: Counts; rows?: number | undefined }>>;
  /** Why the last step failed. */
  readonly trouble?: Trouble | undefined;
}

export const NO_STATE: State = { format: 1, served: 0 };

export const statePath = (stream: Stream): string => `${systemFolder(stream)}state.json`;

export async function readState(
  lake: Lake,
  stream: Stream
): Promise<{ state: State; etag: string | undefined }> {
  const stored = await readJson<State>(lake, statePath(stream));
  return { state: stored?.value ?? NO_STATE, etag: stored?.etag };
}

/** Changes with every commit of Lakegate's but a merge. */
export const markOf = ({ position, sequence, notesId }: Table): string =>
  `${position} ${sequence} ${notesId}`;

/** Changes with each rewrite and each erasure. */
export const epochOf = ({ notes }: Table): number => notes.rewrites + notes.erasures;

/** Without the work that has been committed or overtaken. */
export function currentState(state: State, table: Table): State {
  const ofThisEpoch = <Work extends { epoch: number }>(work?: Work): Work | undefined =>
    work?.epoch === epochOf(table) ? work : undefined;
  return {
    ...state,
    staged: state.staged?.mark === markOf(table) ? state.staged : undefined,
    rewrite: ofThisEpoch(state.rewrite),
    erasing: ofThisEpoch(state.erasing),
    expiring: ofThisEpoch(state.expiring),
    purge: ofThisEpoch(state.purge),
  };
}

export function stagedFilesIn({ staged, rewrite, erasing, expiring }: State): StagedFiles[] {
  const replacements = [staged, rewrite, erasing, expiring].map((work) => work?.replacement.staged);
  return [staged?.files, ...replacements].filter((files) => files !== undefined);
}
