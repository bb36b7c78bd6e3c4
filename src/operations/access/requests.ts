import * as z from 'zod';
import { dateOrTime, streamPattern } from '../../lake/names.ts';
import { origin, rateLimit } from '../config/settings/access.ts';
import { RIGHTS } from './caller.ts';
import { segmentSourceOf } from './write-key.ts';

const MAX_PATTERN_LENGTH = 193;
const MAX_ORIGIN_LENGTH = 280;
export const MAX_OVERLAP_SECONDS = 30 * 24 * 3600;

/** What blob metadata and logs call senders that have no stored key. */
const RESERVED_NAME = /^(admin|anonymous)$|^(webhook|pull|upload):/i;

const name = z
  .string()
  .trim()
  .regex(/^[^\p{C}\p{Zl}\p{Zp}]{1,64}$/u, 'A name is 1 to 64 characters on one line')
  .refine((text) => !RESERVED_NAME.test(text.normalize('NFKC')), 'This name is reserved');

export const newKeySchema = z
  .strictObject({
    name: name.describe('Stored with each payload that the key sends, and logged'),
    streams: z.array(streamPattern.max(MAX_PATTERN_LENGTH)).min(1).max(100),
    rights: z.array(z.enum(RIGHTS)).min(1),
    origins: z
      .array(origin.max(MAX_ORIGIN_LENGTH))
      .min(1)
      .max(100)
      .nullish()
      .describe("Makes the key publishable: it only sends Segment's calls, from these origins"),
    expiresAt: dateOrTime
      .refine((time) => !(Date.parse(time) <= Date.now()), 'This time has passed')
      .nullish()
      .describe("By default, when the caller's own key expires"),
    rateLimit: rateLimit.nullish(),
  })
  .refine(({ origins, rights }) => !origins || rights.every((right) => right === 'write'), {
    path: ['rights'],
    message: 'A key with origins is publishable, so its only right is write',
  })
  .refine(({ origins, streams }) => !origins || segmentSourceOf(streams) !== undefined, {
    path: ['streams'],
    message:
      "A key with origins sends Segment's calls to one source. Write its streams as site/* or site/track",
  });

export const rotationSchema = z.strictObject({
  overlapSeconds: z
    .int()
    .min(0)
    .max(MAX_OVERLAP_SECONDS)
    .default(0)
    .describe('How long the old secret goes on working'),
});

export const keySchema = z
  .object({
    id: z.string(),
    name: z.string(),
    streams: z.array(z.string()).readonly(),
    rights: z.array(z.enum(RIGHTS)).readonly(),
    origins: z.array(z.string()).readonly().optional().describe('Only a publishable key has them'),
    expiresAt: z.iso.datetime().optional(),
    rateLimit: rateLimit.optional(),
    createdAt: z.iso.datetime(),
    createdBy: z.string().describe('The id of the key that made it, or `admin`'),
    rotatedAt: z.iso.datetime().optional(),
    previousExpiresAt: z.iso.datetime().optional().describe('When the old secret stops working'),
  })
  .meta({ id: 'Key' });

export const revokedKeySchema = keySchema.extend({
  issued: z
    .array(keySchema)
    .describe('The keys that it made or rotated, directly or through others'),
  cascade: z.boolean().describe('Whether those were revoked too'),
});

export type RevokedKey = z.infer<typeof revokedKeySchema>;
export type NewKey = z.infer<typeof newKeySchema>;
export type Key = z.infer<typeof keySchema>;
/** With its secret, which is shown this once. */
export type IssuedKey = Key & { readonly key: string };
