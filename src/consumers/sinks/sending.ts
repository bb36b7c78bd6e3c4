import pMap from 'p-map';
import { hasStatus, SinkFailure } from './failure.ts';

/** Of a Worker's six connections, some stay free for the lake. */
export const CONCURRENCY = 4;

export interface Item {
  /** Its `itemName`. */
  readonly name: string;
  /** A path or a subject, for people. */
  readonly about: string;
}

/** What became of one step's items. Those that it does not hold are tried again. */
export class Tally {
  readonly delivered = new Set<Item>();
  /** With the reason. Another try would end the same way. */
  readonly refused = new Map<Item, string>();
  /** Why an item failed while the sink went on taking others. */
  reason: string | undefined;

  constructor(readonly isLastTry: boolean) {}

  deliver(items: readonly Item[]): void {
    for (const item of items) this.delivered.add(item);
  }

  readonly isOpen = (item: Item): boolean => !this.delivered.has(item) && !this.refused.has(item);
}

/** Throws a `SinkFailure` when the sink takes nothing more. */
export type Send<Each extends Item> = (items: readonly Each[], tally: Tally) => Promise<void>;

/** Answers that can be about one item alone. */
const ABOUT_THE_ITEM = [400, 409, 413, 422, 500];

/**
 * One request an item. The sink counts as down once a full round of requests has failed. At the
 * last try that takes more than such answers, so that no item is given up for its neighbours' faults.
 */
export async function sendEach<Each extends Item>(
  items: readonly Each[],
  tally: Tally,
  send: (item: Each) => Promise<unknown>
): Promise<void> {
  let streak = 0;
  let down: SinkFailure | undefined;
  const attempt = async (item: Each): Promise<void> => {
    if (down) return;
    try {
      await send(item);
      tally.deliver([item]);
      streak = 0;
    } catch (thrown) {
      if (!(thrown instanceof SinkFailure)) throw thrown;
      tally.reason = thrown.message;
      if (tally.isLastTry && ABOUT_THE_ITEM.includes(thrown.status ?? 0)) return;
      if (++streak >= CONCURRENCY || thrown.pauseMs !== undefined) down = thrown;
    }
  };
  await pMap(items, attempt, { concurrency: CONCURRENCY });
  if (down) throw down;
}

/** For requests that succeed or fail as a whole. Halves a refused one, to find the item at fault. */
export async function sendTogether<Each extends Item>(
  items: readonly Each[],
  tally: Tally,
  send: (items: readonly Each[]) => Promise<unknown>
): Promise<void> {
  if (items.length === 0) return;
  try {
    await send(items);
    tally.deliver(items);
  } catch (thrown) {
    if (!hasStatus(thrown, 400, 413)) throw thrown;
    if (items.length === 1) return void tally.refused.set(items[0] as Each, thrown.message);
    await sendTogether(items.slice(0, items.length >> 1), tally, send);
    await sendTogether(items.slice(items.length >> 1), tally, send);
  }
}

const BATCH_ITEMS = 100;

/** At most 100 items a batch. One that is larger than `maxBytes` goes alone. */
export function batchesOf<Each>(
  items: readonly Each[],
  maxBytes: number,
  sizeOf: (item: Each) => number
): Each[][] {
  const batches: Each[][] = [];
  let bytes = 0;
  for (const item of items) {
    const size = sizeOf(item);
    const last = batches.at(-1);
    const fits = last !== undefined && last.length < BATCH_ITEMS && bytes + size <= maxBytes;
    if (fits) last.push(item);
    else batches.push([item]);
    bytes = fits ? bytes + size : size;
  }
  return batches;
}
