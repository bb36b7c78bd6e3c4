import * as z from 'zod';
import { eventsReceiptSchema } from '../../pipeline/events/submission.ts';
import { receiptSchema } from '../../pipeline/receipt.ts';

const quarantinedSchema = z.object({
  status: z.literal('quarantined'),
  code: z.string().describe('Why it did not land, as /ingest would say'),
  message: z.string(),
  quarantine: z.string().describe('Where it is kept'),
});

const eventSchema = receiptSchema
  .pick({ status: true, suppressed: true })
  .describe('It is an event');
const splitSchema = z.object({ status: z.literal('split'), ...eventsReceiptSchema.shape });

export const landedSchema = z.union([receiptSchema, eventSchema]);
export const storedSchema = z.union([receiptSchema, eventSchema, splitSchema, quarantinedSchema]);
export const spooledSchema = z.object({ status: z.literal('spooled') });

export type Quarantined = z.infer<typeof quarantinedSchema>;
/** The webhook is in the lake: landed, or in quarantine. */
export type Stored = z.infer<typeof storedSchema>;
export type Outcome = Stored | z.infer<typeof spooledSchema>;
