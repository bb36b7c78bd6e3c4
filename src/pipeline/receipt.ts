import * as z from 'zod';

const violation = z.object({
  pointer: z.string(),
  keyword: z.string(),
  message: z.string(),
  line: z.int().optional(),
});

export const receiptSchema = z
  .object({
    status: z
      .enum(['created', 'already_exists', 'suppressed'])
      .describe('`suppressed`: all of it was dropped, and it has no path or digest'),
    path: z.string().optional(),
    digest: z
      .string()
      .optional()
      .describe('`sha256:` and the SHA-256 of the value as canonical JSON'),
    detected: z.string().optional().describe('The format, when the first bytes chose it'),
    compression: z.string().optional().describe('The compression that was undone'),
    original: z.string().optional().describe('Where the payload is kept as it was sent'),
    contract: z.string().optional().describe('The version that the payload was checked against'),
    violations: z.array(violation).optional().describe('What `observe` mode let through'),
    accepted: z.int().optional().describe('The number of records that landed'),
    suppressed: z.int().optional().describe('Records of erased people, which were dropped'),
    rejected: z
      .array(
        z.object({
          line: z.int(),
          column: z.int().optional(),
          code: z.string(),
          message: z.string(),
          violations: z.array(violation).readonly().optional(),
        })
      )
      .optional()
      .describe('The first 1,000 records that did not land'),
    rejectedCount: z.int().optional(),
    quarantine: z.string().optional().describe('Where the rejected records are kept'),
  })
  .meta({ id: 'Receipt' });

export type Receipt = z.infer<typeof receiptSchema>;
