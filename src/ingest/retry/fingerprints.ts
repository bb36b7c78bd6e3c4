import type { Decoding } from '../../formats/decode.ts';
import { digestOf, sha256 } from '../../lake/digest.ts';
import type { Metadata } from '../../lake/lake.ts';
import { Seal, secretNames } from '../../redaction/index.ts';
import type { Prepared } from '../prepare.ts';
import type { Pipeline } from '../submission.ts';

// A digest is that of what landed, which the contract, the CSV settings and the sensitive fields
// can all change. Where they may have, the metadata also has fingerprints of what was sent.

export const NO_TAGS = 'none';

/** Keyed, so that no reader can try guesses on it, and with the path, so that no two are equal. */
export function fingerprint(seal: Seal | undefined, path: string, hash: string): string {
  const content = `${path}\n${hash}`;
  return (seal?.fingerprint(content) ?? sha256(content)).slice(0, 32);
}

export const isAllRead = (decoded: Decoding): boolean =>
  decoded.kind === 'document' || decoded.rejected.length === 0;

export const tagsOf = (decoded: Decoding): string =>
  (decoded.kind === 'document' && decoded.tags) || NO_TAGS;

/** Nothing for JSON that lands as it was sent. */
export function addFingerprints(
  metadata: Record<string, string>,
  path: string,
  body: Uint8Array,
  { decoded, redactor, clearDigest }: Prepared,
  rejected: number
): void {
  const seal = redactor?.seal;
  const { format } = decoded;
  if (format === 'yaml') metadata.tags = tagsOf(decoded);
  if (seal) metadata.sent_key = seal.keyId;
  if (rejected > 0) metadata.rejected = String(rejected);
  if (rejected > 0 || format === 'csv' || format === 'tsv') {
    metadata.sent_bytes = fingerprint(seal, path, sha256(body));
  }
  if ((rejected > 0 || seal) && isAllRead(decoded)) {
    metadata.sent_value = fingerprint(seal, path, clearDigest ?? digestOf(decoded.value));
  }
}

/** The seal that keyed a payload's fingerprints, if one did. `lost` when its secret is no longer set. */
export function sealOfFingerprints(
  pipeline: Pipeline,
  { sent_key: keyId }: Metadata
): Seal | 'lost' | undefined {
  if (keyId === undefined) return undefined;
  return everySeal(pipeline).find((seal) => seal.keyId === keyId) ?? 'lost';
}

export function everySeal(pipeline: Pipeline): Seal[] {
  return secretNames(pipeline).map((name) => new Seal(pipeline, name));
}
