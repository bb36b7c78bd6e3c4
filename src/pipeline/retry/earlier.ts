import { jsonCodes } from '../../base/errors/codes.ts';
import type { LakegateError } from '../../base/errors/error.ts';
import { isCompact } from '../../canonical/index.ts';
import type { Decoding } from '../../formats/decode.ts';
import { sha256 } from '../../lake/digest.ts';
import { rawPath } from '../../lake/paths.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import { ignoredMembers } from '../../operations/config/settings/webhooks.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { digestOfValue } from '../content.ts';
import { hasOriginal, keepOriginal } from '../landing.ts';
import { isAllRead, transformed } from '../prepare.ts';
import { rejectedPartOf } from '../quarantine/keep.ts';
import type { Receipt } from '../receipt.ts';
import { isRedactionOf } from '../redaction/compare.ts';
import { everySeal, looksSensitive, redactorOf } from '../redaction/index.ts';
import { isRefusal } from '../refusal.ts';
import { fileRules } from '../steps.ts';
import { storedIdsOf } from '../stored-id.ts';
import { type Attempt, decodeAgain, MAX_COMPARED_BYTES, storedValue } from './attempt.ts';
import { hasFingerprint, isKeyGone } from './fingerprints.ts';
import { isInOriginals, namesOfBody } from './originals.ts';
import { hasSameTags } from './tags.ts';

/** `stored`: the blob has all that was sent. `sent`: the same was sent, but some may be rejected. */
type Match = 'stored' | 'sent';

/**
 * A retry may meet other settings than the attempt that landed. This gives that attempt's receipt,
 * provided that it left each of these records in the lake or in quarantine.
 */
export async function earlierReceipt(attempt: Attempt): Promise<Receipt | undefined> {
  const { pipeline, submission, prepared, dryRun, existing } = attempt;
  const { path, metadata } = existing;
  refuseNewer(path, metadata.form);
  const { id, digest } = metadata;
  if (id === undefined || digest === undefined) return undefined;
  const match = await matchOf(attempt);
  if (match === undefined) return undefined;
  const receipt: Receipt = { status: 'already_exists', path, digest };
  // What an erasure has taken out of its original and of quarantine must not return.
  const isEdited = metadata.edits !== undefined;
  if (!isEdited && match === 'sent' && (metadata.rejected ?? metadata.sent) !== undefined) {
    receipt.quarantine = await rejectedPartOf(pipeline.lake, submission.stream, id);
    if (receipt.quarantine === undefined) return undefined;
  }
  submission.storedId = id;
  if (!dryRun) {
    // The attempt that landed may have died before the journal heard of it.
    const write = { path, received: metadata.received ?? '' };
    await pipeline.journal.record(
      submission.stream,
      write,
      async () => existing,
      attempt.scope.background
    );
  }
  if (prepared && !dryRun && !isEdited && (hasOriginal(prepared) || metadata.mapped)) {
    receipt.original = await keepOriginal(pipeline.lake, submission, prepared);
  }
  return receipt;
}

/** The same for a payload that today's settings cannot decode, and that so has no path. */
export async function earlierReceiptOfUnread(
  attempt: Omit<Attempt, 'existing'>,
  { code }: LakegateError
): Promise<Receipt | undefined> {
  // No setting makes bad JSON of good.
  if (code in jsonCodes) return undefined;
  const { pipeline, submission } = attempt;
  const { stream, id } = submission;
  const mayBeHashed = redactorOf(pipeline, stream) || looksSensitive(id);
  const ids = mayBeHashed ? await storedIdsOf(pipeline, stream, id) : [id];
  const paths = ids.flatMap((each) =>
    ['json', 'yaml', 'ndjson'].map((extension) => rawPath(stream, each, extension))
  );
  for (const existing of await Promise.all(paths.map((path) => pipeline.lake.head(path)))) {
    const receipt = existing && (await earlierReceipt({ ...attempt, existing }));
    if (receipt) return receipt;
  }
  return undefined;
}

/** From the cheapest evidence to the dearest. */
async function matchOf(attempt: Attempt): Promise<Match | undefined> {
  const { pipeline, submission, prepared, existing } = attempt;
  const { path, metadata } = existing;
  if (hasSameBytes(attempt)) return 'sent';
  if (prepared && metadata.former) {
    const digest = digestOfValue(prepared.decoded.value);
    if (hasFingerprint(pipeline, existing, 'former', digest)) return 'stored';
  }

  const decoded = prepared?.decoded ?? (await decodeAgain(attempt, submission));
  const isRead = decoded !== undefined && (prepared?.isAllRead ?? isAllRead(decoded));
  if (!isRead || !path.endsWith(`.${decoded.extension}`)) {
    return (await isInOriginals(attempt)) ? 'sent' : undefined;
  }
  const digest = prepared?.clearDigest ?? digestOfValue(decoded.value);
  let clear = prepared?.clearDigest || isCompact(decoded.value) ? undefined : decoded;
  const clearValue = async (): Promise<Decoding | undefined> =>
    (clear ??= await decodeAgain(attempt, submission));
  // Without `tags`, the comments are compared, which redaction has taken out.
  const hasItsTags = async (): Promise<boolean> =>
    decoded.format !== 'yaml' ||
    hasSameTags(pipeline, existing, (!metadata.tags && (await clearValue())) || decoded);

  if (digest === metadata.digest && (await hasItsTags())) return 'stored';
  if (hasFingerprint(pipeline, existing, 'former', digest)) return 'stored';
  const isSent = hasFingerprint(pipeline, existing, 'sent_value', digest);
  if (isSent && (await hasItsTags())) return 'sent';
  const mayHaveOriginal = ['json5', 'yaml', 'csv', 'tsv', 'xlsx', 'xml', 'parquet'].includes(
    decoded.format
  );
  if (mayHaveOriginal && (await isInOriginals(attempt, { decoded, digest }))) return 'sent';
  return (await isStoredValue(attempt, clearValue)) && (await hasItsTags()) ? 'stored' : undefined;
}

function hasSameBytes(attempt: Attempt): boolean {
  const { pipeline, submission, existing } = attempt;
  const { sent_bytes: fingerprint, sent } = existing.metadata;
  if (fingerprint) return hasFingerprint(pipeline, existing, 'sent_bytes', sha256(submission.body));
  // The first release wrote this one, for a payload that landed in part.
  return sent !== undefined && namesOfBody(attempt).includes(sent);
}

/** Compares the two member by member, where something may differ that the sender did not mean. */
async function isStoredValue(
  attempt: Attempt,
  clearValue: () => Promise<Decoding | undefined>
): Promise<boolean> {
  const { pipeline, submission, existing } = attempt;
  const { metadata } = existing;
  const redactor = redactorOf(pipeline, submission.stream);
  // Or whoever writes to a plain stream could have it check guesses at another stream's hashes.
  const mayBeRedacted = redactor !== undefined || metadata.sent_key !== undefined;
  const isDisproved = metadata.sent_value !== undefined && !isKeyGone(pipeline, metadata);
  const ignored = varyingMembers(attempt);
  const mayMatch = ignored.length > 0 || (mayBeRedacted && !isDisproved);
  if (!mayMatch || existing.size > MAX_COMPARED_BYTES) return false;
  const [sent, stored] = [await clearValue(), await storedValue(attempt)];
  if (sent === undefined || stored === undefined) return false;
  const allowance = {
    secrets: mayBeRedacted ? everySeal(pipeline).map(({ name }) => pipeline.secret(name)) : [],
    rules: redactor?.rulesFor(sent.format),
    ignored,
  };
  const value = metadata.mapped ? await mappedValue(attempt, sent) : sent.value;
  return value !== undefined && isRedactionOf(stored, value, allowance);
}

/** As today's mapping leaves it, with its sensitive values. Undefined unless it all can be mapped. */
async function mappedValue(
  { pipeline, submission: { stream } }: Attempt,
  sent: Decoding
): Promise<Uint8Array | undefined> {
  const rules = await fileRules(pipeline, stream, settingsOf(pipeline.config, stream), undefined);
  try {
    const mapped = await transformed(sent, { ...rules, redactor: undefined });
    return isAllRead(mapped) ? mapped.value : undefined;
  } catch (error) {
    if (isRefusal(error)) return undefined;
    throw error;
  }
}

function varyingMembers({ pipeline, submission: { stream, sender } }: Attempt): string[] {
  const [source = ''] = stream.split('/');
  const webhook = pipeline.config.sources[source]?.webhook;
  return webhook && sender === `webhook:${source}` ? ignoredMembers(webhook) : [];
}
