import { MIB } from '../../base/units.ts';

/** The weight of the records that are held at once, and so of a full file. */
export const FILE_WEIGHT = 12 * MIB;

/** Reading so many rows' origins takes about as long as rewriting a full file. */
export const ROWS_SCANNED = 200_000;

/** Of the staged files' entries that the job's state holds, which every step reads and writes. */
export const PAGE_BYTES = MIB / 8;

/** A rewrite of more than this waits for approval. */
export const UNAPPROVED_BYTES = 10e9;

/** Of the corrections whose removals wait for a successor, so that a record of notes stays small. */
export const MAX_UNAPPLIED = 1000;
