import type { Span } from '../backlog.ts';
import type { RefillRequest } from './request.ts';

/** A place in a table whose files may be merged or rewritten between two steps. */
export interface TablePlace {
  /** The rows from this `_sequence` on entered after the reading began. */
  readonly end: number;
  /** Digests of the names of the files that have been read. */
  readonly done: readonly string[];
  readonly open?: { readonly file: string; readonly rows: number } | undefined;
}

/**
 * The journal comes before the table, since retention deletes a blob only once the table has it.
 * `sample` looks whether rows that do not name their rule follow today's.
 */
export type Stage =
  | { readonly name: 'sample' }
  | { readonly name: 'journal'; readonly span?: Span | undefined }
  | { readonly name: 'table'; readonly place?: TablePlace | undefined }
  | { readonly name: 'sweep'; readonly page?: string | undefined };

export interface Refill extends RefillRequest {
  readonly stage: Stage;
  /** Of its latest steps in a row. */
  readonly failures?: number | undefined;
  readonly reason?: string | undefined;
  /** In milliseconds. */
  readonly due?: number | undefined;
}

/** What the cursor of a sink of records has beside its place in the journal. */
export interface RefillState {
  /** From `ruleOf`. Release 0.1.0 stored none. */
  readonly rule?: string | undefined;
  /** Set until the rule first changes: the rows that name none were written under it. */
  readonly isFirstRule?: boolean | undefined;
  /** It begins when the one under way has ended, so that requests never starve a refill. */
  readonly wanted?: RefillRequest | undefined;
  /** By erasure: what is wanted once its rows have been removed. */
  readonly deferred?: Readonly<Record<string, RefillRequest>> | undefined;
  readonly refill?: Refill | undefined;
  /** Whether the latest step was a refill's. It takes turns with deliveries. */
  readonly hasRefilled?: boolean | undefined;
}

/** Whether the store may differ from the stream for a reason that no backlog shows. */
export const isRefilling = ({ rule, wanted, refill }: RefillState, todays: string): boolean =>
  wanted !== undefined || refill !== undefined || (rule ?? todays) !== todays;
