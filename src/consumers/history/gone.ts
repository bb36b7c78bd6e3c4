// The records of blobs that retention has deleted are read from the table, which keeps them.

import { hasCode } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { landingKey } from '../records/landing.ts';
import type { LandedRecord } from '../records/read.ts';
import { inLake, mayHold } from '../tables/files.ts';
import { readRows } from '../tables/parquet/read.ts';
import { readChangedTable } from '../tables/table.ts';

const READING_BYTES = 8 * MIB;

export interface GoneBlob {
  readonly path: string;
  readonly received: string;
}

/** Calls `use` for each of their rows, in no fixed order. Each file is read once for all of them. */
export async function eachRowOf<Blob extends GoneBlob>(
  lake: Lake,
  stream: Stream,
  blobs: readonly Blob[],
  use: (row: LandedRecord, blob: Blob) => void
): Promise<void> {
  if (blobs.length === 0) return;
  const wanted = new Map(blobs.map((blob) => [landingKey(blob), blob]));
  for (const file of (await readChangedTable(lake, stream)).snapshot.files.values()) {
    if (!blobs.some(({ path }) => mayHold(file, path))) continue;
    const read = async (): Promise<void> => {
      for await (const rows of readRows(lake, inLake(stream, file))) {
        for (const row of rows) {
          const blob = wanted.get(landingKey(row));
          if (blob) use(row, blob);
        }
      }
    };
    await withClaim(READING_BYTES, read).catch((thrown) => {
      if (!hasCode(thrown, 'state_unreadable')) throw thrown;
      console.log(JSON.stringify({ task: 'history', stream, unreadable: file.path }));
    });
  }
}
