// Which rows retention has taken out of a table, so that no rebuild or check takes them for lost.

import { sha256 } from '../../../lake/digest.ts';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import type { Lake, Page } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import { blobDigest } from '../../records/landing.ts';
import type { RowVersion } from '../row.ts';
import { systemFolder } from '../table.ts';

export interface ExpiredRows {
  /** From `blobDigest`. */
  readonly blob: string;
  /** Pairs of first ordinal and count. */
  readonly runs: number[];
}

const folderOf = (stream: Stream): string => `${systemFolder(stream)}expired/`;

/** Gives the record's name: the first and the last time received, and a digest. */
export async function recordExpired(
  lake: Lake,
  stream: Stream,
  rows: readonly RowVersion[]
): Promise<string> {
  const runsOf = new Map<string, number[]>();
  let [from, to] = [Infinity, 0];
  for (const row of rows) {
    const blob = blobDigest(row);
    const runs = runsOf.get(blob) ?? [];
    runsOf.set(blob, runs);
    const [first = Number.NaN, count = 0] = runs.slice(-2);
    if (first + count === row.ordinal) runs[runs.length - 1] = count + 1;
    else runs.push(row.ordinal, 1);
    from = Math.min(from, Date.parse(row.received));
    to = Math.max(to, Date.parse(row.received));
  }
  const blobs = [...runsOf].map(([blob, runs]) => ({ blob, runs }));
  const name = `${from}-${to}-${sha256(JSON.stringify(blobs)).slice(0, 16)}`;
  await createJson(lake, `${folderOf(stream)}${name}.json`, { format: 1, blobs });
  return name;
}

const readExpired = async (lake: Lake, path: string): Promise<ExpiredRows[]> =>
  (await readJson<{ blobs: ExpiredRows[] }>(lake, path))?.value.blobs ?? [];

/** At least those that were received between these times. */
export async function* expiredBetween(
  lake: Lake,
  stream: Stream,
  from: number,
  to: number
): AsyncGenerator<ExpiredRows[]> {
  const folder = folderOf(stream);
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor }))) {
    const [first = 0, last = 0] = path.slice(folder.length).split('-').map(Number);
    if (first <= to && last >= from) yield await readExpired(lake, path);
  }
}

export async function expiredPage(
  { lake }: { lake: Lake },
  stream: Stream,
  from: string | undefined
): Promise<Page<ExpiredRows>> {
  const { items, cursor } = await lake.list(folderOf(stream), { cursor: from, limit: 1 });
  return { items: items[0] ? await readExpired(lake, items[0].path) : [], cursor };
}
