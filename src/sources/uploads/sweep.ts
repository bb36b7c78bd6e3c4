import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import { resumeFrom } from '../../lake/pages.ts';

/** Each item may start a batch, and all of a minute's tasks share their CPU time. */
const ITEMS_A_RUN = 200;
/** ADLS counts directories towards a page, and keeps them when their files are gone. */
const PAGE_SIZE = 1000;
const PAGES_A_RUN = 25;

/** Has `list` go on from where it stopped the last time, and stores where it stops now. */
export async function resumeSweep<Listed extends { readonly cursor: string | undefined }>(
  lake: Lake,
  name: string,
  list: (cursor: string | undefined) => Promise<Listed>
): Promise<Listed> {
  const path = `system/uploads/sweeps/${name}.json`;
  const stored = await readJson<{ cursor?: string }>(lake, path);
  const from = stored?.value.cursor;
  const result = await resumeFrom(from, list);
  const { cursor } = result;
  if (cursor !== from) await writeJson(lake, path, { format: 1, cursor }, stored?.etag);
  return result;
}

/**
 * The next files of a listing that starts over at its end, so that nothing can block the rest.
 * `isSparse` tells that whole pages went to directories, or to files that do not count.
 */
export async function nextPage(
  lake: Lake,
  name: string,
  prefix: string,
  counts: (file: BlobInfo) => boolean = () => true
): Promise<{ files: readonly BlobInfo[]; isSparse: boolean }> {
  // A listing that fits one page needs no cursor, which spares an idle minute its read.
  const first = await lake.list(prefix, { limit: PAGE_SIZE });
  const all = first.items.filter(counts);
  if (!first.cursor && all.length <= ITEMS_A_RUN) return { files: all, isSparse: false };
  return resumeSweep(lake, name, async (from) => {
    const files: BlobInfo[] = [];
    let [cursor, isSparse, hasTooMany] = [from, false, false];
    for (let pages = 0; pages < PAGES_A_RUN && files.length < ITEMS_A_RUN; pages++) {
      const room = ITEMS_A_RUN - files.length;
      const page = await lake.list(prefix, { cursor, limit: hasTooMany ? room : PAGE_SIZE });
      const items = page.items.filter(counts);
      // A cursor cannot point into a page, so a smaller one is asked for.
      if (items.length > room) {
        hasTooMany = true;
        continue;
      }
      files.push(...items);
      cursor = page.cursor;
      if (cursor === undefined) break;
      isSparse ||= !hasTooMany;
    }
    return { files, isSparse, cursor };
  });
}
