import * as z from 'zod';
import { secretName } from '../../../lake/names.ts';
import { webhookUrl } from './sinks.ts';

export const RULES = ['originals', 'raw'] as const;

const consumerName = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'A consumer\'s name is up to 64 letters, digits, "_" and "-"');

const days = z.number().min(0).max(36_500);

const status = z.strictObject({
  url: webhookUrl.describe('Is asked about each batch, and must answer {"done": true}'),
  secret: secretName.optional().describe('Is sent as a bearer token'),
  timeoutSeconds: z.int().min(1).max(30).optional().describe('How long one request may take'),
});

const quarantine = z
  .strictObject({
    afterDays: days.optional().describe('For every entry, also one that never landed'),
    replayedAfterDays: days.optional().describe('For an entry that a replay has landed'),
  })
  .refine(
    ({ afterDays, replayedAfterDays }) => (afterDays ?? replayedAfterDays) !== undefined,
    'Give afterDays, replayedAfterDays or both'
  );

const rule = z
  .strictObject({
    afterDays: days.optional(),
    acknowledgedBy: z.array(consumerName).min(1).max(20).optional(),
    status: status.optional(),
  })
  .refine(
    ({ afterDays, acknowledgedBy, status }) =>
      (afterDays ?? acknowledgedBy ?? status) !== undefined,
    'Give at least one of afterDays, acknowledgedBy and status'
  );

const table = z.strictObject({
  afterDays: days.describe("For a row, from the end of its date. A key's newest version stays"),
});

export const retentionSettings = z.strictObject({
  /** With `false`, only dry runs are possible. */
  enabled: z.boolean().optional(),
  originals: rule.optional(),
  raw: rule.optional(),
  quarantine: quarantine.optional(),
  table: table.optional(),
});

export type RuleName = (typeof RULES)[number];
export type StatusSettings = z.infer<typeof status>;
export type QuarantineRule = z.infer<typeof quarantine>;
export type TableRule = z.infer<typeof table>;
export type Rule = z.infer<typeof rule>;
