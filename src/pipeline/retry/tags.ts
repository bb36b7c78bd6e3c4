import type { Decoding } from '../../formats/decode.ts';
import { ifArchived } from '../../lake/errors.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import type { Pipeline } from '../submission.ts';
import { hasFingerprint, NO_TAGS, tagsOf } from './fingerprints.ts';

/** `!Ref x` and `!GetAtt x` have one digest, and are not the same. */
export async function hasSameTags(
  pipeline: Pipeline,
  existing: BlobInfo,
  decoded: Decoding
): Promise<boolean> {
  if (decoded.format !== 'yaml') return true;
  const { path, metadata } = existing;
  if (metadata.tags !== undefined) {
    const tags = tagsOf(decoded);
    return tags ? hasFingerprint(pipeline, existing, 'tags', tags) : metadata.tags === NO_TAGS;
  }
  // The first release recorded them only as the comments that they become.
  const blob = await pipeline.lake.read(path).catch(ifArchived);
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
