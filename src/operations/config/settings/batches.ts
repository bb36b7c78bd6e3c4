import { Cron } from 'croner';
import * as z from 'zod';
import { isTimeZone } from '../../../formats/csv/cells/time-zone.ts';
import type { FormatSettings } from '../../../formats/settings.ts';

const field = z.strictObject({
  from: z
    .string()
    .min(1)
    .optional()
    .describe("A column, a member or a JSON Pointer; by default, the field's own name"),
  type: z.enum(['string', 'number', 'integer', 'boolean', 'date', 'date-time', 'json']).optional(),
  trim: z.boolean().optional(),
  default: z.json().optional().describe('Stands for a missing, null or empty value'),
});

const mapping = z.strictObject({
  fields: z.record(z.string().min(1), z.union([z.string().min(1), field])).optional(),
  others: z.enum(['keep', 'drop']).optional().describe('What becomes of all that is not named'),
  trim: z.boolean().optional().describe('Trims every field that does not say otherwise'),
  requests: z
    .boolean()
    .optional()
    .describe('Applies the mapping and the key to requests and webhooks, and not to files alone'),
});

const due = z.strictObject({
  schedule: z
    .string()
    .refine(
      isSchedule,
      'Expected a time such as "06:00", or five cron fields such as "0 6 * * 1-5"'
    ),
  timeZone: z
    .string()
    .refine(
      (zone) => /^[A-Za-z]/.test(zone) && isTimeZone(zone),
      'Expected UTC, or a name such as Europe/Paris'
    )
    .optional(),
  graceMinutes: z.int().min(0).optional(),
});

const keyField = z.string().min(1);

export const batchSettings = z.strictObject({
  mapping: mapping.optional(),
  key: z
    .union([keyField, z.array(keyField).min(1)])
    .optional()
    .describe('The fields, by name or JSON Pointer, that tell one record from another'),
  maxRejected: z
    .union([
      z.int().min(0),
      z.string().regex(/^(100|\d\d?(\.\d+)?) ?%$/, 'Expected a share, as in 2%'),
    ])
    .optional()
    .describe('How many rejected rows a batch may have: a count, or a share'),
  maxContentBytes: z.int().min(1).optional().describe('The most that a file may inflate to'),
  supersede: z
    .literal([true, 'same-name', false])
    .optional()
    .describe(
      'Which file a new one replaces: the last whose name differs at most in its date (true), the last of the same name, or none (false). Unset: none, and a likely correction is held'
    ),
  due: due.optional(),
});

export type BatchSettings = z.infer<typeof batchSettings>;
export type FieldSettings = z.infer<typeof field>;
export type DueSettings = z.infer<typeof due>;

/** All that a batch's records depend on, besides its file, its contract and its sensitive fields. */
export type ReadingSettings = FormatSettings & Omit<BatchSettings, 'due' | 'supersede'>;

export function cronOf({ schedule, timeZone = 'UTC' }: DueSettings): Cron {
  const pattern = schedule.replace(/^(\d\d?):(\d\d)$/, (_, h, m) => `${+m} ${+h} * * *`);
  if (pattern.trim().split(/\s+/).length !== 5) throw new RangeError('Expected five fields');
  return new Cron(pattern, { timezone: timeZone });
}

function isSchedule(schedule: string): boolean {
  try {
    return cronOf({ schedule }).nextRun() !== null;
  } catch {
    return false;
  }
}
