import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { noCounts } from './join.ts';
import { expired, LIFETIME_MS } from './spill.ts';

const count = z.int().min(0);

const cursorSchema = z.object({
  /** Which two batches and which key it is for. */
  subject: z.string(),
  began: count,
  /** How many parts have become runs, and how many buckets are compared. */
  runs: count,
  buckets: count,
  /** The next of the last bucket's pages, and how many it has. */
  page: count,
  pages: count,
  counts: z.object({ added: count, removed: count, changed: count, unchanged: count }),
});

/** Where a comparison stands. It is the caller's to hold, so asking for a page again does no harm. */
export type Cursor = z.infer<typeof cursorSchema>;

export function encodeCursor(cursor: Cursor): string {
  return Buffer.from(JSON.stringify(cursor)).toString('base64url');
}

export function cursorOf(text: string | undefined, subject: string, now: number): Cursor {
  if (!text) {
    return { subject, began: now, runs: 0, buckets: 0, page: 0, pages: 0, counts: noCounts() };
  }
  const cursor = decoded(text);
  if (cursor?.subject !== subject || cursor.began > now + 60_000) {
    throw new LakegateError('invalid_request', 'The cursor is not from this comparison.');
  }
  if (cursor.began < now - LIFETIME_MS) throw expired();
  return cursor;
}

function decoded(text: string): Cursor | undefined {
  try {
    return cursorSchema.parse(JSON.parse(Buffer.from(text, 'base64url').toString()));
  } catch {
    return undefined;
  }
}
