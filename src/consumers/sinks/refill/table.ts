// The table holds every version, also of the blobs that retention has deleted.

import { sha256 } from '../../../lake/digest.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { LandedRecord } from '../../records/read.ts';
import { type AddFile, parseStatistics } from '../../tables/delta/actions.ts';
import { batchOfFile, inLake, latestIn } from '../../tables/files.ts';
import { readRows } from '../../tables/parquet/read.ts';
import { ROWS_SCANNED } from '../../tables/sizes.ts';
import type { Table } from '../../tables/table.ts';
import type { TablePlace } from './state.ts';

const STEP_FILES = 20;

export interface Reader {
  /** Whether none of this batch's rows are wanted. */
  passesOver(batch: string): Promise<boolean>;
  /** False when it has no room, and the record must wait for the next step. */
  take(record: LandedRecord): Promise<boolean>;
}

const digestOf = ({ path }: AddFile): string => sha256(path).slice(0, 12);

/**
 * One step's share of the live files, since an erasure may have replaced others. A file that took the
 * place of some that were read is read too. Undefined at the end.
 */
export async function readOn(
  lake: Lake,
  stream: Stream,
  { snapshot, sequence }: Table,
  { end, done: before, open }: TablePlace = { end: sequence, done: [] },
  reader: Reader
): Promise<TablePlace | undefined> {
  const live = new Map([...snapshot.files.values()].map((file) => [digestOf(file), file]));
  const done = new Set(before.filter((name) => live.has(name)));
  // The latest first, so that a row is seldom written twice.
  const left = [...live]
    .filter(([name]) => !done.has(name))
    .sort(
      ([a, x], [b, y]) => +(b === open?.file) - +(a === open?.file) || latestIn(y) - latestIn(x)
    );
  let files = 0;
  let scanned = 0;
  for (const [name, file] of left) {
    if (Number(parseStatistics(file.stats).minValues?._sequence) >= end) continue;
    if (files++ === STEP_FILES) return { end, done: [...done] };
    const batch = batchOfFile(file);
    if (batch === undefined || !(await reader.passesOver(batch))) {
      let rows = name === open?.file ? open.rows : 0;
      for await (const records of readRows(lake, inLake(stream, file), rows)) {
        for (const record of records) {
          if (scanned++ === ROWS_SCANNED || !(await reader.take(record))) {
            return { end, done: [...done], open: { file: name, rows } };
          }
          rows++;
        }
      }
    }
    done.add(name);
  }
  return undefined;
}
