import * as z from 'zod';

const checkSchema = z.object({
  name: z.string(),
  state: z.enum(['ok', 'warning', 'failed']),
  detail: z.string(),
  fix: z.string().optional().describe('What to do, unless the state is ok'),
  expiresAt: z.string().optional(),
  daysLeft: z.int().optional().describe('Whole days until a credential expires; negative after'),
  depth: z.int().optional().describe('How many webhooks wait in the spool'),
  oldestAgeSeconds: z.int().optional(),
});

export const reportSchema = z.object({
  ok: z.boolean().describe('No check failed'),
  checks: z.array(checkSchema),
});

export type Check = z.infer<typeof checkSchema>;
export type Report = z.infer<typeof reportSchema>;

export function passed(name: string, detail: string): Check {
  return { name, state: 'ok', detail };
}

export function failed(name: string, detail: string, fix: string): Check {
  return { name, state: 'failed', detail, fix };
}

/** A failure when it stops something that is in use, and otherwise a warning. */
export function lacking(name: string, isNeeded: boolean, detail: string, fix: string): Check {
  return { name, state: isNeeded ? 'failed' : 'warning', detail, fix };
}

export function reportOf(checks: Check[]): Report {
  return { ok: checks.every(({ state }) => state !== 'failed'), checks };
}
