import { Claim, withMemory } from '../../base/memory.ts';
import { BlobChanged } from '../../lake/errors.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { withFile, zoneFiles } from './files.ts';
import { type RowOrigin, readOrigins, readRows } from './parquet/read.ts';
import { writeParquet } from './parquet/write.ts';
import { readState, writeState } from './state.ts';
import { carryOut, parquetOptions } from './steps/carry-out.ts';
import { STEP_BYTES, type Step, writingBytes } from './steps/step.ts';

/** Where an erasure stands. It can be stored. */
export interface ErasureCursor {
  /** The plan that must be complete before the files are looked through. */
  readonly awaits?: number;
  readonly page?: string;
}

export interface Erasure {
  readonly rows: number;
  readonly files: readonly string[];
  /** Call again with it. The erasure is complete when there is none. */
  readonly cursor?: ErasureCursor | undefined;
}

/**
 * Takes the rows that `matches` out of the next page of a stream's files. Remove their blobs from
 * `raw/` first: then no compaction, running or later, can bring them back.
 */
export function eraseFromQueryZone(
  runtime: Runtime,
  stream: Stream,
  matches: (row: RowOrigin) => boolean,
  cursor: ErasureCursor = {}
): Promise<Erasure> {
  return withMemory(async () => {
    const step = { runtime, stream, held: new Claim() };
    const awaits =
      cursor.page === undefined ? await finishCompaction(step, cursor.awaits) : undefined;
    if (awaits !== undefined) return { rows: 0, files: [], cursor: { awaits } };

    const page = await zoneFiles(runtime.lake, stream, cursor.page);
    if (page.items.length > 0) await step.held.growTo(writingBytes(STEP_BYTES));
    const files: string[] = [];
    let rows = 0;
    for (const { path } of page.items) {
      const erased = await withFile(runtime.lake, path, (blob) => eraseIn(step, blob, matches));
      if (erased) files.push(path);
      rows += erased ?? 0;
    }
    return { rows, files, cursor: page.cursor === undefined ? undefined : { page: page.cursor } };
  });
}

/**
 * A compaction may hold records that it read before they were removed. One with no stored plan is
 * made to start over, and a stored plan is completed. Returns the plan to wait for, if any.
 */
async function finishCompaction(
  step: Step,
  awaits: number | undefined
): Promise<number | undefined> {
  const { runtime, stream } = step;
  const stored = await readState(runtime.lake, stream);
  const { state } = stored;
  if (awaits !== undefined && state.step > awaits) return undefined;
  const change = state.plan ? await carryOut(step, stored) : { updated: state.updated };
  const isWritten = change !== undefined && (await writeState(runtime, stream, stored, change));
  return isWritten && !state.plan ? undefined : state.step;
}

/** A file that loses all its rows stays, empty: removing it could race with rows being added. */
async function eraseIn(
  { runtime: { lake }, stream }: Step,
  blob: BlobInfo,
  matches: (row: RowOrigin) => boolean
): Promise<number> {
  const origins = await readOrigins(lake, blob);
  const count = origins.filter(matches).length;
  if (count === 0) return 0;
  const kept = count === origins.length ? [] : await readRows(lake, blob);
  const { columns } = (await readState(lake, stream)).state;
  const bytes = writeParquet(
    kept.filter((row) => !matches(row)),
    columns
  );
  const options = parquetOptions(blob.metadata.step as string);
  if (await lake.replace(blob.path, bytes, options, blob.etag)) return count;
  throw new BlobChanged();
}
