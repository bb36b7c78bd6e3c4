import { LakegateError } from '../base/errors/error.ts';
import type { Contract, RecordViolations, Validator, Violation } from '../contracts/contract.ts';
import type { DecodedDocument, DecodedRecords, RejectedRecord } from '../formats/decoded.ts';
import type { Prepared } from './prepare.ts';
import { withoutRecords } from './records.ts';
import type { Redactor } from './redaction/index.ts';
import type { Pipeline } from './submission.ts';

/** An answer lists so many. Quarantine keeps them all. */
const MAX_LISTED = 1000;

export interface Rejection extends RejectedRecord {
  readonly violations?: readonly Violation[];
}

/** In a payload of several records or documents, `line` tells which one is meant. */
export type PlacedViolation = Violation & { readonly line?: number };

/** What may land, and what may not. */
export interface Verdict {
  readonly stored: Uint8Array;
  readonly value: Uint8Array;
  /** What a contract in `observe` mode would have refused. */
  readonly observed: readonly PlacedViolation[];
  readonly records?: { readonly accepted: number; readonly rejected: readonly Rejection[] };
}

/** Throws when nothing may land. */
export async function judge(
  pipeline: Pipeline,
  { decoded, contract, redactor }: Prepared
): Promise<Verdict> {
  if (decoded.kind === 'records') return judgeRecords(decoded, contract);
  if (decoded.claimedSchemaId !== undefined && !redactor) await checkClaim(pipeline, decoded);
  const violations = contract ? await checkDocument(decoded, contract) : [];
  if (contract?.mode === 'enforce') {
    refuseIfAny(violations, `version ${contract.version} of the contract`);
  }
  return { stored: decoded.stored, value: decoded.value, observed: violations };
}

/** The schema that a Confluent message names describes it as sent, with its sensitive fields. */
export async function checkClaim(
  pipeline: Pipeline,
  { value, claimedSchemaId }: DecodedDocument,
  redactor?: Redactor
): Promise<void> {
  if (claimedSchemaId === undefined) return;
  const claimed = await pipeline.contracts.ofSchemaId(claimedSchemaId);
  // The names inside a sensitive field are part of its value.
  const violations = (await claimed.checkDocument(value)).map((each) => ({
    ...each,
    pointer: redactor?.fieldAround(each.pointer) ?? each.pointer,
  }));
  refuseIfAny(violations, `schema ${claimedSchemaId}`);
}

async function checkDocument(
  { value, documentLines }: DecodedDocument,
  validator: Validator
): Promise<readonly PlacedViolation[]> {
  if (documentLines === undefined) return validator.checkDocument(value);
  return placed(await validator.checkRecords(value), documentLines);
}

async function judgeRecords(decoded: DecodedRecords, contract?: Contract): Promise<Verdict> {
  const failures = (await contract?.checkRecords(decoded.value)) ?? [];
  const refused = contract?.mode === 'enforce' ? failures : [];
  const rejected: Rejection[] = refused
    .map<Rejection>(({ index, violations }) => ({
      line: decoded.lines[index] as number,
      code: 'contract_violation',
      message: summary(violations),
      violations,
    }))
    .concat(decoded.rejected)
    .sort((a, b) => a.line - b.line);
  const accepted = decoded.lines.length - refused.length;
  if (accepted === 0) throw everyRecordRejected(rejected);
  const value = withoutRecords(
    decoded.value,
    refused.map(({ index }) => index)
  );
  const observed = refused === failures ? [] : placed(failures, decoded.lines);
  return { stored: value, value, observed, records: { accepted, rejected } };
}

function everyRecordRejected(rejected: readonly Rejection[]): LakegateError {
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

function placed(
  failures: readonly RecordViolations[],
  lines: ArrayLike<number>
): PlacedViolation[] {
  return failures
    .slice(0, MAX_LISTED)
    .flatMap(({ index, violations }) => violations.map((each) => ({ line: lines[index], ...each })))
    .slice(0, MAX_LISTED);
}

function refuseIfAny(violations: readonly PlacedViolation[], broken: string): void {
  if (violations.length === 0) return;
  const message = `The payload breaks ${broken}: ${summary(violations)}`;
  throw new LakegateError('contract_violation', message, { details: { violations } });
}

export function summary([first, ...others]: readonly Violation[]): string {
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  return `${first?.pointer || 'the value'} ${first?.message}${more}`;
}
