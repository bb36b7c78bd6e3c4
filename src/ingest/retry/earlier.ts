import { jsonCodes } from '../../errors/codes/json.ts';
import type { LakegateError } from '../../errors/error.ts';
import type { Decoding } from '../../formats/decode.ts';
import { digestOf, sha256 } from '../../lake/digest.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { rawPath } from '../../lake/paths.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import { isRedactionOf } from '../../redaction/compare.ts';
import { redactorOf, secretNames } from '../../redaction/index.ts';
import { hasOriginal, keepOriginal } from '../landing.ts';
import { rejectedPartOf } from '../quarantine/keep.ts';
import type { Receipt } from '../receipt.ts';
import { storedIdsOf } from '../stored-id.ts';
import { type Attempt, decodeAgain, MAX_COMPARED_BYTES, storedValue } from './attempt.ts';
import { fingerprint, isAllRead, sealOfFingerprints } from './fingerprints.ts';
import { isInOriginals, namesOfBody } from './originals.ts';
import { hasSameTags } from './tags.ts';

/**
 * `stored`: the blob has all that was sent. `sent`: the same was sent, though some records may have
 * been rejected. `unverified`: as `stored`, but for hashes that no secret can check any more.
 */
type Match = 'stored' | 'sent' | 'unverified';

/**
 * A retry may meet other settings than the attempt that landed. This gives that attempt's receipt,
 * provided that it left each of these records in the lake or in quarantine.
 */
export async function earlierReceipt(
  attempt: Attempt,
  existing: BlobInfo
): Promise<Receipt | undefined> {
  const { pipeline, submission, prepared, dryRun } = attempt;
  const { path, metadata } = existing;
  refuseNewer(path, metadata.form);
  const { id, digest } = metadata;
  if (id === undefined || digest === undefined) return undefined;
  const match = await matchOf(attempt, existing);
  if (match === undefined) return undefined;
  const receipt: Receipt = { status: 'already_exists', path, digest };
  if (match === 'sent' && (metadata.rejected ?? metadata.sent) !== undefined) {
    receipt.quarantine = await rejectedPartOf(pipeline.lake, submission.stream, id);
    if (receipt.quarantine === undefined) return undefined;
  }
  submission.storedId = id;
  // What could not be checked may differ, so it is kept.
  if (prepared && !dryRun && (match === 'unverified' || hasOriginal(prepared))) {
    receipt.original = await keepOriginal(pipeline.lake, submission, prepared);
  }
  return receipt;
}

/** The same for a payload that today's settings cannot decode, and that so has no path. */
export async function earlierReceiptOfUnread(
  attempt: Attempt,
  { code }: LakegateError
): Promise<Receipt | undefined> {
  // No setting makes bad JSON of good.
  if (code in jsonCodes) return undefined;
  const { pipeline, submission } = attempt;
  const { stream, id } = submission;
  const ids = redactorOf(pipeline, stream) ? await storedIdsOf(pipeline, stream, id) : [id];
  const paths = ids.flatMap((each) =>
    ['json', 'yaml', 'ndjson'].map((extension) => rawPath(stream, each, extension))
  );
  for (const existing of await Promise.all(paths.map((path) => pipeline.lake.head(path)))) {
    const receipt = existing && (await earlierReceipt(attempt, existing));
    if (receipt) return receipt;
  }
  return undefined;
}

/** From the cheapest evidence to the dearest. */
async function matchOf(attempt: Attempt, existing: BlobInfo): Promise<Match | undefined> {
  const { pipeline, submission, prepared } = attempt;
  const { path, metadata } = existing;
  const seal = sealOfFingerprints(pipeline, metadata);
  const isMarked = (mark: string | undefined, hash: string): boolean =>
    seal !== 'lost' && mark === fingerprint(seal, path, hash);
  if (metadata.sent_bytes && isMarked(metadata.sent_bytes, sha256(submission.body))) return 'sent';
  // The first release wrote this one, for a payload that landed in part.
  if (metadata.sent && namesOfBody(attempt).includes(metadata.sent)) return 'sent';

  const decoded = prepared?.decoded ?? (await decodeAgain(attempt, submission));
  if (decoded === undefined || !isAllRead(decoded) || !path.endsWith(`.${decoded.extension}`)) {
    return (await isInOriginals(attempt, existing)) ? 'sent' : undefined;
  }
  const digest = prepared?.clearDigest ?? digestOf(decoded.value);
  let clear = prepared?.redactor ? undefined : decoded;
  const clearValue = async (): Promise<Decoding | undefined> =>
    (clear ??= await decodeAgain(attempt, submission));
  const hasItsTags = async (): Promise<boolean> =>
    decoded.format !== 'yaml' ||
    hasSameTags(pipeline.lake, existing, (!metadata.tags && (await clearValue())) || decoded);

  if (digest === metadata.digest && (await hasItsTags())) return 'stored';
  if (isMarked(metadata.sent_value, digest) && (await hasItsTags())) return 'sent';
  const mayHaveOriginal = ['json5', 'yaml', 'csv', 'tsv'].includes(decoded.format);
  if (mayHaveOriginal && (await isInOriginals(attempt, existing, { decoded, digest })))
    return 'sent';

  const ignored = varyingMembers(attempt);
  const isDisproved = metadata.sent_value !== undefined && seal !== 'lost';
  if ((isDisproved && ignored.length === 0) || existing.size > MAX_COMPARED_BYTES) return undefined;
  const [sent, stored] = [await clearValue(), await storedValue(attempt, existing)];
  const isSame =
    sent !== undefined &&
    stored !== undefined &&
    isRedactionOf(stored, sent.value, {
      secrets: secretNames(pipeline).map((name) => pipeline.secret(name)),
      rules: redactorOf(pipeline, submission.stream)?.rulesFor(sent.format),
      trustsHashes: seal === 'lost',
      ignored,
    });
  if (!isSame || !(await hasItsTags())) return undefined;
  return seal === 'lost' ? 'unverified' : 'stored';
}

/** Stripe counts in each attempt the endpoints that have yet to take the event. */
function varyingMembers({ pipeline, submission: { stream, sender } }: Attempt): string[] {
  const [source = ''] = stream.split('/');
  const isStripe = pipeline.config.sources[source]?.webhook?.preset === 'stripe';
  return isStripe && sender === `webhook:${source}` ? ['pending_webhooks'] : [];
}
