import * as z from 'zod';
import { secretName } from '../../../lake/names.ts';

export const jsonPointer = z
  .string()
  .regex(/^(\/([^/~]|~[01])*)+$/, 'Write a JSON Pointer, such as /customer/email');

// A pointer that can match nothing would let the values through unnoticed.
const fields = z.array(
  jsonPointer
    .refine(
      (pointer) => pointer.split('/').every((token) => /^(\*\*?|[^*]*)$/.test(token)),
      'A wildcard stands alone between slashes, as in /items/*/email or /**/email'
    )
    .refine((pointer) => !pointer.endsWith('/'), 'Remove the slash at the end')
);

export const sensitiveSettings = z
  .strictObject({
    secret: z
      .string({ error: 'Name a secret: it keys the hashes, and seals what is kept as sent' })
      .pipe(secretName),
    drop: fields.default([]),
    hash: fields.default([]),
  })
  .refine(({ drop, hash }) => drop.length + hash.length > 0, 'List fields under drop or hash');

export type SensitiveSettings = z.infer<typeof sensitiveSettings>;
