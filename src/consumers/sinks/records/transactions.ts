import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { hasStatus, SinkFailure } from '../failure.ts';
import { batchesOf } from '../sending.ts';
import type { Row } from './row.ts';
import type { Change, Held, IsStale, RecordStore } from './store.ts';

/** What a conditional write answers when another has changed the row. 449 is Cosmos DB's own. */
const RACE_STATUSES = [404, 409, 412, 449];
const MAX_RACES = 5;

type Placed = Pick<Row, 'key' | 'partition'>;

export const versionsOf = (
  store: RecordStore,
  transaction: readonly Placed[]
): Promise<Map<string, Held>> =>
  store.versions([...new Set(transaction.map(({ key }) => key))], transaction[0]?.partition);

/** Looks the keys up and runs `write`, both again whenever another writer comes between. */
export async function despiteRaces(
  store: RecordStore,
  rows: readonly Placed[],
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
export function transactionsOf<Each extends Placed>(
  store: RecordStore,
  items: readonly Each[],
  sizeOf: (item: Each) => number = () => 0
): Each[][] {
  const partitions = new Map<string, Each[]>();
  for (const item of items.toSorted((a, b) => Number(a.key > b.key) - Number(a.key < b.key))) {
    const name = item.partition ?? store.partitionOf(item.key);
    const members = partitions.get(name) ?? [];
    members.push(item);
    partitions.set(name, members);
  }
  return [...partitions.values()].flatMap((each) => batchesOf(each, store.maxBatchBytes, sizeOf));
}

/**
 * Removes a transaction's keys where the row still comes from the same blob, or is the same event, so
 * that a newer record stays. With `isStale`, so does one that has been written anew.
 */
export function removeRows(
  store: RecordStore,
  rows: readonly (Placed & Pick<Row, 'path' | 'received' | 'ordinal'>)[],
  isStale?: IsStale
): Promise<void> {
  return despiteRaces(store, rows, async (held) => {
    const changes: Change[] = [];
    for (const [key, stored] of held) {
      const { path, received, ordinal, etag } = stored;
      const isSame = rows.some(
        (row) =>
          row.key === key &&
          row.path === path &&
          row.received === received &&
          (row.ordinal === ordinal || !isSegment(path))
      );
      if (isSame && (!isStale || (await isStale(stored)))) changes.push({ key, etag });
    }
    if (changes.length > 0) await store.write(changes, rows[0]?.partition);
  });
}
