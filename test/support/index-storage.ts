import type { Blobs, IndexStorage } from '../../src/stream/events/index/storage.ts';
import { alarmStorage } from './alarms.ts';

/** A Durable Object's storage with the rows of an index of ids. A failed transaction is undone. */
export function indexStorage() {
  const base = alarmStorage();
  const rows = new Map<number, Uint8Array>();
  const keysIn = (from: number, to: number) =>
    [...rows.keys()].filter((key) => key >= from && key < to).sort((a, b) => a - b);
  const blobs: Blobs = {
    get: (key) => rows.get(key)?.slice(),
    put: (key, value) => void rows.set(key, new Uint8Array(value)),
    range: (from, to) => keysIn(from, to).map((key) => [key, new Uint8Array(rows.get(key) ?? [])]),
    deleteRange: (from, to, limit) =>
      keysIn(from, to)
        .slice(0, limit)
        .filter((key) => rows.delete(key)).length,
    clear: () => rows.clear(),
  };
  const { deleteAll } = base;
  const storage = Object.assign(base, {
    rows,
    blobs,
    transaction<Result>(work: () => Result): Result {
      const undo = [restorerOf(rows), restorerOf(base.values)];
      try {
        return work();
      } catch (error) {
        for (const restore of undo) restore();
        throw error;
      }
    },
    async deleteAll() {
      rows.clear();
      await deleteAll();
    },
  });
  return storage as typeof storage & IndexStorage;
}

function restorerOf<Key, Value>(map: Map<Key, Value>) {
  const saved = [...map];
  return () => {
    map.clear();
    for (const [key, value] of saved) map.set(key, value);
  };
}
