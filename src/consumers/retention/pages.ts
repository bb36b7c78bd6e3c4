// A pull keeps the pages of a run beside the files of its batches, and they hold the same records.

import type { BlobInfo, Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { readLoggedRun } from '../../sources/pulls/history.ts';
import { blobsUnder } from './blobs.ts';

/** A run's batches are named after it, and numbered from 1. */
const OF_A_RUN = /^(\w+-[0-9a-f]{16})(?:-(\d+))?$/;

/** The pages of a run, by its id or that of one of its batches. None for any other id. */
export async function pagesOf(lake: Lake, stream: Stream, id: string): Promise<BlobInfo[]> {
  const [, run] = OF_A_RUN.exec(id) ?? [];
  return run ? blobsUnder(lake, `landing/${stream}/pages/${run}/`) : [];
}

/** The pages go with the file of the run's first batch, which therefore waits for the others. */
export async function pagesDueWith(
  lake: Lake,
  stream: Stream,
  batch: string,
  file: string
): Promise<BlobInfo[] | string> {
  const [, run = '', number] = OF_A_RUN.exec(batch) ?? [];
  const pages = number === '1' ? await pagesOf(lake, stream, run) : [];
  const pull = pages[0]?.metadata.pull;
  if (pull === undefined) return [];
  if (!(await readLoggedRun(lake, pull, 'runs', run))) return 'The run of its pull has not ended.';
  const files = await blobsUnder(lake, `landing/${stream}/files/${run}-`);
  return files.every(({ path }) => path === file) ? pages : 'Other files of its run are kept.';
}
