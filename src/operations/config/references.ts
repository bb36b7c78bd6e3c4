import type * as z from 'zod';
import type { Config } from './schema.ts';
import { checkDeliveries } from './settings/sinks.ts';

/** The rules that reach from one section of the configuration to another. */
export function checkReferences(config: Config, context: z.RefinementCtx): void {
  checkDeliveries(config, context);
  checkFeeds(config, context);
  for (const [name, { provider }] of Object.entries(config.pulls ?? {})) {
    if (provider === undefined || Object.hasOwn(config.providers ?? {}, provider)) continue;
    const message = `No provider is named ${provider}. Define it under "providers"`;
    context.addIssue({ code: 'custom', message, path: ['pulls', name, 'provider'] });
  }
}

/** A routed event has the settings of the stream that it lands in, so a feed's own would hide nothing. */
function checkFeeds({ streams }: Config, context: z.RefinementCtx): void {
  for (const [pattern, { events, sensitive }] of Object.entries(streams)) {
    const [source, type = '*'] = pattern.split('/');
    if (sensitive === undefined || events?.typeFrom === undefined || type === '*') continue;
    const message = `These events land in other streams, where this would not apply. Move it to "${source}/*", or to those streams`;
    context.addIssue({ code: 'custom', message, path: ['streams', pattern, 'sensitive'] });
  }
}
