import * as z from 'zod';
import { jsonPointer } from './redaction.ts';

/** Leaves three of the five seconds in which a record is to be queryable for the work itself. */
const DEFAULT_EVERY_SECONDS = 2;
const WEEK_MINUTES = 10_080;

export const querySettings = z
  .strictObject({
    /** With `false`, a stream's table takes in new records only on request. */
    enabled: z.boolean().optional(),
    everySeconds: z
      .int()
      .min(1)
      .max(60 * WEEK_MINUTES)
      .optional(),
    everyMinutes: z.int().min(1).max(WEEK_MINUTES).optional(),
    eventTime: jsonPointer.optional(),
    nested: z.enum(['keep', 'flatten']).optional(),
  })
  .refine(({ everySeconds, everyMinutes }) => !(everySeconds && everyMinutes), {
    path: ['everyMinutes'],
    error: 'Set everySeconds or everyMinutes, not both',
  });

export type QuerySettings = z.infer<typeof querySettings>;

/** How long a record may wait for others, so that one commit takes them all. */
export function commitDelayMs({ everySeconds, everyMinutes }: QuerySettings = {}): number {
  return 1000 * (everySeconds ?? (everyMinutes ? 60 * everyMinutes : DEFAULT_EVERY_SECONDS));
}
