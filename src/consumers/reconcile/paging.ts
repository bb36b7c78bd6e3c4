import { crc32 } from 'node:zlib';
import type { BlobInfo, Page } from '../../lake/lake.ts';

/** Sums of these are the same in any order of rows, and differ if a row is changed or moved. */
export const withRow = (sum: number, json: Uint8Array, ordinal: number): number =>
  (sum + crc32(json, ordinal)) % 2 ** 32;

/**
 * The next blobs of a listing, up to `maxBytes` but at least one. The cursor names the last blob and
 * not its number, since blobs come and go. If that one has gone, some are given again.
 */
export async function nextBlobs(
  list: (cursor: string | undefined) => Promise<Page<BlobInfo>>,
  cursor: string | undefined,
  maxBytes: number
): Promise<Page<BlobInfo>> {
  const [listing, last] = cursor?.split('\n') ?? [];
  const page = await list(listing || undefined);
  const rest = page.items.slice(page.items.findIndex(({ path }) => path === last) + 1);
  let bytes = 0;
  const items = rest.filter(({ size }, index) => {
    bytes += size;
    return index === 0 || bytes <= maxBytes;
  });
  if (items.length === rest.length) return { items, cursor: page.cursor };
  return { items, cursor: `${listing ?? ''}\n${items.at(-1)?.path}` };
}
