import * as z from 'zod';
import { secretName } from '../../../lake/names.ts';
import { jsonPointer } from './redaction.ts';

const headerName = z.string().regex(/^[\w-]+$/, 'Give the name of a header, such as X-Signature');
/** Of several, the first that the request has counts. */
const header = z.union([headerName, z.array(headerName).min(1)]);

const fromHeader = z.strictObject({ header });
const fromBody = z.strictObject({ pointer: jsonPointer });

const signature = z.strictObject({
  header,
  algorithm: z.enum(['sha1', 'sha256', 'sha384', 'sha512']).optional(),
  encoding: z.enum(['hex', 'base64']).optional(),
  prefix: z.string().optional(),
  /** The text that is signed. */
  signed: z
    .string()
    .regex(
      /^([^{}]|\{(id|timestamp)\})*\{body\}([^{}]|\{(id|timestamp)\})*$/,
      'Write {body} once, and {timestamp} or {id} where they are signed: "{timestamp}.{body}"'
    )
    .optional(),
  secretEncoding: z.enum(['text', 'base64', 'hex']).optional(),
});

/** With a preset's, so many fit in a blob's metadata beside the longest id and reason. */
const MAX_KEPT_HEADERS = 4;

const keptHeaders = z
  .record(z.string().regex(/^[a-z]\w{0,23}$/i), header, {
    error:
      'Write NAME: HEADER, where NAME is up to 24 letters, digits and "_", as in tenant: X-Tenant',
  })
  .refine(
    (all) => Object.keys(all).length <= MAX_KEPT_HEADERS,
    `Keep at most ${MAX_KEPT_HEADERS} headers`
  );

const parameter = z.string().min(1);

const challenge = z.union(
  [
    z.strictObject({
      pointer: jsonPointer,
      /** Without it, a webhook that happens to have such a member would be answered and lost. */
      when: z.record(jsonPointer, z.string()).refine((all) => Object.keys(all).length > 0),
    }),
    z.strictObject({
      query: parameter,
      token: z.strictObject({ query: parameter, secret: secretName }).optional(),
    }),
  ],
  'Write { query: challenge }, or { pointer: /challenge, when: { /type: url_verification } }'
);

const fields = z.strictObject({
  preset: z
    .enum(['github', 'stripe', 'shopify', 'standard', 'slack', 'twilio', 'sendgrid'])
    .optional(),
  secrets: z.array(secretName).min(1).max(2),
  signature: signature.optional(),
  timestamp: z.strictObject({ header, prefix: z.string().optional() }).optional(),
  /** The headers that are stored with each payload, by the name that they get. */
  headers: keptHeaders.optional(),
  toleranceSeconds: z.int().min(1).optional(),
  id: z
    .union(
      [
        fromHeader,
        fromBody,
        z.strictObject({ pointers: z.array(jsonPointer).min(2).max(8) }),
        z.enum(['digest', 'none']),
      ],
      'Write { header: NAME }, { pointer: /id }, digest or none'
    )
    .optional(),
  type: z
    .union(
      [fromHeader, fromBody, z.strictObject({ value: z.string().min(1) })],
      'Write { header: NAME }, { pointer: /type } or { value: NAME }'
    )
    .optional(),
  /** The fields of a form that hold JSON. */
  jsonFields: z.array(z.string().min(1)).max(16).optional(),
  /** Where the body holds a credential, which is stored nowhere. */
  tokens: z.array(jsonPointer).max(16).optional(),
  challenge: challenge.optional(),
  /** The URL that Twilio calls and signs, where a proxy changes it on the way. */
  url: z.url({ protocol: /^https?$/ }).optional(),
  /** False is for a source that has been on the events route, whose retries may still come. */
  events: z.boolean().optional(),
  /** Each item of an array is an event, in which the id's and the type's pointers are followed. */
  split: z.boolean().optional(),
  /** They are kept with each quarantine entry of a split webhook, so they must fit its metadata. */
  ignore: z
    .array(z.string().regex(/^[^/].{0,39}$/, "Give a top-level member's name, with no /"))
    .max(8)
    .optional(),
});

export type WebhookSettings = z.infer<typeof fields>;

/** The top-level members in which a retry may differ from the first attempt. */
export function ignoredMembers({ preset, ignore = [] }: WebhookSettings): string[] {
  // Stripe counts in each attempt the endpoints that have yet to take the event.
  return preset === 'stripe' ? ['pending_webhooks', ...ignore] : ignore;
}

export const webhookSettings = fields.superRefine((settings, context) => {
  const { preset, signature, timestamp, events, split = preset === 'sendgrid' } = settings;
  const id = typeof settings.id === 'object' ? settings.id : undefined;
  const refuse = (name: keyof WebhookSettings, message: string): void =>
    context.addIssue({ code: 'custom', path: [name], message });
  const kept = Object.values(settings.headers ?? {}).flat();
  const signedIn = [signature?.header ?? []].flat().map((name) => name.toLowerCase());
  const isSecret = (name: string): boolean =>
    signedIn.includes(name.toLowerCase()) ||
    /authorization|cookie|signature|hmac|token|secret/i.test(name);
  if (kept.some(isSecret)) refuse('headers', 'A signature or a credential is never stored');
  if (split && events === false) refuse('events', 'A split webhook lands as events. Remove this');
  if (preset === 'sendgrid' && !split) refuse('split', 'SendGrid sends arrays. Remove this');
  if (settings.url && preset !== 'twilio') refuse('url', 'Only the preset twilio signs its URL');
  if (settings.id === 'digest' && settings.ignore) {
    refuse('ignore', 'With id: digest, a webhook that differs in anything is a new one');
  }
  const hasItemIds = id
    ? !('header' in id)
    : settings.id
      ? settings.id === 'digest'
      : preset === 'sendgrid';
  if (split && !hasItemIds) {
    refuse('id', "With `split`, point to each item's id, as in { pointer: /id }, or write digest");
  }
  if (!split && id && 'pointers' in id) refuse('id', 'Several pointers need `split`');
  if (preset) {
    for (const name of ['signature', 'timestamp'] as const) {
      if (settings[name]) refuse(name, 'The preset decides this. Remove one of the two');
    }
    return;
  }
  for (const name of ['signature', 'id', 'type'] as const) {
    if (!settings[name]) refuse(name, 'Set this, or name a preset');
  }
  const signed = signature?.signed;
  // Anyone could renew a time that is not signed, so checking it would promise too much.
  if (signed && signed.includes('{timestamp}') !== (timestamp !== undefined)) {
    refuse('signature', 'Have {timestamp} in `signed` if, and only if, `timestamp` is set');
  }
  if (signed?.includes('{id}') && !(id && 'header' in id)) {
    refuse('signature', 'With {id} in `signed`, the id must come from a header');
  }
});
