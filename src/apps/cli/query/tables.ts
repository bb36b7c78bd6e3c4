// Copies the live files of one version of a table from the gateway.

import { createWriteStream } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pMap from 'p-map';
import { retry } from '../../../base/retry.ts';
import type { TableDescription } from '../../../consumers/tables/describe.ts';
import type { TableEntry } from '../../../consumers/tables/shapes.ts';
import { type Gateway, isAnswer, objectPath } from '../gateway.ts';
import { startProgress } from '../progress.ts';
import { chunksOf } from '../request.ts';
import { printable } from '../terminal.ts';
import { callWithRetries, withRetries } from '../waiting.ts';

const DOWNLOADS = 8;

export interface LocalTable {
  readonly table: TableDescription;
  readonly paths: readonly string[];
}

export async function listTables(gateway: Gateway): Promise<TableEntry[]> {
  return (await callWithRetries<{ items: TableEntry[] }>(gateway, 'GET', '/tables')).items;
}

export const unreadable = ({ stream, reason }: TableDescription): Error =>
  new Error(printable(reason ?? `The table of ${stream} can be read again once it is rebuilt.`));

/** An erasure deletes files at once. The copy then starts over, from the newer version. */
export async function copyTable(
  gateway: Gateway,
  stream: string,
  parent: string
): Promise<LocalTable> {
  const isTransient = (error: unknown): boolean => isAnswer(error, 'not_found');
  return retry({ attempts: 3, firstMs: 100, longestMs: 1000, isTransient }, async () => {
    const table = await callWithRetries<TableDescription>(gateway, 'GET', `/tables/${stream}`);
    if (!table.files) throw unreadable(table);
    return { table, paths: await download(gateway, table.files, await mkdtemp(join(parent, 't'))) };
  }).catch((error) => {
    if (!isTransient(error)) throw error;
    throw new Error(`A file of the table is missing. Run "lakegate rebuild ${stream}".`);
  });
}

async function download(
  gateway: Gateway,
  files: NonNullable<TableDescription['files']>,
  folder: string
): Promise<string[]> {
  const progress = startProgress(
    files.reduce((bytes, { size }) => bytes + size, 0),
    'bytes'
  );
  const copy = async ({ path, size }: (typeof files)[number], index: number): Promise<string> => {
    // Not the file's own name, which another engine may have chosen.
    const local = join(folder, `${index}.parquet`);
    await withRetries(gateway, async () => {
      const file = createWriteStream(local);
      const fetch = async function* (): AsyncGenerator<Buffer | string> {
        yield* chunksOf(await gateway.open(objectPath(path)));
      };
      await pipeline(fetch, file);
      if (file.bytesWritten !== size)
        throw new Error(`${path} is not the file that was committed.`);
    });
    progress.advance(size);
    return local;
  };
  try {
    return await pMap(files, copy, { concurrency: DOWNLOADS });
  } finally {
    progress.stop();
  }
}

export function unkeyed({ stream, rewrite, reason }: TableDescription): Error {
  const why = rewrite ? `It is being rewritten: ${reason}` : 'Give the stream a "key".';
  return new Error(`The table of ${stream} has no key, and so no current state. ${why}`);
}
