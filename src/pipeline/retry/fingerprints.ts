import type { Decoding } from '../../formats/decode.ts';
import { isTabular } from '../../formats/decoded.ts';
import { sha256 } from '../../lake/digest.ts';
import type { BlobInfo, Metadata } from '../../lake/lake.ts';
import { digestOfValue } from '../content.ts';
import type { Prepared } from '../prepare.ts';
import { type Seal, sealWithKey } from '../redaction/index.ts';
import type { Pipeline } from '../submission.ts';

// A digest is that of what landed, which the contract, the CSV settings, the mapping and the
// sensitive fields can all change. Where they may have, the metadata also has fingerprints of what
// was sent.

/** As `tags`, tells YAML without any from that of the first release, which did not record them. */
export const NO_TAGS = 'none';

/** Keyed, so that no reader can try guesses on it, and with the path, so that no two are equal. */
function fingerprint(seal: Seal | undefined, path: string, hash: string): string {
  const content = `${path}\n${hash}`;
  return (seal?.metadataFingerprint(content) ?? sha256(content)).slice(0, 32);
}

export const tagsOf = (decoded: Decoding): string | undefined =>
  decoded.kind === 'document' ? decoded.tags : undefined;

/** Nothing for JSON that lands as it was sent. */
export function addFingerprints(
  metadata: Record<string, string>,
  path: string,
  body: Uint8Array,
  { decoded, redactor, clearDigest, isMapped, isAllRead, suppressed }: Prepared,
  rejected: number
): void {
  const seal = redactor?.seal;
  const { format } = decoded;
  const tags = tagsOf(decoded);
  // An unquoted password that starts with `!` is read as a tag.
  if (format === 'yaml') metadata.tags = tags ? fingerprint(seal, path, tags) : NO_TAGS;
  if (seal) metadata.sent_key = seal.keyId;
  if (isMapped) metadata.mapped = '1';
  if (rejected > 0) metadata.rejected = String(rejected);
  if (rejected > 0 || isMapped || suppressed || isTabular(format) || format === 'xml') {
    metadata.sent_bytes = fingerprint(seal, path, sha256(body));
  }
  if ((rejected > 0 || seal || isMapped || suppressed) && isAllRead) {
    metadata.sent_value = fingerprint(seal, path, clearDigest ?? digestOfValue(decoded.value));
  }
}

/** The metadata for a payload that an erasure rewrites, which still tells a retry of what landed. */
export function withFormerDigest(pipeline: Pipeline, { path, metadata }: BlobInfo): Metadata {
  const seal = metadata.sent_key ? sealWithKey(pipeline, metadata.sent_key) : undefined;
  return { former: fingerprint(seal, path, metadata.digest ?? ''), ...metadata };
}

/** Whether a stored payload has the fingerprint of this hash. False when its secret is gone. */
export function hasFingerprint(
  pipeline: Pipeline,
  { path, metadata }: BlobInfo,
  name: 'sent_bytes' | 'sent_value' | 'tags' | 'former',
  hash: string
): boolean {
  if (metadata[name] === undefined || isKeyGone(pipeline, metadata)) return false;
  const seal = metadata.sent_key ? sealWithKey(pipeline, metadata.sent_key) : undefined;
  return metadata[name] === fingerprint(seal, path, hash);
}

/** Whether the secret that keyed a payload's fingerprints is no longer set. */
export function isKeyGone(pipeline: Pipeline, { sent_key: keyId }: Metadata): boolean {
  return keyId !== undefined && sealWithKey(pipeline, keyId) === undefined;
}
