// Edits the rows in the stream's record sinks.

import pMap from 'p-map';
import type { Page } from '../../../lake/lake.ts';
import type { StreamSettings } from '../../../operations/config/schema.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyReader, recordOfKey } from '../../../pipeline/key.ts';
import { newestOf } from '../../records/versions.ts';
import { recordTargetsOf, storeOf } from '../../sinks/records/access.ts';
import { factsOf, latestOf, type Row, rowMaker, type Version } from '../../sinks/records/row.ts';
import type { RecordStore } from '../../sinks/records/store.ts';
import { despiteRaces, removeRows, transactionsOf } from '../../sinks/records/transactions.ts';
import { refillAfter } from '../../sinks/refill/plan.ts';
import { AT_ONCE } from '../blobs.ts';
import { deliveriesEnd } from './copies.ts';
import type { Edit } from './edit.ts';
import { type ErasureRecord, noted } from './record.ts';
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
  const edited = sinkRowEditor(record, edit, settingsOf(config, stream));
  const edits = items.flatMap((row) => {
    const next = edited(row);
    return next === row ? [] : { row, next };
  });
  if (!dryRun) {
    await keepKeys(runtime, record, edit);
    // A key that is hashed now may have a row already, and the refill settles which is newer.
    const keys = edits.flatMap(({ row, next }) =>
      record.redacts && !(next && isSameVersion(row, next)) ? [row.key, next?.key ?? row.key] : []
    );
    await refillAfter(runtime, target, { erasure: record.erasure, keys }, () =>
      carryOut(store, edits)
    );
  }
  // A refill may bring back a tombstone whose key was only thought to change, at every look.
  const isFound = edits.some(({ row }) => !(row.isDeleted && record.redacts));
  const change = {
    ...noted(record, { scanned: 1 }),
    sinkRecords: record.sinkRecords + edits.length,
    hasFound: record.hasFound || isFound,
  };
  return { change, next: cursor ? { sinks, page: cursor } : { sinks: [...sinks, target.sink] } };
};

/** Gives a row itself if it stays as it is, and undefined if it goes. */
function sinkRowEditor(
  record: ErasureRecord,
  edit: Edit,
  settings: StreamSettings
): (row: Row) => Row | undefined {
  const edited = rowEditor(record, edit);
  const rowOf = rowMaker(settings);
  const keyOf = keyReader(settings);

  /** It has no record, but its key tells a part of one, which may have come in Debezium's envelope. */
  const tombstone = (row: Row): Row | undefined => {
    const own = recordOfKey(settings, row.key);
    if (own === undefined) return row;
    const changes = [
      { op: 'd', before: own },
      { op: 'u', after: own },
    ];
    for (const form of [own, ...changes, ...changes.map((payload) => ({ payload }))]) {
      const before = { received: row.received, json: Buffer.from(JSON.stringify(form)) };
      const after = edited(before);
      const key = after === before ? row.key : after && keyOf?.(after.json);
      if (key !== row.key)
        return key === undefined ? undefined : { ...factsOf(row), ...besides(row), key, json: '' };
    }
    return row;
  };

  return (row) => {
    if (edit.removesKey?.(row.key) && Date.parse(row.received) <= lastEventTime(record)) return;
    if (row.isDeleted) return record.redacts ? tombstone(row) : row;
    const before = { ...row, id: row.event ?? row.key, digest: '', json: Buffer.from(row.json) };
    const after = edited(before);
    if (after === before) return row;
    const next = after && rowOf(after);
    if (typeof next !== 'object') return undefined;
    return isSameVersion(row, next) ? { ...next, ...besides(row) } : next;
  };
}

/** A listed row has the store's own members too, which must not be written back. */
const besides = ({ rule, runnerUp }: Row): Partial<Row> => ({ rule, runnerUp });

const isSameVersion = (a: Row, b: Row): boolean =>
  a.key === b.key && a.rank === b.rank && !a.isDeleted === !b.isDeleted;

async function carryOut(
  store: RecordStore,
  edits: readonly { row: Row; next: Row | undefined }[]
): Promise<void> {
  const removed: Row[] = [];
  for (const { row, next } of edits) {
    const isKept = next !== undefined && (await put(store, next));
    if (!isKept || next.key !== row.key) removed.push(row);
  }
  for (const transaction of transactionsOf(store, removed)) await removeRows(store, transaction);
}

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
    if (held && !isSamePlace(held, row) && newestOf(latestOf([held, row])) === held) return;
    await store.write([{ key, etag: held?.etag, body: packed.body }]);
  });
  return true;
}

const isSamePlace = (a: Version, b: Version): boolean =>
  a.path === b.path && a.ordinal === b.ordinal && a.received === b.received;
