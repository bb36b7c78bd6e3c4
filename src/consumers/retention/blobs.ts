import pMap from 'p-map';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { nameOf, originalsFolder } from '../../lake/paths.ts';
import type { Stream } from '../../lake/stream.ts';
import { isSegment } from '../../stream/events/paths.ts';
import type { AuditedBlob } from './shapes.ts';

export const AT_ONCE = { concurrency: 6 };

export async function blobsUnder(lake: Lake, prefix: string): Promise<BlobInfo[]> {
  const blobs: BlobInfo[] = [];
  for await (const blob of everyItem((cursor) => lake.list(prefix, { cursor }))) blobs.push(blob);
  return blobs;
}

/** The metadata decides, since the names of `a.b` start like those of `a`. */
export async function blobsOfId(lake: Lake, folder: string, id: string): Promise<BlobInfo[]> {
  const blobs = await blobsUnder(lake, `${folder}${nameOf(id)}.`);
  return blobs.filter(({ metadata }) => metadata.id === id);
}

export const originalsOf = (lake: Lake, stream: Stream, id: string): Promise<BlobInfo[]> =>
  blobsOfId(lake, originalsFolder(stream), id);

export function audited({ path, size, etag, metadata }: BlobInfo): AuditedBlob {
  const { digest, received, rows } = metadata;
  return { path, size, etag, digest, received, rows: rows ? Number(rows) : undefined };
}

/**
 * Leaves a blob that was written anew since it was listed, except in quarantine, where a replay
 * rewrites an entry, and a segment, which an erasure rewrites. Manifests go first, because a reader who finds one counts on its parts, and
 * pages, because after a crash only their batch's file leads to them.
 */
export async function removeBlobs(lake: Lake, blobs: readonly AuditedBlob[]): Promise<void> {
  const remove = (blob: AuditedBlob): Promise<void> =>
    blob.path.startsWith('quarantine/') || isSegment(blob.path)
      ? lake.remove(blob.path)
      : lake.removeVersion(blob);
  const isFirst = (blob: AuditedBlob): boolean =>
    isManifest(blob) || blob.path.split('/')[3] === 'pages';
  const others = blobs.filter((blob) => !isFirst(blob));
  await pMap(blobs.filter(isFirst), remove, AT_ONCE);
  await pMap(others, remove, AT_ONCE);
}

export const isManifest = ({ path }: { path: string }): boolean => path.endsWith('/_manifest.json');
