import { isNewer } from '../../records/versions.ts';
import { type Item, type Send, sendTogether, type Tally } from '../sending.ts';
import { type Row, TOO_LARGE } from './row.ts';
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

export function upserter(store: RecordStore, isStale: IsStale): Send<RecordItem> {
  return async (items, tally) => {
    for (const item of items) if (typeof item.row === 'string') tally.refused.set(item, item.row);
    const rows = items.filter(tally.isOpen) as RowItem[];
    const current = rows.filter(({ isWithdrawn }) => !isWithdrawn);
    await upsert({ store, isStale, tally }, current);
    const withdrawn = rows.flatMap((item) => (item.isWithdrawn ? { ...item.row, item } : []));
    for (const transaction of transactionsOf(store, withdrawn)) {
      await removeRows(store, transaction);
      tally.deliver(transaction.map(({ item }) => item));
    }
  };
}

interface Upsert {
  readonly store: RecordStore;
  readonly isStale: IsStale;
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
  { store, isStale, tally }: Upsert,
  transaction: PackedItem[],
  held: Map<string, Held>
): Promise<void> {
  const bodies = new Map(transaction.map(({ item, body }) => [item, body]));
  const open = [...bodies.keys()].filter(tally.isOpen);
  for (const item of open) {
    const stored = held.get(item.row.key);
    if (stored === undefined || isNewer(item.row, stored)) continue;
    // A stale row is about to be removed, so it outranks nothing.
    if (!(await isStale(stored))) tally.deliver([item]);
  }
  await sendTogether(open.filter(tally.isOpen), tally, (some) =>
    store.write(
      some.map((item) => {
        const { key } = item.row;
        return { key, body: bodies.get(item), etag: held.get(key)?.etag };
      })
    )
  );
}
