// A large document stays compact in memory, yet its digest and its stored bytes are those of the
// indented form. So that form is made twice as a stream: for the hashes, and into the write.

import { createHash } from 'node:crypto';
import { sha256Hex } from '#hashes';
import { indented, isCompact } from '../canonical/index.ts';
import { digestOf } from '../lake/digest.ts';
import type { Body } from '../lake/lake.ts';

/** The digest of canonical JSON, which is that of its indented form even where it is compact. */
export function digestOfValue(value: Uint8Array): string {
  if (!isCompact(value)) return digestOf(value);
  const hash = createHash('sha256');
  for (const piece of indented(value)) hash.update(piece);
  return `sha256:${hash.digest('hex')}`;
}

/** What lands for a decoded payload, with its digest. A compact document is never held indented. */
export async function contentOf({
  stored,
  value,
}: {
  readonly stored: Uint8Array;
  readonly value: Uint8Array;
}): Promise<{ body: Body; digest: string }> {
  if (!isCompact(value)) return { body: stored, digest: `sha256:${await sha256Hex(value)}` };
  if (stored !== value) return { body: stored, digest: digestOfValue(value) };
  const [digest, md5] = [createHash('sha256'), createHash('md5')];
  let length = 0;
  for (const piece of indented(value)) {
    digest.update(piece);
    md5.update(piece);
    length += piece.length;
  }
  function* pieces(): Generator<Uint8Array> {
    for (const piece of indented(value)) yield piece.slice();
  }
  const body = { length, md5: md5.digest('base64'), pieces };
  return { body, digest: `sha256:${digest.digest('hex')}` };
}
