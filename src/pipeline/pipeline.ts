import { LakegateError } from '../base/errors/error.ts';
import type { BlobInfo } from '../lake/lake.ts';
import { rawPath } from '../lake/paths.ts';
import { refuseNewer } from '../lake/stored-format.ts';
import { contentOf } from './content.ts';
import { hasOriginal, keepOriginal, type Landing, writeRaw } from './landing.ts';
import { type Prepared, prepare } from './prepare.ts';
import { quarantinePayload, quarantineRecords } from './quarantine/keep.ts';
import type { Receipt } from './receipt.ts';
import { isRefusal } from './refusal.ts';
import { earlierReceipt, earlierReceiptOfUnread } from './retry/earlier.ts';
import { isKeyGone } from './retry/fingerprints.ts';
import { hasSameTags } from './retry/tags.ts';
import { chooseStoredId } from './stored-id.ts';
import type { Pipeline, Scope, Submission } from './submission.ts';
import { countSuppressed } from './suppression/effects.ts';
import { judge, listed, type Verdict } from './verdict.ts';

/**
 * Lands a payload once. When it resolves, every record is in the lake or in quarantine. A payload
 * that is refused is in quarantine too, and the error's `quarantine` detail says where.
 */
export async function ingest(
  pipeline: Pipeline,
  submission: Submission,
  scope: Scope
): Promise<Receipt> {
  try {
    return await admit(pipeline, submission, scope);
  } catch (error) {
    throw isRefusal(error) ? await quarantinePayload(pipeline, submission, error, scope) : error;
  }
}

/** `ingest` for a payload that is in quarantine already. A dry run reads the lake and writes none. */
export async function admit(
  pipeline: Pipeline,
  submission: Submission,
  scope: Scope,
  dryRun = false
): Promise<Receipt> {
  const { stream } = submission;
  let prepared: Prepared;
  try {
    prepared = await prepare(pipeline, stream, submission, scope);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const attempt = { pipeline, submission, scope, dryRun };
    return (await earlierReceiptOfUnread(attempt, error)) ?? Promise.reject(error);
  }
  const { suppressed } = prepared;
  if (suppressed === undefined) return land(pipeline, submission, prepared, scope, dryRun);
  const receipt = suppressed.rest && (await land(pipeline, submission, prepared, scope, dryRun));
  if (!dryRun) countSuppressed(pipeline, stream, suppressed.count, scope.background);
  return { status: 'suppressed', ...receipt, suppressed: suppressed.count };
}

async function land(
  pipeline: Pipeline,
  submission: Submission,
  prepared: Prepared,
  scope: Scope,
  dryRun: boolean
): Promise<Receipt> {
  const { lake } = pipeline;
  const { stream } = submission;
  const { decoded } = prepared;
  submission.storedId = await chooseStoredId(pipeline, submission, prepared, dryRun);
  const path = rawPath(stream, submission.storedId, decoded.extension);

  const landedEarlier = async (
    existing: BlobInfo | undefined,
    otherwise: LakegateError
  ): Promise<Receipt> =>
    (existing &&
      (await earlierReceipt({ pipeline, submission, scope, prepared, dryRun, existing }))) ??
    Promise.reject(otherwise);

  let verdict: Verdict;
  try {
    verdict = await judge(prepared);
  } catch (error) {
    if (isRefusal(error)) return landedEarlier(await lake.head(path), error);
    throw error;
  }

  const { body, digest } = await contentOf(verdict);
  const landing: Landing = { path, body, digest, prepared, verdict };
  const existing = await (dryRun
    ? lake.head(path)
    : writeRaw(pipeline, submission, landing, scope.background));
  if (existing) {
    refuseNewer(path, existing.metadata.form);
    const isSame =
      existing.metadata.digest === digest && (await hasSameTags(pipeline, existing, decoded));
    if (!isSame) return landedEarlier(existing, idConflict(pipeline, existing));
  }

  const receipt = receiptOf(existing ? 'already_exists' : 'created', landing);
  if (dryRun || existing?.metadata.edits) return receipt;
  // These follow the raw write, so a conflict leaves none behind. A retry completes them.
  if (hasOriginal(prepared)) receipt.original = await keepOriginal(lake, submission, prepared);
  if (decoded.kind === 'records' && verdict.records?.rejected.length) {
    const { rejected } = verdict.records;
    receipt.quarantine = await quarantineRecords(pipeline, submission, decoded, rejected);
  }
  return receipt;
}

function receiptOf(
  status: Receipt['status'],
  { path, digest, prepared: { decoded, contract }, verdict }: Landing
): Receipt {
  const receipt: Receipt = { status, path, digest };
  if (decoded.detected) receipt.detected = decoded.format;
  if (decoded.compression.length > 0) receipt.compression = decoded.compression.join(', ');
  if (contract) receipt.contract = contract.version;
  if (verdict.observed.length > 0) receipt.violations = [...verdict.observed];
  if (verdict.records === undefined) return receipt;
  return { ...receipt, accepted: verdict.records.accepted, ...listed(verdict.records.rejected) };
}

function idConflict(pipeline: Pipeline, { path, metadata }: BlobInfo): LakegateError {
  const message = isKeyGone(pipeline, metadata)
    ? 'A payload has landed under this id, and it stays. The secret that would tell whether this is its retry is no longer set: set it again under any name, and replay this one. If it is a retry, any other id would double it.'
    : 'Another value has landed under this id, and it stays. Compare the two before you act: if they are one event, it is in the lake already, and any other id would double it.';
  return new LakegateError('id_conflict', message, { details: { path } });
}
