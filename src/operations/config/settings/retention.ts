import * as z from 'zod';

export const RULES = ['originals', 'raw'] as const;

const consumerName = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'A consumer\'s name is up to 64 letters, digits, "_" and "-"');

const rule = z
  .strictObject({
    afterDays: z.number().min(0).max(36_500).optional(),
    acknowledgedBy: z.array(consumerName).min(1).max(20).optional(),
  })
  .refine(
    ({ afterDays, acknowledgedBy }) => afterDays !== undefined || acknowledgedBy !== undefined,
    'Give afterDays, acknowledgedBy or both'
  );

export const retentionSettings = z.strictObject({
  /** With `false`, only dry runs are possible. */
  enabled: z.boolean().optional(),
  originals: rule.optional(),
  raw: rule.optional(),
});

export type RuleName = (typeof RULES)[number];
export type Rule = z.infer<typeof rule>;
