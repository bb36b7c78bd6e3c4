// Opens the files of a zip archive where they lie, with no copy.

import { hasMark } from '../compression/signature.ts';
import { markedFormat } from '../detect.ts';
import { archiveOf, inside, sourceAt, startWithin } from './open.ts';
import type { Ranges } from './source.ts';
import { startOfEntry } from './zip.ts';

export interface Archived {
  readonly name: string;
  readonly size: number;
  use<Result>(work: (content: Ranges) => Promise<Result>): Promise<Result>;
}

/** None, unless it is an archive of several files. */
export async function filesIn(file: Ranges, name = '', coding?: string): Promise<Archived[]> {
  const { position, entries } = await archiveOf(file, name, coding);
  return entries
    .filter(({ size }) => size > 0)
    .map((entry) => ({
      name: entry.name,
      size: entry.size,
      async use<Result>(work: (content: Ranges) => Promise<Result>): Promise<Result> {
        const start = await startWithin(file, position, (zip) => startOfEntry(zip, entry));
        const content = inside(() => sourceAt(file, start));
        return work(content).finally(() => content.close());
      },
    }));
}

/** Whether a file that starts so may hold a value that its bytes do not spell, as Parquet does. */
export const isOpaque = (head: Uint8Array): boolean =>
  markedFormat(head) !== undefined || hasMark(head, 'PK\x03\x04');
