import * as z from 'zod';
import { jsonPointer } from '../../operations/config/settings/redaction.ts';
import { RULES } from '../../operations/config/settings/retention.ts';

const auditedBlobSchema = z.object({
  path: z.string(),
  size: z.int(),
  etag: z.string(),
  digest: z.string().optional(),
  received: z.string().optional(),
  rows: z.int().optional(),
  neverLanded: z.string().optional().describe('The code of a quarantine entry with no replay'),
});

export const eventPlaceSchema = z.object({ path: z.string(), ordinal: z.int() });

const expiredRowsSchema = z
  .object({ file: z.string(), count: z.int(), before: z.string() })
  .describe('The rows of a file of the table that go, all of dates before this one');

export const editedSchema = z.object({
  blob: z.string().describe('A digest of its path and time'),
  erasure: z.string().describe('The last that changed it'),
  digest: z.string().optional().describe('Unset if only its rows in the table were left'),
  gaps: z.array(z.int()).describe('The ordinals of its erased records'),
});

export const runPageSchema = z.object({
  rule: z.enum([...RULES, 'quarantine', 'table']),
  rows: expiredRowsSchema.optional(),
  deleted: z.array(auditedBlobSchema).describe('In a dry run, what would be deleted'),
  kept: z.array(z.object({ subject: z.string(), reason: z.string() })),
  waitsFor: z.string().optional().describe('What holds up the rest of the journal'),
  cursor: z.string().optional().describe('Send it to go on. The run is over when there is none'),
});

export const deletionSchema = z.object({
  format: z.literal(1),
  time: z.string(),
  by: z.string().describe('The name of the key, or `schedule`'),
  rule: z.enum([...RULES, 'quarantine', 'table']),
  rows: expiredRowsSchema.optional(),
  settings: z.object({
    afterDays: z.number().optional(),
    replayedAfterDays: z.number().optional(),
    acknowledgedBy: z.array(z.string()).optional(),
    status: z.object({ url: z.string() }).optional(),
  }),
  segment: z.int().optional(),
  blobs: z.array(auditedBlobSchema),
});

/** So many values can be looked for in one erasure. */
export const MAX_VALUES = 10_000;

const value = z.union([
  z.string().trim().min(1).max(1024),
  // A larger one has lost digits by now, and would name somebody else.
  z.int({ error: 'Send a large or fractional number as a string' }),
]);

const subject = z
  .record(jsonPointer, z.union([value, z.array(value).min(1)]))
  .refine((fields) => Object.keys(fields).length > 0, 'Name a field, as in {"/email":"…"}');

/** Lists in several fields count by their combinations. */
const valuesIn = (fields: object): number =>
  Object.values(fields).reduce((count: number, values) => count * [values].flat().length, 1);

export const whereSchema = z
  .union([subject, z.array(subject).min(1)])
  .describe('A record matches an object if each field has its value, or one of them')
  .refine(
    (where) => [where].flat().reduce((sum, each) => sum + valuesIn(each), 0) <= MAX_VALUES,
    `An erasure takes at most ${MAX_VALUES} values`
  );

const tally = z.object({ count: z.int(), paths: z.array(z.string()).describe('The first 100') });

export const erasureSchema = z.object({
  erasure: z.string(),
  stream: z.string(),
  id: z.string().optional().describe('Unset for an erasure by `where`'),
  fields: z.array(z.string()).optional().describe('Those that `where` names'),
  subjects: z.int().optional().describe('How many people `where` names'),
  suppress: z.boolean().optional().describe('Whether their later records are dropped'),
  suppressIn: z.string().optional().describe('The pattern in which they are, if not this stream'),
  suppression: z.string().optional().describe('The id by which that can be lifted'),
  cleans: z.string().optional().describe('The file or pages that it rids of suppressed records'),
  redacts: z.boolean().optional().describe('Set if it applies the sensitive fields instead'),
  by: z.string().describe('The name of the key that asked'),
  dryRun: z.boolean(),
  requested: z.string(),
  finished: z.string().optional(),
  phase: z.enum([
    'batches',
    'find',
    'blobs',
    'rejected',
    'events',
    'segments',
    'keys',
    'suppress',
    'spool',
    'quarantine',
    'landing',
    'samples',
    'replays',
    'raw',
    'zone',
    'sinks',
    'history',
    'done',
  ]),
  error: z.string().optional().describe('Why the last step failed. It is tried again'),
  upTo: z.string().optional().describe('What was received later than this is left alone'),
  ids: z.array(z.string()).describe('The id, and those of its rejected records'),
  batches: z.array(z.string()).describe('Every batch of the same file'),
  blobs: z.array(auditedBlobSchema),
  events: z.array(eventPlaceSchema).optional().describe('Where events of the id were, in segments'),
  rejected: z.array(z.string()).optional().describe('Quarantine entries that held such an event'),
  look: z.int().optional().describe('From 1. The last look finds nothing'),
  scanned: z.int().optional().describe('Blobs and pages that have been read, in all looks'),
  keys: z.int().optional().describe('Keys of which every version goes'),
  records: z.int().optional().describe('Those in `raw/` that were removed or changed'),
  rewritten: tally.optional().describe('Blobs that were written again in place'),
  removed: tally.optional().describe('Blobs that could not be rewritten, and went whole'),
  oldCopies: z.boolean().optional().describe("Whether the table's past held any"),
  warnings: z.array(z.string()).optional(),
  spooled: z.int().describe('Webhooks that waited in the spool'),
  zoneRows: z.int(),
  sinkRecords: z.int(),
});

/** A blob as an audit record names it. */
export type AuditedBlob = z.infer<typeof auditedBlobSchema>;
export type EventPlace = z.infer<typeof eventPlaceSchema>;
export type RunPage = z.infer<typeof runPageSchema>;
export type Deletion = z.infer<typeof deletionSchema>;
export type Erasure = z.infer<typeof erasureSchema>;
export type Tally = z.infer<typeof tally>;
export type Where = z.infer<typeof whereSchema>;
export type Edited = z.infer<typeof editedSchema>;

export function hasFoundAny(erasure: Erasure): boolean {
  const { blobs, events, rejected, rewritten, removed, zoneRows, sinkRecords, spooled } = erasure;
  const counts = [blobs.length, events?.length, rejected?.length, rewritten?.count, removed?.count];
  return [...counts, zoneRows, sinkRecords, spooled, erasure.oldCopies].some(Boolean);
}
