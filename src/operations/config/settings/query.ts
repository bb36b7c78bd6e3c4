import * as z from 'zod';
import { jsonPointer } from './redaction.ts';

export const DEFAULT_EVERY_MINUTES = 15;

export const querySettings = z.strictObject({
  /** With `false`, a stream is compacted only on request. */
  enabled: z.boolean().optional(),
  everyMinutes: z.int().min(1).max(10_080).optional(),
  eventTime: jsonPointer.optional(),
  nested: z.enum(['keep', 'flatten']).optional(),
});
