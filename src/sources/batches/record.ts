// What the log stores of a batch. The names of members are those in the lake.

import type { Position } from '../../formats/content/open.ts';
import type { Checkpoint } from '../../formats/records/reader.ts';
import type { Metadata } from '../../lake/lake.ts';
import type { StreamSettings } from '../../operations/config/schema.ts';
import type { Batch } from './batch.ts';
import type { Sample } from './corrections/sample.ts';
import type { Part } from './manifest.ts';

/** What the log holds of a batch besides what the API shows. */
export interface Bookkeeping {
  readonly keyId?: string | undefined;
  /** As the way in said: see `Delivery`. */
  readonly adds?: 'always' | 'unlessDuplicate' | undefined;
  readonly isRefetched?: boolean | undefined;
  /** The hashes of the file's first stretches, while it has no digest. */
  readonly hashed?: readonly string[] | undefined;
  readonly sample?: Sample | undefined;
  /** The series that its file belongs to, once it is done. */
  readonly series?: string | undefined;
  /** How many steps have been taken. A runner's result counts only if this has not moved. */
  readonly step?: number | undefined;
  readonly work?: Work | undefined;
  /** How often the present step has failed unexpectedly. */
  readonly faults?: number | undefined;
  readonly rejectedFiles?: readonly RejectedFile[] | undefined;
  /** Set for a replay of rows: the rows to read. */
  readonly onlyRejected?: readonly RejectedFile[] | undefined;
  /** The last run of a pull that set out to land this failed batch's records again. */
  readonly refetchedBy?: { readonly pull: string; readonly run: string } | undefined;
  /** How many of its unpublished parts are gone, while it is being closed. */
  readonly removed?: number | undefined;
  /** Whether its end, or its hold, is in the journal. */
  readonly isClosed?: boolean | undefined;
}

export type LoggedBatch = Batch &
  Bookkeeping & { readonly format: 1 | 2 | 3; readonly updated: string };

/** What the next step of an open batch has to do. With none, it opens the file. */
export type Work = Reading | Resolving | Publishing | Splitting;

export interface Splitting {
  readonly phase: 'split';
  readonly etag: string;
  /** How many of the archive's files have been copied out. */
  readonly taken: number;
  /** Set when the next one takes more than a step. */
  readonly extraction?: Extraction | undefined;
}

export interface Extraction {
  readonly began: string;
  /** The seal's metadata, so that all blocks have the same. Empty for no seal. */
  readonly seal: Metadata;
  /** Sealed as a checkpoint is. `held` is what no block has yet, in base64. */
  readonly place: { readonly position: Position; readonly held: string } | string;
  readonly blocks: readonly string[];
  readonly size: number;
}

export interface Reading {
  readonly phase: 'read';
  readonly etag: string;
  readonly began: string;
  /** As they were at the first step. */
  readonly settings: StreamSettings;
  /** Tells whether the sensitive fields are still the same. */
  readonly sensitive: string;
  /** Sealed, and then in base64, for a stream with sensitive fields. */
  readonly checkpoint: Checkpoint | string;
  /** Set when the decompressor has no state to save: how much the next step must inflate again. */
  readonly repeated?: number | undefined;
  readonly parts: readonly StagedPart[];
}

export interface Resolving {
  readonly phase: 'settle';
  readonly began: string;
  /** Unset when the file was not read, because it is known. */
  readonly parts?: readonly StagedPart[];
}

export interface Publishing {
  readonly phase: 'publish';
  readonly outcome: Outcome;
  /** Those that are yet to be committed come from `committed` on. */
  readonly parts: readonly StagedPart[];
  readonly committed: number;
}

/** A part that is uploaded as a block of its blob, where no reader sees it until it is committed. */
export type StagedPart = Part & { readonly block: string };

/** What a batch's file turns out to be. With neither of the first two, its parts are published. */
export interface Outcome {
  readonly duplicateOf?: string | undefined;
  readonly supersededBy?: string | undefined;
  readonly supersedes: readonly string[];
  readonly entries: readonly Entry[];
  readonly series?: string | undefined;
  readonly revival?: Revival | undefined;
}

/** A write that was decided on. Its ETag makes a repeat, however late, do nothing. */
export interface Entry {
  readonly path: string;
  readonly value: object;
  readonly etag: string | undefined;
}

export interface Revival {
  readonly duplicate: string;
  readonly child: string;
}

/** One step's rejected rows, as NDJSON in the order of their lines. */
export interface RejectedFile {
  readonly path: string;
  readonly firstLine: number;
  readonly lastLine: number;
}
