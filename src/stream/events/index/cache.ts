// What the shards of one isolate hold in memory.

import { counted } from '../../../base/memory-budget.ts';

/** Nothing tells an isolate that a Durable Object is gone, so what goes unused is let go. */
const IDLE_MS = 60_000;

export interface Cached {
  readonly bytes: number;
  release(): void;
}

export class IdleCache<Item extends Cached> {
  /** With the time of each one's last use. */
  readonly #items = new Map<Item, number>();

  constructor() {
    counted(this);
  }

  get items(): Iterable<Item> {
    return this.#items.keys();
  }

  /** Every claim on memory asks this, so idle items go before they are in anything's way. */
  get calculatedSize(): number {
    this.dropUnused(IDLE_MS);
    let bytes = 0;
    for (const item of this.items) bytes += item.bytes;
    return bytes;
  }

  dropUnused(forMs: number): void {
    if (this.#items.size === 0) return;
    const since = Date.now() - forMs;
    this.#items.forEach((used, item) => {
      if (used < since) this.delete(item);
    });
  }

  has(item: Item): boolean {
    return this.#items.has(item);
  }

  use(item: Item): void {
    this.#items.set(item, Date.now());
  }

  delete(item: Item): void {
    this.#items.delete(item);
    item.release();
  }
}
