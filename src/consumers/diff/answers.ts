import * as z from 'zod';

export const operations = z.array(
  z.object({
    op: z.enum(['add', 'remove', 'replace']),
    path: z.string(),
    value: z.unknown().optional(),
  })
);

export const rowPage = z.object({
  rows: z.array(
    z.object({
      op: z.enum(['added', 'removed', 'changed']),
      key: z.string().nullable(),
      row: z.unknown().optional().describe('A row that is added or removed'),
      changes: operations.optional(),
    })
  ),
  counts: z
    .object({ added: z.int(), removed: z.int(), changed: z.int(), unchanged: z.int() })
    .nullable()
    .describe('On the last page'),
  cursor: z.string().nullable(),
});

const version = z.object({
  path: z.string(),
  id: z
    .string()
    .describe('Of the payload, the batch or the event. Of its segment, once that is deleted'),
  digest: z.string().nullable().describe('Of the object at `path`. Null once a batch is removed'),
  time: z.iso.datetime().describe('When it was received'),
  line: z.int().optional().describe("The record's line, in NDJSON"),
  ordinal: z.int().describe("The record's place in its object, from 0, as `/diff` takes it"),
  deleted: z.boolean().describe('Whether the record is a delete'),
  current: z.boolean().describe("Whether it, or a repeat of it, is the key's newest version"),
  repeats: z.int().describe('How many unchanged records after it are folded into it'),
});

export const historyPage = z.object({
  versions: z.array(version),
  cursor: z.string().nullable(),
  complete: z.boolean().describe('False while the index is behind the journal'),
});

export type HistoryPage = z.infer<typeof historyPage>;
export type Version = z.infer<typeof version>;
