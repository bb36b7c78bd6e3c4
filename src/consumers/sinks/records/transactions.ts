import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { hasStatus, SinkFailure } from '../failure.ts';
import { batchesOf } from '../sending.ts';
import type { Row } from './row.ts';
import type { Held, RecordStore } from './store.ts';

/** What a conditional write answers when another has changed the row. 449 is Cosmos DB's own. */
const RACE_STATUSES = [404, 409, 412, 449];
const MAX_RACES = 5;

export const versionsOf = (
  store: RecordStore,
  transaction: readonly Pick<Row, 'key'>[]
): Promise<Map<string, Held>> => store.versions([...new Set(transaction.map(({ key }) => key))]);

/** Looks the keys up and runs `write`, both again whenever another writer comes between. */
export async function despiteRaces(
  store: RecordStore,
  rows: readonly Pick<Row, 'key'>[],
  write: (held: Map<string, Held>) => Promise<void>
): Promise<void> {
  const attempt = async (): Promise<unknown> => {
    // A 404 to this is no race: the table or container is missing.
    const held = await versionsOf(store, rows);
    try {
      return await write(held);
    } catch (thrown) {
      if (hasStatus(thrown, ...RACE_STATUSES)) return CONFLICT;
      throw thrown;
    }
  };
  const tooBusy = (): Error => new SinkFailure('Another writer keeps changing the same rows.');
  await retryConflicts(attempt, { attempts: MAX_RACES, tooBusy });
}

/** The transactions that can each be looked up and written together, in the order of their keys. */
export function transactionsOf<Each extends { readonly key: string }>(
  store: RecordStore,
  items: readonly Each[],
  sizeOf: (item: Each) => number = () => 0
): Each[][] {
  const partitions = new Map<string, Each[]>();
  for (const item of items.toSorted((a, b) => Number(a.key > b.key) - Number(a.key < b.key))) {
    const name = store.partitionOf(item.key);
    const members = partitions.get(name) ?? [];
    members.push(item);
    partitions.set(name, members);
  }
  return [...partitions.values()].flatMap((each) => batchesOf(each, store.maxBatchBytes, sizeOf));
}

/** Removes a transaction's keys where the row still comes from the same blob, or is the same event, so that a newer record stays. */
export function removeRows(
  store: RecordStore,
  rows: readonly Pick<Row, 'key' | 'path' | 'received' | 'ordinal'>[]
): Promise<void> {
  return despiteRaces(store, rows, async (held) => {
    const changes = [...held].flatMap(([key, { path, received, ordinal, etag }]) =>
      rows.some(
        (row) =>
          row.key === key &&
          row.path === path &&
          row.received === received &&
          (row.ordinal === ordinal || !isSegment(path))
      )
        ? { key, etag }
        : []
    );
    if (changes.length > 0) await store.write(changes);
  });
}
