import pMap from 'p-map';
import type { Page } from '../../../lake/lake.ts';
import { nameOf } from '../../../lake/paths.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { SettingsOf } from '../../../operations/config/settings/sinks.ts';
import { type Access, sasUrlOf } from '../secrets.ts';
import { CONCURRENCY } from '../sending.ts';
import { type Entity, entityOf, rowOf, VERSION_COLUMNS, versionOf } from './entity.ts';
import type { Row } from './row.ts';
import type { Change, Held, Packed, RecordStore } from './store.ts';
import { rowKeyIs, TableClient } from './table-client.ts';

/** A range may hold other rows between the wanted ones. */
const RANGE_ROWS_A_KEY = 3;
const PAGE_LENGTH = 2 ** 20;

/** A stream is one partition of the table. */
export class TableStore implements RecordStore<Entity> {
  /** Of a batch's 4 MiB, each row's headers take some. */
  readonly maxBatchBytes = 3_000_000;
  readonly #client: TableClient;

  constructor(settings: SettingsOf<'table'>, stream: Stream, access: Access) {
    const url = sasUrlOf(access, settings.sasUrl, 'table');
    this.#client = new TableClient(url, stream.replace('/', ':'), access.link);
  }

  partitionOf(): string {
    return this.#client.partition;
  }

  pack(row: Row): Packed<Entity> | undefined {
    return entityOf(row, this.#client.partition, nameOf(row.key));
  }

  /** A filter with `or` scans the partition, so this reads a range, and then what lies past it. */
  async versions(keys: readonly string[]): Promise<Map<string, Held>> {
    const names = keys.map(nameOf).sort();
    const select = ['RowKey', 'lg_key', ...VERSION_COLUMNS];
    const range = [rowKeyIs('ge', names[0] as string), rowKeyIs('le', names.at(-1) as string)];
    const found = await this.#client.query(range, RANGE_ROWS_A_KEY * names.length, select);
    const last = found.hasMore ? found.rows.at(-1)?.RowKey : undefined;
    const others = await pMap(
      names.filter((name) => last !== undefined && name > last),
      (name) => this.#client.query([rowKeyIs('eq', name)], 1, select),
      { concurrency: CONCURRENCY }
    );
    const rows = [found, ...others].flatMap((each) => each.rows);
    return new Map(
      rows.map((row) => [row.lg_key as string, { ...versionOf(row), etag: row['odata.etag'] }])
    );
  }

  write(changes: readonly Change<Entity>[]): Promise<void> {
    return this.#client.write(changes.map((change) => ({ ...change, key: nameOf(change.key) })));
  }

  async get(key: string): Promise<Row | undefined> {
    return (await this.#client.query([rowKeyIs('eq', nameOf(key))], 1)).rows.map(rowOf)[0];
  }

  /** Looks at the lengths first, because a thousand entities may hold a thousand megabytes. */
  async page(cursor: string | undefined, limit: number): Promise<Page<Row>> {
    const after = cursor ? [rowKeyIs('gt', cursor)] : [];
    const listed = await this.#client.query(after, limit, ['RowKey', 'lg_length']);
    let length = 0;
    const fitting = listed.rows.filter((row) => {
      length += Number(row.lg_length ?? 0);
      return length <= PAGE_LENGTH;
    });
    const last = fitting.at(-1)?.RowKey;
    if (last === undefined) return { items: [], cursor: undefined };
    const read = await this.#client.query([...after, rowKeyIs('le', last)], fitting.length);
    const goesOn = read.hasMore || listed.hasMore || fitting.length < listed.rows.length;
    return {
      items: read.rows.map(rowOf),
      cursor: goesOn ? (read.rows.at(-1)?.RowKey ?? last) : undefined,
    };
  }
}
