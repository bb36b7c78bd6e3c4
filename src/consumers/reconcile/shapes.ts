import * as z from 'zod';
import { editedSchema, eventPlaceSchema } from '../retention/shapes.ts';

const blob = { path: z.string(), received: z.string().optional() };
const fault = z.string().optional().describe('How it is damaged');
const sum = z.int().describe("The sum of its rows' checksums");

const start = z.object({
  time: z.string(),
  journal: z.int().describe('The newest segment'),
  compacted: z.int(),
  isKeyed: z.boolean().describe('Whether records of different payloads can share a key'),
  delivered: z.record(z.string(), z.int()).describe('By sink, the segment up to which all is sent'),
});

const raw = z.object({
  ...blob,
  modified: z.number(),
  digest: z.string().optional(),
  rows: z.int().optional(),
  sum: sum.optional(),
  fault,
  isOpen: z.boolean().optional().describe('Its batch is not yet due in the journal'),
  isAdopted: z.boolean().optional().describe('The journal lacked it, and has it now'),
  absent: z.record(z.string(), z.string()).optional().describe('By sink, what is wrong there'),
});

const files = z.object({ file: z.string(), fault });

const zone = z.object({
  file: z.string(),
  fault,
  isGone: z.boolean().optional(),
  uncompared: z.int().optional().describe('Rows of which a column was too large to compare'),
  origins: z.array(
    z.object({ ...blob, sum, runs: z.array(z.int()).describe('Pairs of first ordinal and count') })
  ),
});

const journal = z.object({
  segment: z.int(),
  subject: z.string(),
  batch: z.string().optional(),
  isSuperseded: z.boolean().optional(),
  supersedes: z.array(z.string()).optional(),
  fault,
  blobs: z.array(
    z.object({
      ...blob,
      digest: z.string().optional(),
      rows: z.int().optional(),
      isDeleted: z.boolean().optional().describe('By retention'),
    })
  ),
  pending: z.array(z.string()).describe('Sinks that have yet to get it'),
  dead: z.array(z.string()).describe('Sinks that have it in a dead letter'),
});

const erasures = z.object({
  erasure: z.string(),
  look: z.int().optional(),
  ids: z.array(z.string()),
  batches: z.array(z.string()),
  events: z.array(eventPlaceSchema).optional(),
  upTo: z.string().optional(),
  finished: z.string().optional(),
  sinkRecords: z.int(),
});

const expired = z.object({
  blob: z.string().describe('A digest of its path and time'),
  runs: z.array(z.int()).describe('Its rows that retention has taken out of the table'),
});

export const ITEMS = { start, raw, files, zone, expired, journal, edits: editedSchema, erasures };

export type Section = keyof typeof ITEMS;
export type Item<Name extends Section> = z.infer<(typeof ITEMS)[Name]>;
