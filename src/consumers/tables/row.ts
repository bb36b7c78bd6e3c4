import type { LandedRecord } from '../records/read.ts';

/** All that a table's columns are derived from. A rewrite keeps it as it is. */
export interface Row extends LandedRecord {
  /** Unique in its table. Each commit's new rows have higher ones than all before. */
  readonly sequence: number;
}

/** A row without its record. */
export type RowOrigin = Omit<Row, 'json'>;

/** What tells a row's age, and its place among its key's versions. */
export interface RowVersion extends Pick<Row, 'sequence' | 'path' | 'ordinal' | 'received'> {
  /** Its `date`, since 1970. */
  readonly days: number;
  /** Unset for a row that is no version of a key. */
  readonly key: string | undefined;
  /** Its `_rank`. */
  readonly sortKey: string | undefined;
}
