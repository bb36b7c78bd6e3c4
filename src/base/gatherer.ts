import { pause } from './time.ts';

/** A busy isolate runs its timers late. */
const STALE_MS = 50;

interface Gathering<Item, Result> {
  readonly since: number;
  readonly items: Item[];
  readonly sent: Promise<Result>;
}

/** Lets an isolate's requests share one call: the first waits a moment for others, and makes it. */
export class Gatherer<Item, Result> {
  readonly #open = new Map<string, Gathering<Item, Result>>();

  constructor(
    readonly waitMs: number,
    readonly mostItems: number
  ) {}

  /**
   * Gives the item's place in its call, and that call's result. The first request must stay alive
   * until then. Another that waits for it must hold a timer, or workerd cancels it.
   */
  add(
    key: string,
    item: Item,
    send: (items: readonly Item[]) => Promise<Result>
  ): Pick<Gathering<Item, Result>, 'items' | 'sent'> & { readonly place: number } {
    const now = Date.now();
    let gathering = this.#open.get(key);
    // Age closes a call too, because the request that was to make it may have been cancelled.
    const isFit = (open: Gathering<Item, Result>): boolean =>
      open.items.length < this.mostItems && now - open.since < STALE_MS + this.waitMs;
    if (gathering === undefined || !isFit(gathering)) {
      const items: Item[] = [];
      const sent = pause(this.waitMs).then(() => {
        if (this.#open.get(key)?.items === items) this.#open.delete(key);
        return send(items);
      });
      gathering = { since: now, items, sent };
      this.#open.set(key, gathering);
    }
    return { items: gathering.items, sent: gathering.sent, place: gathering.items.push(item) - 1 };
  }
}
