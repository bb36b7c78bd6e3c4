import type { LandedRecord } from '../records/read.ts';

/** All that a table's columns are derived from. A rewrite keeps it as it is. */
export interface Row extends LandedRecord {
  /** Unique in its table. Each commit's new rows have higher ones than all before. */
  readonly sequence: number;
}

/** A row without its record. */
export type RowOrigin = Omit<Row, 'json'>;
