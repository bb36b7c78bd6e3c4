import * as z from 'zod';

export const DEFAULT_RATE_LIMIT = 600_000;
/** Anyone can send with a publishable key, so its default is lower. */
export const PUBLISHABLE_RATE_LIMIT = 6000;
/** Stripe has about 250 event types, and a large database about a thousand tables. */
export const DEFAULT_NEW_STREAMS = 2000;

export const rateLimit = z.int().min(1).max(1_000_000_000).describe('Requests a minute');

/** As a browser writes it: in lower case, with no default port and no slash at the end. */
export const origin = z
  .string()
  .refine(
    (text) =>
      text === '*' || (/^[a-z][\w+.-]*:\/\/[^/\\?#*@]+\/?$/i.test(text) && URL.canParse(text)),
    'Write an origin as https://app.example.com, with no path, or "*" for all'
  )
  .overwrite((text) => {
    if (!URL.canParse(text)) return text;
    const { protocol, host } = new URL(text);
    return `${protocol}//${host}`;
  });

export const accessSettings = z.strictObject({
  keys: z
    .strictObject({
      rateLimit: rateLimit.optional(),
      newStreamsAnHour: z
        .int()
        .min(1)
        .describe('How many streams one key or webhook source may open in an hour')
        .optional(),
    })
    .optional(),
  cors: z.strictObject({ origins: z.array(origin) }).optional(),
});
