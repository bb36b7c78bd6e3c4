import { everyItem } from '../../../lake/pages.ts';
import { PREFIX } from './entry.ts';

/** Counting takes a request for every few hundred entries. */
const MAX_COUNTED = 10_000;

export interface SpoolStatus {
  readonly depth: number;
  /** Undefined when the spool is empty. */
  readonly oldestAgeSeconds: number | undefined;
  /** False when there are more entries than were counted. Both figures are then lower bounds. */
  readonly isComplete: boolean;
}

export async function spoolStatus(bucket: R2Bucket, now: Date): Promise<SpoolStatus> {
  let depth = 0;
  let oldestAgeSeconds: number | undefined;
  for await (const entry of entriesFrom(bucket, PREFIX)) {
    if (depth === MAX_COUNTED) return { depth, oldestAgeSeconds, isComplete: false };
    depth++;
    const age = Math.floor((now.getTime() - receivedAt(entry)) / 1000);
    oldestAgeSeconds = Math.max(oldestAgeSeconds ?? 0, age);
  }
  return { depth, oldestAgeSeconds, isComplete: true };
}

/**
 * Each id's entries, oldest first. The round starts at a random place, so that entries which fail
 * every time, or take the isolate down, are not in the way of the same others each minute.
 */
export async function* groupsIn(bucket: R2Bucket): AsyncGenerator<R2Object[]> {
  let group: R2Object[] = [];
  const inOrder = (): R2Object[] => group.sort((a, b) => receivedAt(a) - receivedAt(b));
  for await (const entry of roundFrom(bucket, PREFIX + crypto.randomUUID().slice(0, 4))) {
    if (group[0] && groupOf(group[0]) !== groupOf(entry)) {
      yield inOrder();
      group = [];
    }
    group.push(entry);
  }
  if (group.length > 0) yield inOrder();
}

async function* roundFrom(bucket: R2Bucket, start: string): AsyncGenerator<R2Object> {
  yield* entriesFrom(bucket, start);
  for await (const entry of entriesFrom(bucket, PREFIX)) {
    if (entry.key > start) return;
    yield entry;
  }
}

function entriesFrom(bucket: R2Bucket, startAfter: string): AsyncGenerator<R2Object> {
  return everyItem(async (cursor) => {
    const options = { prefix: PREFIX, include: ['customMetadata' as const] };
    const page = await bucket.list({ ...options, ...(cursor ? { cursor } : { startAfter }) });
    return { items: page.objects, cursor: page.truncated ? page.cursor : undefined };
  });
}

function groupOf({ key }: R2Object): string | undefined {
  return key.split('/')[1];
}

function receivedAt({ customMetadata, uploaded }: R2Object): number {
  return Date.parse(customMetadata?.received ?? '') || uploaded.getTime();
}
