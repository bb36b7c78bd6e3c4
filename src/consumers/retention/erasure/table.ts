// Erasure in the stream's table. It comes after `raw/`, so that nothing brings the rows back.

import { LakegateError } from '../../../base/errors/error.ts';
import { withClaim } from '../../../base/memory.ts';
import { resumeListing } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { AddFile } from '../../tables/delta/actions.ts';
import { inLake, mayHold, mayHoldEvent } from '../../tables/files.ts';
import type { ParquetFile } from '../../tables/parquet/read.ts';
import { eraseFromTable } from '../../tables/requests.ts';
import { FILE_WEIGHT } from '../../tables/sizes.ts';
import { readState } from '../../tables/state.ts';
import { readTable } from '../../tables/table.ts';
import { awaitsUpgrade, countRows, eraseAside } from '../../tables/upgrade/aside.ts';
import { curatedFolder, isOldFile } from '../../tables/upgrade/state.ts';
import type { Change, ErasureRecord, Phase } from './record.ts';
import { coverOf, ownersIn, withPlaces } from './scope.ts';

const COUNTED_FILES_A_STEP = 20;

export const eraseInTable: Phase = async (runtime, record) => {
  const { lake } = runtime;
  const { stream, place } = record;
  if (record.dryRun) return countInTable(runtime, record);
  if (place.isAside) {
    const page = await eraseAside(lake, stream, coverOf(stream, record), place.page);
    return page === undefined ? { phase: 'sinks' } : { place: { isAside: true, page } };
  }
  if (await isUpgrading(runtime, stream)) return undefined;
  const erased = await eraseFromTable(runtime, stream, record.erasure, record);
  if (erased === undefined) return undefined;
  // Their segment is deleted, or was still being written when the others were looked through.
  const events = withPlaces(record.events, erased.events ?? []);
  if (events?.length !== record.events?.length) return { events, phase: 'segments' };
  return { zoneRows: record.zoneRows + erased.rows, place: { isAside: true } };
};

/** Rows that are on their way from `curated/` are erased where they arrive. */
export async function isUpgrading(runtime: Runtime, stream: Stream): Promise<boolean> {
  if (!(await awaitsUpgrade(runtime, stream))) return false;
  const { trouble } = (await readState(runtime.lake, stream)).state;
  if (trouble === undefined) return true;
  const message = `The table's upgrade must end first, and it fails: ${trouble.reason ?? trouble.code}`;
  throw new LakegateError('state_unreadable', message);
}

async function countInTable({ lake }: Runtime, record: ErasureRecord): Promise<Change> {
  const { stream, place } = record;
  const rowsWith = (files: readonly ParquetFile[]): Promise<number> =>
    withClaim(FILE_WEIGHT, async () => {
      let rows = record.zoneRows;
      for (const file of files) rows += await countRows(lake, file, coverOf(stream, record));
      return rows;
    });
  const { snapshot } = await readTable(lake, stream);
  if (snapshot.version < 0) {
    const options = { cursor: place.page, limit: COUNTED_FILES_A_STEP };
    const { items, cursor: page } = await resumeListing(lake, curatedFolder(stream), options);
    const zoneRows = await rowsWith(items.filter(isOldFile));
    return page === undefined ? { zoneRows, phase: 'sinks' } : { zoneRows, place: { page } };
  }
  // The table has come into being since the count began in `curated/`.
  if (place.file === undefined && record.zoneRows > 0) return { zoneRows: 0 };
  const owners = ownersIn(stream, record);
  const isCandidate = (file: AddFile): boolean =>
    owners.some((path) => mayHold(file, path)) || mayHoldEvent(file, stream, record.ids);
  const left = [...snapshot.files.values()]
    .filter((file) => file.path > (place.file ?? '') && isCandidate(file))
    .sort((one, other) => (one.path < other.path ? -1 : 1));
  const next = left.slice(0, COUNTED_FILES_A_STEP);
  const zoneRows = await rowsWith(next.map((file) => inLake(stream, file)));
  const file = left.length > next.length ? next.at(-1)?.path : undefined;
  return file === undefined ? { zoneRows, phase: 'sinks' } : { zoneRows, place: { file } };
}
