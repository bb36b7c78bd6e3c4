import { readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';

/** All times are in milliseconds. */
export interface SweepState {
  readonly format: 1;
  /** Every payload that was received and written before this time is in the journal. */
  readonly complete: number;
  /** When the latest pass began, and the journal's newest segment then. */
  readonly began: number;
  readonly segment: number;
  /** What the last whole pass saw. */
  readonly seen: Seen;
  readonly newAMinute: number;
  readonly pass?: Pass | undefined;
}

export interface Seen {
  readonly blobs: number;
  /** Those that are newer than `complete`, and those of them that the journal lacked. */
  readonly recent: number;
  readonly lost: number;
  readonly lastWritten: number;
}

/** A pass that has not ended. */
export interface Pass {
  readonly seen: Seen;
  readonly cursor?: string | undefined;
  readonly isListed?: boolean;
  /** With none, each lot of the listing is looked up in the journal. */
  readonly sums?: Sums | undefined;
}

/** The recent payloads in the listing so far, less those in the segments before `next`. */
export interface Sums {
  readonly cells?: readonly string[];
  readonly next: number;
}

export const NOTHING_SEEN: Seen = { blobs: 0, recent: 0, lost: 0, lastWritten: 0 };

const NEVER_SWEPT: SweepState = {
  format: 1,
  complete: 0,
  began: 0,
  segment: 0,
  seen: NOTHING_SEEN,
  newAMinute: 0,
};

export const sweepPath = (stream: Stream): string => `system/sweep/${stream}.json`;

export async function readSweep(
  lake: Lake,
  stream: Stream
): Promise<{ value: SweepState; etag?: string }> {
  return (await readJson<SweepState>(lake, sweepPath(stream))) ?? { value: NEVER_SWEPT };
}
