import { isNewer, newestOf, withVersion } from '../../records/versions.ts';
import { type Item, type Send, sendTogether, type Tally } from '../sending.ts';
import { factsOf, latestOf, type Row, TOO_LARGE, type Version } from './row.ts';
import type { Held, IsStale, Packed, RecordStore } from './store.ts';
import { despiteRaces, removeRows, transactionsOf } from './transactions.ts';

export interface RecordItem extends Item {
  /** Or the reason why the record has none. */
  readonly row: Row | string;
  /** Its batch is superseded, so the row is to be removed. */
  readonly isWithdrawn: boolean;
}

type RowItem = Omit<RecordItem, 'row'> & { readonly row: Row };
type PackedItem = Packed<unknown> & { readonly key: string; readonly item: RowItem };

/** What an upsert must know beside the store. */
export interface Surroundings {
  readonly isStale: IsStale;
  /** Has a key's records offered again later. */
  refill(key: string): Promise<void>;
}

export function upserter(store: RecordStore, surroundings: Surroundings): Send<RecordItem> {
  return async (items, tally) => {
    for (const item of items) if (typeof item.row === 'string') tally.refused.set(item, item.row);
    const rows = items.filter(tally.isOpen) as RowItem[];
    const current = rows.filter(({ isWithdrawn }) => !isWithdrawn);
    const work = { ...surroundings, store, tally };
    // Only among those with a rank, or those without, does the newest make the others needless.
    await upsert(
      work,
      current.filter(({ row }) => !row.rank)
    );
    await upsert(
      work,
      current.filter(({ row }) => row.rank)
    );
    const withdrawn = rows.flatMap((item) => (item.isWithdrawn ? { ...item.row, item } : []));
    for (const transaction of transactionsOf(store, withdrawn)) {
      await removeRows(store, transaction);
      tally.deliver(transaction.map(({ item }) => item));
    }
  };
}

interface Upsert extends Surroundings {
  readonly store: RecordStore;
  readonly tally: Tally;
}

/** A batch takes a key once, so only its newest record goes. If that is refused, the next does. */
async function upsert(work: Upsert, items: RowItem[]): Promise<void> {
  const { store, tally } = work;
  for (let open = items; open.length > 0; open = open.filter(tally.isOpen)) {
    const newest = new Map<string, RowItem>();
    for (const item of open) {
      const other = newest.get(item.row.key);
      if (!other || isNewer(item.row, other.row)) newest.set(item.row.key, item);
    }
    const packed = [...newest].flatMap(([key, item]): PackedItem[] => {
      const form = store.pack(item.row);
      if (form === undefined) tally.refused.set(item, TOO_LARGE);
      return form ? [{ ...form, key, item }] : [];
    });
    for (const transaction of transactionsOf(store, packed, ({ bytes }) => bytes)) {
      await despiteRaces(store, transaction, (held) => upsertTogether(work, transaction, held));
    }
    tally.deliver(open.filter(({ row }) => tally.delivered.has(newest.get(row.key) as RowItem)));
  }
}

async function upsertTogether(
  work: Upsert,
  transaction: PackedItem[],
  held: Map<string, Held>
): Promise<void> {
  const { store, tally } = work;
  const bodies = new Map<RowItem, unknown>();
  for (const packed of transaction) {
    const { item, key } = packed;
    if (!tally.isOpen(item)) continue;
    const row = await rowAfter(work, item.row, held.get(key));
    const form = row === item.row ? packed : row && store.pack(row);
    if (form) bodies.set(item, form.body);
    else if (row) tally.refused.set(item, TOO_LARGE);
    else tally.deliver([item]);
  }
  await sendTogether([...bodies.keys()], tally, (some) =>
    store.write(
      some.map((item) => {
        const { key } = item.row;
        return { key, body: bodies.get(item), etag: held.get(key)?.etag };
      })
    )
  );
}

/** What the store is to hold once it has been offered a row. Undefined if that changes nothing. */
async function rowAfter(
  { store, isStale, refill }: Upsert,
  row: Row,
  stored: Held | undefined
): Promise<Row | undefined> {
  if (stored === undefined) return row;
  const { key, rule } = row;
  const { runnerUp } = stored;
  if (!runnerUp && !row.rank === !stored.rank && isNewer(row, stored)) return row;
  // It is about to be removed, and the key's other versions are then offered again.
  if (await isStale(stored)) return row;
  const counts = runnerUp && !(await isStale({ ...runnerUp, rule }));
  const before = latestOf(counts ? [stored, runnerUp] : [stored]);
  const after = withVersion(before, row);
  if (after === before) return undefined;
  const newest = newestOf(after) as Version;
  const other = newest === after.ranked ? after.unranked : after.ranked;
  const beside = { rule, runnerUp: other && factsOf(other) };
  if (newest === row) return other ? { ...row, ...beside } : row;
  if (newest.isDeleted) return { ...factsOf(newest), key, json: '', ...beside };
  if (newest === stored) {
    // If the row has changed since, the write fails by its ETag.
    const { headers, json = '' } = (await store.get(key)) ?? {};
    return { ...factsOf(stored), key, headers, json, ...beside };
  }
  // The runner-up is now the newest, and the store does not have its record.
  await refill(key);
  return row;
}
