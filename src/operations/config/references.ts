import type * as z from 'zod';
import type { Config } from './schema.ts';
import { checkDeliveries } from './settings/sinks.ts';

/** The rules that reach from one section of the configuration to another. */
export function checkReferences(config: Config, context: z.RefinementCtx): void {
  checkDeliveries(config, context);
  for (const [name, { provider }] of Object.entries(config.pulls ?? {})) {
    if (provider === undefined || Object.hasOwn(config.providers ?? {}, provider)) continue;
    const message = `No provider is named ${provider}. Define it under "providers"`;
    context.addIssue({ code: 'custom', message, path: ['pulls', name, 'provider'] });
  }
}
