import * as z from 'zod';
import { configSchema } from './schema.ts';

export type SettingsSchema = z.core.JSONSchema.JSONSchema;

/** The configuration as it is written. In draft 7, which every editor reads. */
export function configJsonSchema(): SettingsSchema {
  const options = { io: 'input', target: 'draft-7', unrepresentable: 'any' } as const;
  return { ...z.toJSONSchema(configSchema, options), title: 'Lakegate configuration' };
}
