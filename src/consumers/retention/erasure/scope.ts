import { rawPath } from '../../../lake/paths.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Erasure } from '../shapes.ts';

export type Scope = Pick<Erasure, 'ids' | 'batches' | 'upTo'>;

export const rawPathsOf = (stream: Stream, id: string): string[] =>
  ['json', 'yaml', 'ndjson'].map((extension) => rawPath(stream, id, extension));

/** A payload's path, or the folder of a batch's part. */
export const ownerOf = (path: string): string => path.split('/', 4).join('/');

export function ownersIn(stream: Stream, { ids, batches }: Scope): string[] {
  const folders = batches.map((id) => `raw/${stream}/${id}`);
  return [...ids.flatMap((id) => rawPathsOf(stream, id)), ...folders];
}

/** Tells the rows that an erasure covers. A later landing of the id is not among them. */
export function coverOf(
  stream: Stream,
  scope: Scope
): (row: { path: string; received: string }) => boolean {
  const owners = new Set(ownersIn(stream, scope));
  const { upTo = '' } = scope;
  return ({ path, received }) => received <= upTo && owners.has(ownerOf(path));
}
