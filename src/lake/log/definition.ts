import type { ErrorCode } from '../../base/errors/codes.ts';

/** What a log's changes add up to. */
export interface LogState<Change> {
  /** The number of changes applied. */
  readonly sequence: number;
  /** The highest format of any change applied, which the summaries take. 1 unless given. */
  readonly format?: number;
  apply(change: Change): void;
}

export interface Sequenced {
  readonly sequence: number;
}

export interface LogLocation {
  /** The folder in the lake. */
  readonly root: string;
  /** As messages call it, such as `registry`. */
  readonly name: string;
  readonly codes: { readonly unreadable: ErrorCode; readonly busy: ErrorCode };
  /** The highest format that this release reads. 1 unless given. */
  readonly newestFormat?: number;
}

export interface LogDefinition<State, Change = unknown> extends LogLocation {
  /** A copy of this age is read again in the background. */
  readonly refreshAfterMs: number;
  /** A copy of this age is not used. */
  readonly maxAgeMs: number;
  /** How long a reader waits for another's read before it makes its own. */
  readonly maxReadWaitMs: number;
  /** For this long after a read has failed, readers get its error and the lake is left alone. */
  readonly restAfterFailureMs: number;
  empty(): State;
  /** Above 1 for a change that a reader of format 1 would misread. */
  formatOf?(change: Change): number;
  snapshotOf(state: State): Sequenced;
  restore(snapshot: Sequenced): State;
}
