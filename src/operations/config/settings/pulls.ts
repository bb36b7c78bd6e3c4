import * as z from 'zod';
import { isStream, type Stream } from '../../../lake/stream.ts';
import { batchSettings } from './batches.ts';
import { auth, httpSettings } from './pull-api.ts';
import { faultsOfBody } from './pull-body.ts';
import { isFtp, isSecure } from './secure-url.ts';

const { schedule, timeZone } = batchSettings.shape.due.unwrap().shape;

const name = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'A name is letters, digits, "_" and "-"');

const ftpSettings = z.strictObject({
  pattern: z.string().min(1).optional().describe('The names to take, with * and ?'),
  marker: z
    .string()
    .min(1)
    .optional()
    .describe('The file that says another is complete: {name}.done, {stem}.ok or _SUCCESS'),
  stableSeconds: z.number().positive().max(3600).optional(),
  implicitTls: z.boolean().optional(),
});

const fields = z.strictObject({
  stream: z
    .string()
    .refine(isStream, 'Write a stream as source/type') as unknown as z.ZodType<Stream>,
  url: z
    .string()
    .refine(isSourceUrl, 'Expected https://, ftps:// or ftp://, with no user or password in it'),
  auth: auth.optional(),
  schedule: schedule.optional(),
  timeZone,
  after: name.optional().describe('The pull whose success this one waits for'),
  timeoutSeconds: z.number().positive().max(120).default(30),
  retrySeconds: z.number().min(0).max(3600).default(5).describe('Before the first of 3 retries'),
  ...httpSettings.shape,
  ...ftpSettings.shape,
});

export type Pull = z.infer<typeof fields>;

const pull = fields.superRefine((settings, context) => {
  for (const [key, message] of faultsOf(settings)) {
    context.addIssue({ code: 'custom', path: [key], message });
  }
});

const provider = z.strictObject({
  perSecond: z.number().min(0.005).max(1000).optional(),
  perDay: z.int().min(1).optional(),
  timeZone: timeZone.describe('Where the day of the quota begins'),
});

export type Provider = z.infer<typeof provider>;

export const pullSettings = z.strictObject({
  pulls: z.record(name, pull).superRefine(checkOrder).optional(),
  providers: z.record(name, provider).optional(),
});

type PullSettings = z.infer<typeof pullSettings>;

export function pullNamed({ pulls = {} }: PullSettings, named: string): Pull | undefined {
  return Object.hasOwn(pulls, named) ? pulls[named] : undefined;
}

function checkOrder(pulls: Record<string, Pull>, context: z.RefinementCtx): void {
  for (const [first, { after }] of Object.entries(pulls)) {
    const refuse = (message: string): void =>
      context.addIssue({ code: 'custom', path: [first, 'after'], message });
    if (after && !Object.hasOwn(pulls, after)) refuse(`There is no pull ${after}`);
    const chain = [first];
    let next = after;
    for (; next && !chain.includes(next); next = pulls[next]?.after) chain.push(next);
    if (next === first) refuse(`These wait for each other in a cycle: ${chain.join(', ')}`);
  }
}

export const PLACEHOLDER = /\{(\w+)\}/g;

function* faultsOf(settings: Pull): Generator<[key: string, message: string]> {
  const { url, parameters = {}, query = {} } = settings;
  const [foreign, kind] = isFtp(url) ? [httpSettings, 'HTTP'] : [ftpSettings, 'FTP'];
  for (const key of Object.keys(foreign.shape)) {
    if (key in settings) yield [key, `This is a setting of ${kind} pulls`];
  }
  if (isFtp(url)) {
    const { auth: login, implicitTls } = settings;
    if (login && (login.type !== 'basic' || !login.username)) {
      yield ['auth', 'FTP takes { type: basic, username, secret }'];
    }
    if (implicitTls && !/^ftps:/i.test(url)) yield ['implicitTls', 'This needs an ftps:// URL'];
    return;
  }
  yield* faultsOfBody(settings);
  if (settings.parameters && !settings.after) yield ['parameters', 'Name their pull in after'];
  for (const [, used = ''] of [url, ...Object.values(query)].join(' ').matchAll(PLACEHOLDER)) {
    if (settings.parameters && !Object.hasOwn(parameters, used)) {
      yield ['parameters', `Say where {${used}} comes from`];
    }
  }
}

function isSourceUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const url = new URL(text);
  // A record must not choose the host.
  if (url.host === '' || /[{}]/.test(url.host)) return false;
  return isFtp(text) ? url.username + url.password === '' : isSecure(url);
}
