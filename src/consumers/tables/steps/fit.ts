// Decides whether records can enter with the table's present columns, or need a rewrite first.

import type { LandedRecord } from '../../records/read.ts';
import { evolve } from '../columns/evolve.ts';
import type { Schema } from '../columns/schema.ts';
import { writeParquet } from '../parquet/write.ts';
import type { Row } from '../row.ts';
import { parseSchema } from '../table.ts';
import type { Step } from './step.ts';

export const numbered = (records: readonly LandedRecord[], first: number): Row[] =>
  // Member by member, which is several times faster than a spread.
  records.map(({ id, digest, path, received, contract, headers, ordinal, json }, index) => ({
    id,
    digest,
    path,
    received,
    contract,
    headers,
    ordinal,
    json,
    sequence: first + index,
  }));

/** The schema that a new contract or `query.nested` is being applied with, if one is. */
export async function comingSchema(step: Step): Promise<Schema | undefined> {
  const { rewrite } = step.state;
  return rewrite && (await step.isRetyped()) ? parseSchema(rewrite.schema) : undefined;
}

/** Whether they hold a value that is unfit under `schema`, and that the coming types can hold. */
export async function needsComingTypes(
  step: Step,
  records: readonly LandedRecord[],
  schema: Schema
): Promise<boolean> {
  const coming = await comingSchema(step);
  if (coming === undefined) return false;
  const rows = numbered(records, 0);
  const unfitUnder = (columns: Schema): number =>
    Object.values(writeParquet(rows, columns).unfit).reduce((sum, count) => sum + count, 0);
  const unfit = unfitUnder(schema);
  if (unfit === 0) return false;
  return unfit > unfitUnder(evolve(coming, records, await step.wantedHints()).schema);
}
