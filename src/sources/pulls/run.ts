import * as z from 'zod';

const moment = z.union([z.iso.date(), z.iso.datetime({ offset: true })], {
  error: 'Expected a date such as 2026-03-01, or a time such as 2026-03-01T06:00:00Z',
});

export const runRequest = z.strictObject({
  dryRun: z.boolean().optional().describe('Asks for one page or listing, and stores no data'),
  from: moment.optional().describe('The start of a backfill, which leaves the cursor as it is'),
  to: moment.optional().describe('Its end'),
  retry: z.string().optional().describe('The id of a dead letter to run again'),
});

const failure = z.object({ code: z.string(), message: z.string() });

/** A run as the API shows it. */
export const runSchema = z.object({
  id: z.string(),
  pull: z.string(),
  stream: z.string(),
  trigger: z.string().describe('`schedule`, `after:{pull}` or `key:{name}`'),
  ...runRequest.shape,
  state: z.enum(['running', 'done', 'failed']),
  started: z.string(),
  finished: z.string().optional(),
  counts: z.object({
    requests: z.int(),
    retries: z.int(),
    pages: z.int(),
    records: z.int(),
    files: z.int(),
    bytes: z.int(),
    skipped: z
      .int()
      .describe('Records that have landed before or are out of range; files that are not ready'),
  }),
  batches: z.array(z.string()),
  held: z.array(z.string()).optional().describe('Its batches that were held when the run ended'),
  rows: z.object({ accepted: z.int(), rejected: z.int() }).describe('Of the batches that ended'),
  notes: z.array(z.string()).optional(),
  waitsUntil: z.string().optional().describe('For a quota, a pause, a retry or a growing file'),
  lastError: failure.optional().describe('The last error that was retried'),
  error: failure.optional(),
});

export const pullSchema = z.object({
  name: z.string(),
  stream: z.string(),
  schedule: z.string().optional(),
  after: z.string().optional(),
  paused: z
    .object({ since: z.string(), by: z.string().describe('The name of the key') })
    .optional(),
  nextRun: z.string().optional(),
  lastRun: runSchema.optional().describe('The one under way, or else the last'),
});

export type RunRequest = z.infer<typeof runRequest>;
export type Run = z.infer<typeof runSchema>;
export type PullSummary = z.infer<typeof pullSchema>;

/** Leaves out cursors, links and all else that a run keeps for itself. */
export const shown = (run: Run): Run => runSchema.parse(run);
