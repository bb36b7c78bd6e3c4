import * as z from 'zod';
import type { Lake, Page } from '../../lake/lake.ts';
import { dateOrTime, streamPattern } from '../../lake/names.ts';
import { literalPrefix, matchesStream } from '../../lake/stream.ts';
import { type Entry, entryOf } from './entry.ts';

/** Bounds the work of one call when few entries match. */
const MAX_LAKE_PAGES = 10;

export const selectionSchema = z.object({
  stream: streamPattern.default('*'),
  code: z.string().optional().describe('An error code, such as `contract_violation`'),
  since: dateOrTime.optional().describe('Received at or after this time'),
  until: dateOrTime.optional().describe('Received before this time'),
  cursor: z.string().optional(),
});

export type Selection = z.infer<typeof selectionSchema> & {
  readonly state: 'waiting' | 'replayed' | 'all';
  readonly limit: number;
};

/** The next entries that match. Go on until the cursor is gone: a page may be short. */
export async function selectEntries(lake: Lake, selection: Selection): Promise<Page<Entry>> {
  const prefix = `quarantine/${literalPrefix(selection.stream)}`;
  const items: Entry[] = [];
  let cursor = selection.cursor || undefined;
  for (let count = 0; count < MAX_LAKE_PAGES && items.length === 0; count++) {
    const page = await lake.list(prefix, { cursor, limit: selection.limit });
    for (const entry of page.items.map(entryOf)) {
      if (entry && matches(entry, selection)) items.push(entry);
    }
    cursor = page.cursor;
    if (cursor === undefined) break;
  }
  return { items, cursor };
}

function matches(entry: Entry, { stream, code, since, until, state }: Selection): boolean {
  const received = Date.parse(entry.received);
  return (
    matchesStream(stream, entry.stream) &&
    (code === undefined || entry.code === code) &&
    (since === undefined || received >= Date.parse(since)) &&
    (until === undefined || received < Date.parse(until)) &&
    (state === 'all' || (state === 'replayed') === (entry.replayedTo !== undefined))
  );
}
