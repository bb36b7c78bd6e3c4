import * as z from 'zod';
import { type Receipt, receiptSchema } from '../../pipeline/receipt.ts';

const quarantinedSchema = z.object({
  status: z.literal('quarantined'),
  code: z.string().describe('Why it did not land, as /ingest would say'),
  message: z.string(),
  quarantine: z.string().describe('Where it is kept'),
});

export const storedSchema = z.union([receiptSchema, quarantinedSchema]);
export const spooledSchema = z.object({ status: z.literal('spooled') });

export type Quarantined = z.infer<typeof quarantinedSchema>;
/** The webhook is in the lake: landed, or in quarantine. */
export type Stored = Receipt | Quarantined;
export type Outcome = Stored | z.infer<typeof spooledSchema>;
