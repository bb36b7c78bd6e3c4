import { sha256 } from '../../lake/digest.ts';
import type { Document, Node } from './node.ts';

/** A hash of each tag with its place. Call it only once the limits on expansion have been checked. */
export function tagsOf(documents: readonly Document[]): string {
  let hash = '';
  let ordinal = 0;
  const visit = ({ extra, value }: Node): void => {
    ordinal++;
    const tags = [extra?.keyNode?.extra?.tag, extra?.tag];
    // Chained, because aliases can repeat a long tag more often than memory would hold it.
    if (tags.some(Boolean)) hash = sha256(JSON.stringify([hash, ordinal, tags]));
    if (typeof value !== 'string') value.forEach(visit);
  };
  for (const { root } of documents) visit(root);
  return hash.slice(0, 32);
}
