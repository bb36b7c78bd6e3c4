import pMap from 'p-map';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import { everyItem } from '../../../lake/pages.ts';
import { readCommit } from '../../../stream/commits.ts';
import { type Cursor, systemFolder } from '../state.ts';
import type { Step } from './step.ts';

const REMOVALS_A_STEP = 1000;

interface FileList {
  readonly format: 1;
  readonly files: readonly string[];
}

const folderOf = ({ stream }: Step, batch: string): string =>
  `${systemFolder(stream)}batches/${batch}/`;

/** Called before the files are created, so that they can be found without listing the zone. */
export async function noteBatchFiles(
  step: Step,
  batch: string,
  name: string,
  files: readonly string[]
): Promise<void> {
  if (files.length === 0) return;
  const list: FileList = { format: 1, files };
  await createJson(step.runtime.lake, `${folderOf(step, batch)}${name}.json`, list);
}

/**
 * Removes the files of the batches that the event at the cursor supersedes. False if some are left.
 * It needs no plan: those batches get no more rows, and no file name is used twice.
 */
export async function removeSuperseded(step: Step, cursor: Cursor): Promise<boolean> {
  const { lake } = step.runtime;
  const event = (await readCommit(lake, step.stream, cursor.sequence))?.events[cursor.index];
  if (event?.kind !== 'batch.done' || cursor.place) return true;
  let removals = 0;
  for (const batch of event.data.supersedes ?? []) {
    const lists = everyItem((page) => lake.list(folderOf(step, batch), { cursor: page }));
    for await (const { path } of lists) {
      if (removals >= REMOVALS_A_STEP) return false;
      const files = (await readJson<FileList>(lake, path))?.value.files ?? [];
      await pMap(files, (file) => lake.remove(file), { concurrency: 6 });
      await lake.remove(path);
      removals += files.length + 2;
    }
  }
  return true;
}
