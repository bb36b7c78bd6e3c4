// Files that wait, over several steps, for the commit that shows them all at once.

import pMap from 'p-map';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import { everyItem } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Schema } from '../columns/schema.ts';
import { type AddFile, tableFolder } from '../delta/actions.ts';
import { keyStatistics } from '../delta/statistics.ts';
import { namePrefix, newFileName } from '../files.ts';
import type { Row } from '../row.ts';
import { PAGE_BYTES } from '../sizes.ts';
import type { StagedFiles } from '../state.ts';
import { systemFolder } from '../table.ts';
import type { Step } from './step.ts';

/** The table keeps the full statistics of about so many. Those of thousands would fill the memory. */
const FULL_PAGES = 40;

export const pagesFolder = (stream: Stream): string => `${systemFolder(stream)}staged/`;

export const noFiles = (): StagedFiles => ({
  digits: crypto.randomUUID().slice(0, 8),
  names: [],
  pages: [],
  latest: [],
});

/** The new file is the last of `names`. */
export async function stage(
  step: Step,
  staged: StagedFiles,
  rows: readonly Row[],
  schema: Schema,
  eventTime: string | undefined
): Promise<StagedFiles> {
  const name = newFileName(staged.digits);
  const latest = [...staged.latest, await step.write(rows, schema, { eventTime, name })];
  const names = [...staged.names, name];
  if (JSON.stringify(latest).length < PAGE_BYTES) return { ...staged, names, latest };
  const page = `${pagesFolder(step.stream)}${crypto.randomUUID()}.json`;
  step.written.push(page);
  await createJson(step.lake, page, { format: 1, files: latest });
  return { ...staged, names, pages: [...staged.pages, page], latest: [] };
}

/** Their entries for the log. Undefined if one is gone, as after another engine's VACUUM. */
export async function entriesOf(
  { lake, stream }: Step,
  { digits, pages, latest, names: all }: StagedFiles,
  names = all
): Promise<AddFile[] | undefined> {
  if (names.length === 0) return [];
  const read = async (page: string, index: number): Promise<readonly AddFile[]> => {
    const files = (await readJson<{ files: AddFile[] }>(lake, page))?.value.files ?? [];
    if (index >= pages.length - FULL_PAGES) return files;
    return files.map((file) => ({
      ...file,
      stats: keyStatistics(JSON.parse(file.stats ?? '{}')),
    }));
  };
  const paged = await pMap(pages, read, { concurrency: CONNECTIONS });
  const folder = tableFolder(stream);
  const present = new Set<string>();
  const list = (cursor?: string) => lake.list(folder + namePrefix(digits), { cursor });
  for await (const { path } of everyItem(list)) present.add(path.slice(folder.length));
  const wanted = new Set(names);
  const files = [...paged.flat(), ...latest].filter(
    ({ path }) => wanted.has(path) && present.has(path)
  );
  return files.length === wanted.size ? files : undefined;
}
