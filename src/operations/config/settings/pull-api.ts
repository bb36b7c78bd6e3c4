import * as z from 'zod';
import { secretName } from '../../../lake/names.ts';
import { isSecure } from './secure-url.ts';

const word = z.string().min(1);
const text = z.union([z.string(), z.int(), z.boolean()]);
const pointer = z.string().regex(/^(\/.*)?$/, 'Expected a JSON Pointer, such as /items');
const headerName = z.string().regex(/^[\w-]+$/, 'Expected the name of a header');
const CREDENTIAL = /^(authorization|cookie|(x-)?(api[-_]?key|(access|auth)[-_]token))$/i;
const USE_AUTH = 'The configuration holds no credential. Name a secret under auth';
const hasNoCredential = (values: object): boolean =>
  !Object.keys(values).some((name) => CREDENTIAL.test(name));

const credential = {
  secret: secretName,
  public: z.boolean().optional().describe('The value is no secret, so data may hold it'),
};

export const auth = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('bearer'), ...credential }),
  z.strictObject({
    type: z.literal('basic'),
    username: z.string().optional().describe('Without one, the secret is sent as the user name'),
    ...credential,
  }),
  z.strictObject({
    type: z.literal('header'),
    name: headerName,
    prefix: z.string().optional(),
    ...credential,
  }),
  z.strictObject({ type: z.literal('query'), name: word, ...credential }),
  z.strictObject({
    type: z.literal('oauth'),
    tokenUrl: z
      .string()
      .refine((url) => URL.canParse(url) && isSecure(new URL(url)), 'Expected an https:// URL'),
    clientId: word,
    ...credential,
    refreshToken: secretName.optional().describe('The secret that holds the first refresh token'),
    scope: word.optional(),
    audience: word.optional(),
    sendAs: z.enum(['basic', 'form']).optional(),
  }),
]);

const more = pointer.optional().describe('A member of the page that is false on the last one');

const recheck = z
  .boolean()
  .optional()
  .describe('Whether to make sure that the list has not shifted between two pages');

const paging = z.preprocess(
  (value) => (typeof value === 'string' ? { type: value } : value),
  z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('none') }),
    z.strictObject({ type: z.literal('link'), next: pointer.optional(), more, recheck }),
    z
      .strictObject({
        type: z.literal('cursor'),
        param: word.default('cursor'),
        next: pointer.optional().describe('The next cursor, in the page'),
        last: pointer.optional().describe("The next cursor, in the page's last record"),
        more,
        recheck,
      })
      .refine(
        ({ next, last }) => (next === undefined) !== (last === undefined),
        'Say where the cursor is, as in { type: cursor, next: /next_cursor }'
      ),
    counted('offset', 0),
    counted('page', 1),
  ])
);

function counted<Type extends string>(type: Type, start: number) {
  const first = z.int().min(0).default(start);
  const param = word.default(type);
  return z.strictObject({ type: z.literal(type), param, start: first, more, recheck });
}

const incremental = z.strictObject({
  param: word.describe('The query parameter, or pointer into the body, that takes the cursor'),
  until: word.optional().describe('The same for the end of a range'),
  field: pointer.optional().describe('Its greatest value is the cursor. Without it, time is'),
  start: text.optional(),
  format: z.enum(['date-time', 'date', 'seconds', 'milliseconds']).optional(),
});

export const httpSettings = z.strictObject({
  method: z.enum(['GET', 'POST']).optional().describe('POST if there is a body, and else GET'),
  body: z
    .record(word, z.unknown())
    .refine(hasNoCredential, USE_AUTH)
    .optional()
    .describe('Sent as JSON'),
  graphql: z.boolean().optional().describe('Whether `errors` in an answer are a failure'),
  query: z.record(word, text).refine(hasNoCredential, USE_AUTH).optional(),
  headers: z.record(headerName, text).refine(hasNoCredential, USE_AUTH).optional(),
  records: pointer.optional(),
  paging: paging.optional(),
  incremental: incremental.optional(),
  parameters: z
    .record(z.string().regex(/^\w+$/), pointer)
    .optional()
    .describe(
      'Fills {name} in the URL and the body from each record of the pull that this one comes after'
    ),
  skipUnchanged: z
    .boolean()
    .optional()
    .describe('With false, every run lands all the records that it gets'),
  emptyIfMissing: z.boolean().optional().describe('A 404, or a page without `records`, is empty'),
  provider: word.optional(),
  maxPages: z.int().min(1).max(1_000_000).optional(),
});

export type HttpSettings = z.infer<typeof httpSettings>;
export type Auth = z.infer<typeof auth>;
export type Paging = Exclude<z.infer<typeof paging>, { type: 'none' }>;
export type Incremental = z.infer<typeof incremental>;
