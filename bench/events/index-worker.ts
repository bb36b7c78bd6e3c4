// A Durable Object with only an index of ids, for index.ts.

import { DurableObject } from 'cloudflare:workers';
import { filters } from '../../src/stream/events/index/filter.ts';
import { IdIndex, sqlIndexStorage } from '../../src/stream/events/index/id-index.ts';
import { memtables } from '../../src/stream/events/index/memtable.ts';
import { WORDS } from '../../src/stream/events/kernel/protocol.ts';

export interface Order {
  /**
   * `add` classifies new ids and adds them, `store` only writes them as a row, `ask` only
   * classifies them, and `repeat` classifies old ones.
   */
  readonly task: 'add' | 'store' | 'ask' | 'repeat' | 'cold' | 'clear';
  readonly batches: number;
  readonly size: number;
}

export interface Totals {
  readonly ids: number;
  readonly segments: number;
  readonly rowsWritten: number;
  readonly reads: number;
  readonly storedBytes: number;
  readonly memoryBytes: number;
}

const TIME = Date.UTC(2027, 0, 1);

const randomIds = (count: number): Uint32Array =>
  crypto.getRandomValues(new Uint32Array(count * WORDS));

export class Shard extends DurableObject {
  readonly #storage = sqlIndexStorage(this.ctx.storage);
  #index: IdIndex | undefined;
  #reads = 0;
  #stored = 0;

  override async fetch(request: Request): Promise<Response> {
    const { task, batches, size } = await request.json<Order>();
    for (let batch = 0; batch < batches; batch++) {
      if (task === 'cold') this.#index = undefined;
      this.#index ??= this.#open();
      const index = this.#index;
      if (task === 'clear') index.clear();
      else if (task === 'store') {
        this.#storage.blobs.put(++this.#stored, new Uint8Array(randomIds(size).buffer));
      } else if (task === 'repeat') {
        const old = index.segment(1 + Math.floor(Math.random() * index.last));
        const repeats = old?.fingerprints.slice(0, size * WORDS) ?? new Uint32Array();
        if (index.classify(repeats).includes(0)) throw new Error('An id was forgotten');
      } else {
        const fresh = randomIds(size);
        if (index.classify(fresh).some(Boolean))
          throw new Error('A new id was taken for an old one');
        if (task === 'add') index.add(index.last + 1, TIME, fresh);
      }
      // Each segment is committed by itself, as in a shard.
      await this.ctx.storage.sync();
    }
    const { sql } = this.ctx.storage;
    return Response.json({
      ids: this.#index?.count ?? 0,
      segments: this.#index?.last ?? 0,
      rowsWritten: Number(sql.exec('SELECT total_changes() AS rows').one().rows),
      reads: this.#reads,
      storedBytes: sql.databaseSize,
      memoryBytes: filters.calculatedSize + memtables.calculatedSize,
    } satisfies Totals);
  }

  #open(): IdIndex {
    const { blobs } = this.#storage;
    const get = (key: number): Uint8Array | undefined => {
      this.#reads++;
      return blobs.get(key);
    };
    return new IdIndex({ ...this.#storage, blobs: { ...blobs, get } });
  }
}

export default {
  fetch: (request: Request, env: { SHARD: DurableObjectNamespace }) =>
    env.SHARD.getByName('shard').fetch(request),
};
