import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { BlobChanged } from '../../lake/errors.ts';
import type { BlobInfo, Lake, Page } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { type RowOrigin, readOrigins } from './parquet/read.ts';
import { zoneFolder } from './state.ts';

/** Erasure may write each of them again, within a step's 30 seconds of CPU. */
const FILES_A_PAGE = 20;

/** One page of a stream's Parquet files. */
export async function zoneFiles(
  lake: Lake,
  stream: Stream,
  cursor: string | undefined
): Promise<Page<BlobInfo>> {
  const page = await lake.list(zoneFolder(stream), { cursor, limit: FILES_A_PAGE });
  return { ...page, items: page.items.filter(({ metadata }) => metadata.step !== undefined) };
}

/** Where each row of a file came from: up to about 60,000 rows. None if the file is gone. */
export async function originsInFile(lake: Lake, path: string): Promise<RowOrigin[]> {
  return (await withFile(lake, path, (blob) => readOrigins(lake, blob))) ?? [];
}

/** Runs `use` on the file's current version, and again whenever that changes under it. */
export function withFile<Result>(
  lake: Lake,
  path: string,
  use: (blob: BlobInfo) => Promise<Result>
): Promise<Result | undefined> {
  return retryConflicts(async () => {
    const blob = await lake.head(path);
    try {
      return blob && (await use(blob));
    } catch (thrown) {
      if (thrown instanceof BlobChanged) return CONFLICT;
      throw thrown;
    }
  });
}
