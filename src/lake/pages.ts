import { hasCode } from '../base/errors/error.ts';
import type { BlobInfo, Lake, ListOptions, Page } from './lake.ts';
import { isStream, type Stream } from './stream.ts';

/** Every item of a listing. Only a missing cursor ends it: ADLS may send short or empty pages. */
export async function* everyItem<Item>(
  nextPage: (cursor: string | undefined) => Promise<Page<Item>>
): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const page = await nextPage(cursor);
    yield* page.items;
    cursor = page.cursor ?? undefined;
  } while (cursor !== undefined);
}

/** Starts over if the lake refuses a cursor that was stored, as it may after a move or a restore. */
export function resumeFrom<Listed>(
  cursor: string | undefined,
  list: (cursor: string | undefined) => Promise<Listed>
): Promise<Listed> {
  return list(cursor).catch((thrown) => {
    if (!cursor || !hasCode(thrown, 'invalid_request')) throw thrown;
    return list(undefined);
  });
}

export function resumeListing(
  lake: Lake,
  prefix: string,
  options: ListOptions
): Promise<Page<BlobInfo>> {
  return resumeFrom(options.cursor, (cursor) => lake.list(prefix, { ...options, cursor }));
}

/** The streams that have a folder under this prefix. Other tools may have made others there. */
export async function* streamsIn(lake: Lake, prefix: string): AsyncGenerator<Stream> {
  for await (const source of everyItem((cursor) => lake.folders(prefix, { cursor }))) {
    for await (const folder of everyItem((cursor) => lake.folders(source, { cursor }))) {
      const name = folder.slice(prefix.length, -1);
      if (isStream(name)) yield name;
    }
  }
}

/**
 * The next blobs of a listing, up to `maxBytes` but at least one. The cursor names the last blob and
 * not its number, since blobs come and go. If that one has gone, some are given again.
 */
export async function nextBlobs(
  list: (cursor: string | undefined) => Promise<Page<BlobInfo>>,
  cursor: string | undefined,
  maxBytes: number,
  sizeOf = ({ size }: BlobInfo): number => size
): Promise<Page<BlobInfo>> {
  const [listing, last] = cursor?.split('\n') ?? [];
  const page = await list(listing || undefined);
  const rest = page.items.slice(page.items.findIndex(({ path }) => path === last) + 1);
  let bytes = 0;
  const items = rest.filter((blob, index) => {
    bytes += sizeOf(blob);
    return index === 0 || bytes <= maxBytes;
  });
  if (items.length === rest.length) return { items, cursor: page.cursor };
  return { items, cursor: `${listing ?? ''}\n${items.at(-1)?.path}` };
}
