import * as z from 'zod';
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

export const runPageSchema = z.object({
  rule: z.enum([...RULES, 'quarantine']),
  deleted: z.array(auditedBlobSchema).describe('In a dry run, what would be deleted'),
  kept: z.array(z.object({ subject: z.string(), reason: z.string() })),
  waitsFor: z.string().optional().describe('What holds up the rest of the journal'),
  cursor: z.string().optional().describe('Send it to go on. The run is over when there is none'),
});

export const deletionSchema = z.object({
  format: z.literal(1),
  time: z.string(),
  by: z.string().describe('The name of the key, or `schedule`'),
  rule: z.enum([...RULES, 'quarantine']),
  settings: z.object({
    afterDays: z.number().optional(),
    replayedAfterDays: z.number().optional(),
    acknowledgedBy: z.array(z.string()).optional(),
    status: z.object({ url: z.string() }).optional(),
  }),
  segment: z.int().optional(),
  blobs: z.array(auditedBlobSchema),
});

export const erasureSchema = z.object({
  erasure: z.string(),
  stream: z.string(),
  id: z.string(),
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
