import * as z from 'zod';

const text = z.string().optional();

const storageEvent = z.object({
  eventType: text.describe("In Event Grid's schema"),
  type: text.describe('In the CloudEvents schema'),
  subject: text,
  data: z.object({ api: text, eTag: text, validationCode: text }).nullish(),
});

export const storageEvents = z.union([storageEvent, z.array(storageEvent)]);

export type StorageEvent = z.infer<typeof storageEvent>;
