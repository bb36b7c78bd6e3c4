import { LakegateError } from '../base/errors/error.ts';
import type { Violation } from '../contracts/contract.ts';
import { chunkOf } from '../formats/chunk.ts';
import type { Prepared } from './prepare.ts';
import { type Failure, type Rejection, validate, violated } from './steps.ts';

/** An answer lists so many. Quarantine keeps them all. */
const MAX_LISTED = 1000;

/** In a payload of several records or documents, `line` tells which one is meant. */
export type LocatedViolation = Violation & { readonly line?: number };

/** What may land of a request, and what may not. */
export interface Verdict {
  readonly stored: Uint8Array;
  readonly value: Uint8Array;
  /** What a contract in `observe` mode would have refused. */
  readonly observed: readonly LocatedViolation[];
  readonly records?: { readonly accepted: number; readonly rejected: readonly Rejection[] };
}

/** Throws when nothing may land. Documents land whole or not at all, and records one by one. */
export async function judge({ decoded, contract }: Prepared): Promise<Verdict> {
  const { records, lines, rejected, failures, isDocument } = await validate(
    chunkOf(decoded),
    contract
  );
  const violations = isDocument ? (failures[0]?.violations ?? []) : located(failures);
  if (decoded.kind === 'document') {
    if (rejected.length > 0)
      throw violated(`version ${contract?.version} of the contract`, violations);
    return { stored: decoded.stored, value: decoded.value, observed: violations };
  }
  if (lines.length === 0) throw everyRecordRejected(rejected);
  const observed = contract?.mode === 'observe' ? violations : [];
  return {
    stored: records,
    value: records,
    observed,
    records: { accepted: lines.length, rejected },
  };
}

export function everyRecordRejected(rejected: readonly Rejection[]): LakegateError {
  const [first] = rejected;
  if (first === undefined) return new LakegateError('empty_body', 'The body holds no record.');
  return new LakegateError(
    first.code,
    `No record was accepted. On line ${first.line}: ${first.message}`,
    { line: first.line, column: first.column, details: { accepted: 0, ...listed(rejected) } }
  );
}

export function listed(rejected: readonly Rejection[]): {
  rejected: Rejection[];
  rejectedCount: number;
} {
  return { rejected: rejected.slice(0, MAX_LISTED), rejectedCount: rejected.length };
}

function located(failures: readonly Failure[]): LocatedViolation[] {
  return failures
    .slice(0, MAX_LISTED)
    .flatMap(({ line, violations }) => violations.map((each) => ({ line, ...each })))
    .slice(0, MAX_LISTED);
}
