import * as z from 'zod';
import { columnSchema } from './columns/column.ts';

const blob = z.object({ path: z.string(), reason: z.string() });

export const compactionSchema = z.object({
  stream: z.string(),
  state: z.enum(['idle', 'running', 'failing']),
  error: z.object({ code: z.string(), reason: z.string().optional() }).optional(),
  requested: z.int().describe('The number of the latest request'),
  served: z.int().describe('Every request up to this number has had its run'),
  journal: z.int().describe("The journal's newest segment"),
  compacted: z.int().describe('The segment up to which the query zone is complete'),
  updated: z.string().optional(),
  rows: z.int().describe('Rows ever written, also those since superseded or erased'),
  unreadable: z.object({ count: z.int(), latest: z.array(blob) }),
});

export const tableSchema = z.object({
  container: z.string().describe("The lake's address, with no credential"),
  folder: z.string(),
  columns: z.array(columnSchema),
});

export type Compaction = z.infer<typeof compactionSchema>;
export type Table = z.infer<typeof tableSchema>;
