import type { Decoding } from '../../formats/decode.ts';
import { ifArchived } from '../../lake/blob-archived.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import { tagsOf } from './fingerprints.ts';

/** `!Ref x` and `!GetAtt x` have one digest, and are not the same. */
export async function hasSameTags(
  lake: Lake,
  { path, metadata }: BlobInfo,
  decoded: Decoding
): Promise<boolean> {
  if (decoded.format !== 'yaml') return true;
  if (metadata.tags !== undefined) return metadata.tags === tagsOf(decoded);
  // The first release recorded them only as the comments that they become.
  const blob = await lake.read(path).catch(ifArchived);
  if (blob === undefined || blob === 'archived') return true;
  return tagComments(blob.bytes) === tagComments(decoded.stored);
}

/** Each with the number of lines of data before it, which other comments do not change. */
function tagComments(stored: Uint8Array): string {
  const found: string[] = [];
  let lines = 0;
  for (const [, comment] of new TextDecoder().decode(stored).matchAll(/^ *(?:(#.*)|\S.*)\n/gm)) {
    if (comment === undefined) lines++;
    else if (/^# !\S+$/.test(comment)) found.push(`${lines} ${comment}`);
  }
  return found.join('\n');
}
