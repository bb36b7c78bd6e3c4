// Edits the rows in the stream's record sinks.

import pMap from 'p-map';
import type { Page } from '../../../lake/lake.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { isNewer } from '../../records/versions.ts';
import { recordTargetsOf, storeOf } from '../../sinks/records/access.ts';
import { type Row, rowMaker } from '../../sinks/records/row.ts';
import type { RecordStore } from '../../sinks/records/store.ts';
import { despiteRaces, removeRows, transactionsOf } from '../../sinks/records/transactions.ts';
import { AT_ONCE } from '../blobs.ts';
import { deliveriesEnd } from './copies.ts';
import type { Edit } from './edit.ts';
import { noted } from './record.ts';
import { keepKeys, type Scan } from './scan.ts';
import { lastEventTime, rowEditor } from './scope.ts';

const RECORDS_A_STEP = 1000;
const KEYS_A_STEP = 100;

export const scanSinks: Scan = async (runtime, record, edit) => {
  const { config } = runtime;
  const { stream, dryRun, place } = record;
  const { sinks = [], page } = place;
  const target = recordTargetsOf(config, stream).find(({ sink }) => !sinks.includes(sink));
  if (target === undefined) return {};
  if (!dryRun && record.hasEdited && page === undefined) {
    const quiet = place.quiet ?? (await deliveriesEnd(runtime, target));
    if (+runtime.now() < quiet) return place.quiet ? undefined : { next: { sinks, quiet } };
  }
  const store = await storeOf(runtime, stream, target.sink);
  const { items, cursor } = await nextRows(store, edit, page);
  const edited = rowEditor(record, edit);
  const rowOf = rowMaker(settingsOf(config, stream));
  const removed: Row[] = [];
  let count = 0;
  for (const row of items) {
    const before = { ...row, id: row.event ?? row.key, digest: '', json: Buffer.from(row.json) };
    const isTheirs =
      edit.removesKey?.(row.key) && Date.parse(row.received) <= lastEventTime(record);
    // A tombstone has no record, but it has its key.
    const after = isTheirs ? undefined : row.isDeleted ? before : edited(before);
    if (after === before) continue;
    count++;
    const next = after && !dryRun ? rowOf(after) : undefined;
    const isKept =
      typeof next === 'object' &&
      (await put(
        store,
        next.key === row.key ? { ...row, json: next.json, rank: next.rank } : next
      ));
    // A key that is hashed now has another row.
    if (!isKept || next.key !== row.key) removed.push(row);
  }
  if (!dryRun) {
    await keepKeys(runtime, record, edit);
    for (const transaction of transactionsOf(store, removed)) await removeRows(store, transaction);
  }
  const change = {
    ...noted(record, { scanned: 1 }),
    sinkRecords: record.sinkRecords + count,
    hasFound: record.hasFound || count > 0,
  };
  return { change, next: cursor ? { sinks, page: cursor } : { sinks: [...sinks, target.sink] } };
};

async function nextRows(store: RecordStore, { onlyKeys }: Edit, page?: string): Promise<Page<Row>> {
  if (onlyKeys === undefined) return store.page(page, RECORDS_A_STEP);
  const from = Number(page) || 0;
  const to = from + KEYS_A_STEP;
  const rows = await pMap(onlyKeys.slice(from, to), (key) => store.get(key), AT_ONCE);
  const items = rows.filter((row) => row !== undefined);
  return { items, cursor: to < onlyKeys.length ? String(to) : undefined };
}

/** Over its own version, or an older one. False if the store cannot hold it. */
async function put(store: RecordStore, row: Row): Promise<boolean> {
  const { key } = row;
  const packed = store.pack(row);
  if (packed === undefined) return false;
  await despiteRaces(store, [row], async (versions) => {
    const held = versions.get(key);
    if (held && isNewer(held, row)) return;
    await store.write([{ key, etag: held?.etag, body: packed.body }]);
  });
  return true;
}
