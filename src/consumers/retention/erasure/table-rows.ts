// Edits the rows of the stream's table. This looks for them, and the table's own job takes them out.

import { hasCode } from '../../../base/errors/error.ts';
import { withClaim } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import type { BlobInfo, Lake, Page } from '../../../lake/lake.ts';
import { nextBlobs, resumeListing } from '../../../lake/pages.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { landingKey } from '../../records/landing.ts';
import { tableFolder } from '../../tables/delta/actions.ts';
import { mayHoldRecordOf } from '../../tables/files.ts';
import { readRows } from '../../tables/parquet/read.ts';
import { eraseFromTable } from '../../tables/requests.ts';
import { FILE_WEIGHT, ROWS_SCANNED } from '../../tables/sizes.ts';
import { readTable, schemaOf } from '../../tables/table.ts';
import { eraseAside } from '../../tables/upgrade/aside.ts';
import { asideFolder, curatedFolder } from '../../tables/upgrade/state.ts';
import { type Edit, editOf } from './edit.ts';
import { type BlobEdit, logEdit } from './edit-log.ts';
import { type ErasureRecord, noted } from './record.ts';
import { lookOf, type Scan, type Scanned } from './scan.ts';
import { rowEditor } from './scope.ts';

const FILES_A_STEP = 200;
/** As they are stored, so compressed. */
const BYTES_A_STEP = 4 * MIB;
const LOG = '/_delta_log/';

/** In the order of the stages. After them come the table's job, and the files that were set aside. */
const FOLDERS = [tableFolder, asideFolder, curatedFolder];

export const scanTable: Scan = async (runtime, record, edit) => {
  const { lake } = runtime;
  const { stream, place, dryRun, hasEdited, upTo } = record;
  const { stage = 0 } = place;
  const folder = FOLDERS[stage];
  if (folder) return scanFiles(runtime, record, edit, folder(stream));
  if (dryRun || !hasEdited) return {};
  if (place.isAside) {
    const page = await eraseAside(lake, stream, () => false, place.page, rowEditor(record, edit));
    return { next: page === undefined ? undefined : { ...place, page } };
  }
  const scope = { ids: [], batches: [], upTo, edits: record.erasure };
  const erased = await eraseFromTable(runtime, stream, lookOf(record), scope);
  if (erased === undefined) return undefined;
  return { change: { zoneRows: record.zoneRows + erased.rows }, next: { stage, isAside: true } };
};

/** By the folder and not by the log: old files count too, and a merge then hides no row. */
async function scanFiles(
  runtime: Runtime,
  record: ErasureRecord,
  edit: Edit,
  folder: string
): Promise<Scanned> {
  const { lake, config } = runtime;
  const { stream, place, dryRun } = record;
  const { stage = 0 } = place;
  const table = await readTable(lake, stream);
  const { files } = table.snapshot;
  const { onlyKeys } = edit;
  const settings = settingsOf(config, stream);
  const list = (cursor?: string): Promise<Page<BlobInfo>> =>
    resumeListing(lake, folder, { cursor, limit: FILES_A_STEP });
  const { items, cursor: page } = await nextBlobs(list, place.page, BYTES_A_STEP);
  let { zoneRows, oldCopies } = record;
  let isFound = false;
  let next: Scanned['next'] = page === undefined ? { stage: stage + 1 } : { stage, page };
  let scanned = 0;
  let forBounds: Edit | undefined;
  for (const file of items) {
    const { path } = file;
    if (path.includes(LOG) && record.look === 1 && !record.hasEdited && !isFound) {
      // Bounds mix the values of many rows, so no key may be learnt from them.
      forBounds ??= await editOf(runtime, record);
      isFound = await isInLog(lake, file, forBounds);
      oldCopies ||= isFound;
    }
    if (path.includes(LOG) || !path.endsWith('.parquet') || path < (place.file ?? '')) continue;
    const entry = files.get(path.slice(folder.length));
    const isLive = entry !== undefined || folder === curatedFolder(stream);
    if (entry && !mayHoldRecordOf(entry, schemaOf(table), settings, onlyKeys)) continue;
    // The purge takes every old file, whatever it holds.
    if (onlyKeys && !isLive && record.hasEdited) continue;
    const from = path === place.file ? place.rows : 0;
    const found = await withClaim(FILE_WEIGHT, () => rowsIn(lake, record, edit, file, from)).catch(
      (thrown) => {
        // A write that broke off can leave a file that is none.
        const isVoid = !isLive && hasCode(thrown, 'state_unreadable');
        if (isVoid || thrown instanceof BlobChanged) return undefined;
        throw thrown;
      }
    );
    scanned++;
    isFound ||= !!found?.count;
    oldCopies ||= !isLive && !!found?.count;
    if (dryRun && isLive) zoneRows += found?.count ?? 0;
    if (found?.rows !== undefined) {
      next = { ...place, file: path, rows: found.rows };
      break;
    }
  }
  const hasFound = record.hasFound || isFound;
  const hasEdited = record.hasEdited || isFound;
  return {
    change: { ...noted(record, { scanned }), zoneRows, oldCopies, hasFound, hasEdited },
    next,
  };
}

/** `rows` is how far it has read, if there is more. */
async function rowsIn(
  lake: Lake,
  record: ErasureRecord,
  edit: Edit,
  file: BlobInfo,
  from = 0
): Promise<{ count: number; rows: number | undefined }> {
  const edited = rowEditor(record, edit);
  const origins = new Map<string, BlobEdit>();
  let [count, read] = [0, 0];
  for await (const rows of readRows(lake, file, from, true)) {
    for (const row of rows) {
      const after = edited(row);
      if (after === row) continue;
      count++;
      const { path, received, ordinal } = row;
      const origin = origins.get(landingKey(row)) ?? { path, received, gaps: [] };
      if (after === undefined) origins.set(landingKey(row), origin);
      if (after === undefined) origin.gaps.push(ordinal);
    }
    read += rows.length;
    if (read >= ROWS_SCANNED) break;
  }
  // Where retention has deleted the blob, nothing else tells which of its rows were erased.
  for (const origin of record.dryRun ? [] : origins.values()) await logEdit(lake, record, origin);
  return { count, rows: read >= ROWS_SCANNED ? from + read : undefined };
}

/** A commit's statistics outlive the file that they describe. */
async function isInLog(lake: Lake, { path, size }: BlobInfo, edit: Edit): Promise<boolean> {
  if (!path.endsWith('.json')) return false;
  return withClaim(4 * size, async () => {
    const text = new TextDecoder().decode((await lake.read(path))?.bytes);
    const adds = text.split('\n').filter((line) => line.startsWith('{"add"'));
    return adds.some((line) => {
      const { minValues = {}, maxValues = {} } = JSON.parse(JSON.parse(line).add.stats ?? '{}');
      return [minValues, maxValues].some((bounds) =>
        edit.record(Buffer.from(JSON.stringify(bounds)), 'stored')
      );
    });
  });
}
