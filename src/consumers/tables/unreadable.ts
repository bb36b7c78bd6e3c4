// The blobs in `raw/` that a table has left out. Retention must keep them.

import pMap from 'p-map';
import { createJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import { type Notes, systemFolder, type Unreadable } from './table.ts';

const LATEST = 20;

/** A rebuild reads every blob again, and so starts a new list. */
const folderOf = (stream: Stream, { rebuilt }: Notes): string =>
  `${systemFolder(stream)}unreadable/${rebuilt}/`;

/** Call it before the commit that passes them, and commit the notes that it gives. */
export async function reportUnreadable(
  lake: Lake,
  stream: Stream,
  notes: Notes,
  found: readonly Unreadable[]
): Promise<Partial<Notes>> {
  const blobs = [...new Map(found.map((blob) => [blob.path, blob])).values()];
  if (blobs.length === 0) return {};
  const report = `${folderOf(stream, notes)}${crypto.randomUUID()}.json`;
  await createJson(lake, report, { format: 1, blobs });
  console.log(JSON.stringify({ table: stream, unreadable: blobs.length, report }));
  const { count, latest } = notes.unreadable;
  return {
    unreadable: { count: count + blobs.length, latest: [...latest, ...blobs].slice(-LATEST) },
  };
}

export async function unreadablePaths(
  lake: Lake,
  stream: Stream,
  notes: Notes
): Promise<Set<string>> {
  if (notes.unreadable.count === 0) return new Set();
  const reports = await pMap(
    everyItem((cursor) => lake.list(folderOf(stream, notes), { cursor })),
    async ({ path }) => (await readJson<{ blobs: Unreadable[] }>(lake, path))?.value.blobs ?? [],
    { concurrency: 6 }
  );
  return new Set(reports.flat().map(({ path }) => path));
}
