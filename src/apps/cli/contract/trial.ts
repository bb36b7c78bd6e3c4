import type { Violation } from '../../../contracts/contract.ts';
import { loadRegistered } from '../../../contracts/loading.ts';
import { compileInProcess } from '../../../contracts/validation/in-process.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import type { Sample } from './payloads.ts';
import { retyped } from './retype.ts';

export interface FailedPayload {
  readonly path: string;
  /** How many of its records fail. A document is one record. */
  readonly records: number;
  readonly violations: readonly (Violation & { readonly line?: number | undefined })[];
}

/** How stored payloads would fare under a schema. */
export interface Trial {
  readonly tried: number;
  /** The records in those payloads, of which a batch has one for each row. */
  readonly records: { readonly tried: number; readonly failed: number };
  /** Set when the stream was too large to list, so that these may not be its latest. */
  readonly isPartial?: true;
  readonly failed: readonly FailedPayload[];
}

const MAX_VIOLATIONS = 10;

export async function tryOn(schema: SchemaText, { payloads, isPartial }: Sample): Promise<Trial> {
  const { validator, schema: json } = await loadRegistered(schema, compileInProcess);
  const failed: FailedPayload[] = [];
  let tried = 0;
  const counts = { tried: 0, failed: 0 };
  for await (const { path, records, lines, table } of payloads) {
    tried++;
    const failures = await validator.checkRecords(table ? retyped(records, table, json) : records);
    counts.tried += lines?.length ?? 1;
    counts.failed += failures.length;
    const violations = failures
      .slice(0, MAX_VIOLATIONS)
      .flatMap(({ index, violations }) =>
        violations.map((each) => ({ line: lines?.[index], ...each }))
      )
      .slice(0, MAX_VIOLATIONS);
    if (failures.length > 0) failed.push({ path, records: failures.length, violations });
  }
  return { tried, records: counts, failed, ...(isPartial && { isPartial }) };
}
