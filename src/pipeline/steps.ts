// What happens to records once they are decoded, whichever way they came: suppression, the mapping,
// the sensitive fields and the contract, in that order. A document is a chunk of one record, a
// request is one chunk, and a file is many.

import { LakegateError } from '../base/errors/error.ts';
import type { Background } from '../base/invocation.ts';
import { withClaim } from '../base/memory.ts';
import type { Contract, RecordViolations, Validator, Violation } from '../contracts/contract.ts';
import { type Chunk, without } from '../formats/chunk.ts';
import type { RejectedRecord } from '../formats/decoded.ts';
import { lazy } from '../formats/lazy.ts';
import type { Stream } from '../lake/stream.ts';
import type { ReadingSettings } from '../operations/config/settings/batches.ts';
import { settingsOf } from '../operations/config/stream-settings.ts';
import type { Mapper } from './mapping/mapper.ts';
import {
  discreetMessage,
  type Redactor,
  redactionWorkingBytes,
  redactorOf,
} from './redaction/index.ts';
import type { OnValue } from './redaction/rewrite.ts';
import type { Pipeline } from './submission.ts';
import type { Screened, Screening } from './suppression/chunks.ts';
import type { Suppressor } from './suppression/suppressor.ts';

/** What a stream does to its records. With none of these, they stay as they were decoded. */
export interface Rules {
  readonly settings: ReadingSettings;
  readonly suppressor?: Suppressor | undefined;
  readonly mapper?: Mapper | undefined;
  readonly redactor?: Redactor | undefined;
  readonly contract?: Contract | undefined;
  readonly contracts: Pipeline['contracts'];
}

export interface Rejection extends RejectedRecord {
  readonly violations?: readonly Violation[] | undefined;
  /** Set for a row of a file that spans lines. */
  readonly lastLine?: number | undefined;
}

export interface Failure {
  readonly line: number;
  readonly violations: readonly Violation[];
}

/** A chunk that has only the records that may land. */
export interface Validated extends Chunk {
  /** In the order of their lines. */
  readonly rejected: readonly Rejection[];
  /** The records that break the contract. In `observe` mode they are accepted all the same. */
  readonly failures: readonly Failure[];
  /** How many records were dropped because their person is suppressed. */
  readonly suppressed?: number;
}

const mapping = lazy(() => import('./mapping/mapper.ts'));
const screening = lazy(() => import('./suppression/chunks.ts'));

/** The rules for a file, by the settings and the contract that its batch has fixed. */
export async function fileRules(
  pipeline: Pipeline,
  stream: Stream,
  settings: ReadingSettings,
  contract: Contract | undefined
): Promise<Rules> {
  const redactor = redactorOf(pipeline, stream);
  const hasMapper = settings.mapping !== undefined || settings.key !== undefined;
  const mapper = hasMapper ? new (await mapping()).Mapper(settings, redactor) : undefined;
  const suppressor = await pipeline.suppressions?.of(pipeline, stream);
  return { settings, suppressor, mapper, redactor, contract, contracts: pipeline.contracts };
}

/** The rules for a request or a webhook. They are a file's only where the mapping asks for that. */
export async function requestRules(
  pipeline: Pipeline,
  stream: Stream,
  options: { pinned?: string | undefined; background: Background }
): Promise<Rules> {
  const { config, contracts } = pipeline;
  const settings = settingsOf(config, stream);
  const redactor = redactorOf(pipeline, stream);
  const [contract, suppressor] = await Promise.all([
    contracts.of(stream, settings.contract, options),
    pipeline.suppressions?.of(pipeline, stream, options),
  ]);
  if (settings.mapping?.requests) return fileRules(pipeline, stream, settings, contract);
  return { settings, suppressor, redactor, contract, contracts };
}

/** Undefined for a stream with no suppressions. A table's reader has mapped its rows already. */
export function screeningOf(rules: Rules, isTable: boolean | undefined): Screening | undefined {
  const { suppressor, settings } = rules;
  const mapper = isTable || settings.mapping === undefined ? undefined : rules.mapper;
  return suppressor && { suppressor, mapper, form: mapper ? 'sent' : 'stored' };
}

/** Drops the records of suppressed people. It comes first, so that none is kept as a rejected one. */
export async function suppress<Given extends Chunk>(
  chunk: Given,
  by: Screening | undefined
): Promise<Screened<Given>> {
  return by ? (await screening()).screenChunk(chunk, by) : { chunk, count: 0 };
}

/** Maps a chunk and takes its sensitive values out. `onValue` is shown each of those. */
export async function transform(given: Chunk, rules: Rules, onValue?: OnValue): Promise<Chunk> {
  const { mapper, redactor } = rules;
  if (given.claim) await checkClaim(given.claim, rules);
  if (redactor === undefined) return mapper ? mapper.map(given) : given;
  // A reader's message may quote the record. That of a missing key names only the key.
  const rejected = given.rejected.map((each) =>
    each.code === 'missing_key' ? each : { ...each, message: discreetMessage(each) }
  );
  const chunk = { ...given, rejected };
  if (mapper === undefined) return redact(chunk, redactor, onValue);
  // The mapping may drop or respell a sensitive value, which is no less sensitive for that.
  if (onValue && !chunk.isTable) await redact(chunk, redactor, onValue);
  return redact(await mapper.map(chunk), redactor, onValue);
}

/** Checks a transformed chunk against the contract. */
export async function validate(chunk: Chunk, contract: Contract | undefined): Promise<Validated> {
  const found = contract && chunk.lines.length > 0 ? await violationsIn(chunk, contract) : [];
  const failures = found.map(({ index, violations }) => ({
    line: chunk.lines[index] as number,
    violations,
  }));
  const isEnforced = contract?.mode === 'enforce';
  const rejected = (isEnforced ? failures : [])
    .map<Rejection>(({ line, violations }) => {
      return { line, code: 'contract_violation', message: summary(violations), violations };
    })
    .concat(chunk.rejected)
    .sort((a, b) => a.line - b.line);
  const refused = isEnforced ? found.map(({ index }) => index) : [];
  return without({ ...chunk, rejected, failures }, refused);
}

function redact(chunk: Chunk, redactor: Redactor, onValue?: OnValue): Promise<Chunk> {
  const { records, isTable, isDocument } = chunk;
  return withClaim(redactionWorkingBytes(records.length), () => ({
    ...chunk,
    records: isDocument
      ? redactor.document(records, onValue)
      : redactor.records(records, isTable ? 'csv' : 'ndjson', onValue),
  }));
}

async function violationsIn(
  { records, isDocument }: Pick<Chunk, 'records' | 'isDocument'>,
  validator: Validator
): Promise<readonly RecordViolations[]> {
  if (!isDocument) return validator.checkRecords(records);
  const violations = await validator.checkDocument(records);
  return violations.length > 0 ? [{ index: 0, violations }] : [];
}

/** The schema that a Confluent message names describes it as it was sent. */
async function checkClaim(
  { schemaId, document }: NonNullable<Chunk['claim']>,
  { contracts, redactor }: Rules
): Promise<void> {
  const claimed = await contracts.ofSchemaId(schemaId);
  const [failure] = await violationsIn({ records: document, isDocument: true }, claimed);
  if (failure === undefined) return;
  // The names inside a sensitive field are part of its value.
  const violations = failure.violations.map((each) => ({
    ...each,
    pointer: redactor?.fieldAround(each.pointer) ?? each.pointer,
  }));
  throw violated(`schema ${schemaId}`, violations);
}

export function violated(broken: string, violations: readonly Violation[]): LakegateError {
  const message = `The payload breaks ${broken}: ${summary(violations)}`;
  return new LakegateError('contract_violation', message, { details: { violations } });
}

function summary([first, ...others]: readonly Violation[]): string {
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  return `${first?.pointer || 'the value'} ${first?.message}${more}`;
}
