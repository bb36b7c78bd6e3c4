import type { KeyValues } from '../../../operations/jobs/alarm.ts';

/** Byte strings under whole numbers. A range starts at `from` and stops before `to`. */
export interface Blobs {
  /** The bytes are the caller's own, and start their buffer. */
  get(key: number): Uint8Array | undefined;
  put(key: number, value: Uint8Array): void;
  /** In order of key. */
  range(from: number, to: number): Iterable<[key: number, value: Uint8Array]>;
  /** Deletes up to `limit`, and gives how many. */
  deleteRange(from: number, to: number, limit: number): number;
  clear(): void;
}

export interface IndexStorage {
  readonly kv: KeyValues;
  readonly blobs: Blobs;
  transaction<Result>(work: () => Result): Result;
}

export function sqlIndexStorage(storage: DurableObjectStorage): IndexStorage {
  return {
    kv: storage.kv,
    blobs: sqlBlobs(storage.sql),
    transaction: (work) => storage.transactionSync(work),
  };
}

/** Key-value storage is a table without row ids, which loads whole large rows to compare keys. */
export function sqlBlobs(sql: SqlStorage): Blobs {
  let hasTable = false;
  function exec<Row extends SqlStorageValue[]>(
    query: string,
    ...values: unknown[]
  ): IterableIterator<Row> {
    if (!hasTable)
      sql.exec('CREATE TABLE IF NOT EXISTS blobs (key INTEGER PRIMARY KEY, value BLOB)');
    hasTable = true;
    return sql.exec(query, ...values).raw<Row>();
  }
  const inRange = 'FROM blobs WHERE key >= ? AND key < ? ORDER BY key';
  return {
    get(key) {
      const [row] = [...exec<[ArrayBuffer]>('SELECT value FROM blobs WHERE key = ?', key)];
      return row && new Uint8Array(row[0]);
    },
    put(key, value) {
      exec('INSERT OR REPLACE INTO blobs VALUES (?, ?)', key, value);
    },
    *range(from, to) {
      const rows = exec<[number, ArrayBuffer]>(`SELECT key, value ${inRange}`, from, to);
      for (const [key, value] of rows) yield [key, new Uint8Array(value)];
    },
    deleteRange(from, to, limit) {
      const query = `DELETE FROM blobs WHERE key IN (SELECT key ${inRange} LIMIT ?) RETURNING key`;
      return [...exec(query, from, to, limit)].length;
    },
    clear() {
      sql.exec('DROP TABLE IF EXISTS blobs');
      hasTable = false;
    },
  };
}
