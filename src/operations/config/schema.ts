import * as z from 'zod';
import { contractSettings } from '../../contracts/settings.ts';
import { formatSettings } from '../../formats/settings.ts';
import { sourceName, streamPattern } from '../../lake/names.ts';
import { accessSettings } from './settings/access.ts';
import { batchSettings } from './settings/batches.ts';
import { eventSettings } from './settings/events.ts';
import { pullSettings } from './settings/pulls.ts';
import { querySettings } from './settings/query.ts';
import { sensitiveSettings } from './settings/redaction.ts';
import { retentionSettings } from './settings/retention.ts';
import { deliverySettings, sinkSettings } from './settings/sinks.ts';
import { uploadSettings } from './settings/uploads.ts';
import { webhookSettings } from './settings/webhooks.ts';

// No setting of a stream has a default here: it would hide the value from a wider pattern.
const streamSettings = z.strictObject({
  ...formatSettings.shape,
  contract: contractSettings.optional(),
  sensitive: sensitiveSettings.optional(),
  ...batchSettings.shape,
  events: eventSettings.optional(),
  uploads: uploadSettings.optional(),
  query: querySettings.optional(),
  ...deliverySettings.shape,
  retention: retentionSettings.optional(),
});

export const configSchema = z.strictObject({
  streams: z.record(streamPattern, streamSettings).default({}),
  sources: z.record(sourceName, z.strictObject({ webhook: webhookSettings })).default({}),
  ...sinkSettings.shape,
  ...pullSettings.shape,
  ...accessSettings.shape,
});

export type Config = z.infer<typeof configSchema>;
export type StreamSettings = z.infer<typeof streamSettings>;

export type VersionSettings = Pick<StreamSettings, 'key' | 'newestBy' | 'deletedWhen'>;
