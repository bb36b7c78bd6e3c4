import type { Page } from '../../../lake/lake.ts';
import type { Row, Version } from './row.ts';

export interface Held extends Version {
  readonly etag: string;
}

/** Whether a stored row no longer counts, and so outranks nothing. */
export type IsStale = (row: Version) => Promise<boolean>;

/** A row in the store's own form. */
export interface Packed<Body> {
  readonly body: Body;
  readonly bytes: number;
}

/** With no ETag it creates the row, and with no body it removes it. */
export interface Change<Body = unknown> {
  readonly key: string;
  readonly etag: string | undefined;
  readonly body?: Body;
}

/** One stream's rows in a store. Every call fails with a `SinkFailure`. */
export interface RecordStore<Body = unknown> {
  readonly maxBatchBytes: number;
  /** Only rows of one partition can be looked up and written together. */
  partitionOf(key: string): string;
  /** Undefined for a row that is too large. */
  pack(row: Row): Packed<Body> | undefined;
  /** Tombstones too, here and in `get` and `page`. `partition` is by default that of the keys. */
  versions(keys: readonly string[], partition?: string): Promise<Map<string, Held>>;
  /** All or none. Fails with 404, 409, 412 or 449 if another writer came first. */
  write(changes: readonly Change<Body>[], partition?: string): Promise<void>;
  get(key: string): Promise<Row | undefined>;
  /** At most a few megabytes, whatever the limit. */
  page(cursor: string | undefined, limit: number): Promise<Page<Row>>;
}
