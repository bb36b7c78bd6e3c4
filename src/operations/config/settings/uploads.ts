import * as z from 'zod';

export const GIB = 1024 ** 3;

export const UPLOAD_DEFAULTS = { maxBytes: 10 * GIB, urlSeconds: 3600, settleSeconds: 60 };

const DAY_SECONDS = 24 * 3600;

export const uploadSettings = z.strictObject({
  // A copy has at most 50,000 blocks of 4 MiB.
  maxBytes: z
    .int()
    .min(1)
    .max(192 * GIB)
    .optional(),
  urlSeconds: z.int().min(1).max(DAY_SECONDS).optional(),
  settleSeconds: z.int().min(0).max(DAY_SECONDS).optional(),
});
