// Release 0.1.0 kept a stream's rows as Parquet files in `curated/`. Its state record carries the
// progress of their move into the table, so a write of either side makes the other's fail.

import { readJson, replaceJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { RecordPosition } from '../../records/read.ts';
import type { StagedFiles } from '../state.ts';

export const OLD_STATES = 'system/query/';

export const oldSystemFolder = (stream: Stream): string => `${OLD_STATES}${stream}/`;
export const oldStatePath = (stream: Stream): string => `${oldSystemFolder(stream)}state.json`;
export const curatedFolder = (stream: Stream): string => `curated/${stream}/`;
export const asideFolder = (stream: Stream): string => `${oldSystemFolder(stream)}curated/`;

/** Other programs may have put files of their own into the folder. */
export const isOldFile = ({ path }: { path: string }): boolean =>
  /\/date=[^/]+\/(part|batch-[^/]+)-\d+\.parquet$/.test(path);

/** Just before a journal event, or among its records. */
export interface OldCursor {
  readonly sequence: number;
  readonly index: number;
  readonly place?: RecordPosition | undefined;
}

/** One reading of all the old files. */
export interface Pass {
  /** The listing's page, and how many of its files are done. */
  readonly page?: string | undefined;
  readonly done: number;
  /** Of the names and versions of the files so far. */
  readonly digest: string;
}

export interface Move {
  /**
   * `write` stages the table's files. `survey` only reads for the columns, after one had to widen.
   * `check` makes sure that the old files are still those that were read.
   */
  readonly phase: 'write' | 'survey' | 'check' | 'commit';
  readonly pass: Pass;
  /** The digest of the pass that wrote. */
  readonly written?: string | undefined;
  /** The batches and landings whose rows stay behind, because the journal will bring or remove them. */
  readonly skipped: readonly string[];
  readonly schema: string;
  readonly eventTime?: string | undefined;
  readonly staged: StagedFiles;
  readonly rows: number;
}

export interface OldState {
  readonly format: 1;
  /** A run of 0.1.0 stops when this is not the one that it wrote. */
  readonly turn: string;
  readonly cursor: OldCursor;
  /** The number of the stored plan, or else of the next. */
  readonly step: number;
  /** Any of the rows from the cursor up to `to` may be in the files. */
  readonly plan?: { readonly to: OldCursor } | undefined;
  readonly served: number;
  readonly move?: (Move & { readonly turn: string }) | undefined;
  /** Set once the table has the rows. `until` is set once all the old files have left `curated/`. */
  readonly aside?: { readonly page?: string | undefined; readonly until?: string } | undefined;
}

export interface Stored {
  readonly value: OldState;
  readonly etag: string;
}

export const readOldState = (lake: Lake, stream: Stream): Promise<Stored | undefined> =>
  readJson<OldState>(lake, oldStatePath(stream));

/** False when another instance has come first. */
export function changeOldState(
  lake: Lake,
  stream: Stream,
  { value, etag }: Stored,
  change: Partial<OldState>
): Promise<boolean> {
  return replaceJson(lake, oldStatePath(stream), { ...value, ...change }, etag);
}
