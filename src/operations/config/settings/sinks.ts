import * as z from 'zod';
import { secretName } from '../../../lake/names.ts';

const KINDS = [
  'payload.landed',
  'batch.done',
  'batch.failed',
  'batch.held',
  'delivery.missed',
  'pull.failed',
  'table.stopped',
  'quarantine.expired',
  'events.capacity',
  'credential.expiring',
] as const;

export type EventKind = (typeof KINDS)[number];

/** Twelve hours. */
export const MAX_DELAY_SECONDS = 43_200;

export const RETRIES = 3;

export const sinkName = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'A sink\'s name is up to 64 letters, digits, "_" and "-"');

const common = {
  retrySeconds: z
    .array(z.int().min(0).max(MAX_DELAY_SECONDS))
    .length(RETRIES)
    .optional()
    .describe('The waits before the three retries'),
  timeoutSeconds: z.int().min(1).max(30).optional().describe('How long one request may take'),
};

export const webhookUrl = z.union(
  [
    z
      .string()
      .regex(
        /^(https:\/\/[^\s/@?#]+|http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?)([/?]\S*)?$/
      ),
    secretName,
  ],
  'Give an https:// URL with no user or password, or the name of a secret that holds one'
);

const sink = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('webhook'),
    url: webhookUrl,
    secrets: z.array(secretName).min(1).describe('Each signs, so that a receiver can change over'),
    ...common,
  }),
  z.strictObject({
    type: z.literal('service-bus'),
    connection: secretName,
    entity: z
      .string()
      .regex(/^\w([\w./-]*\w)?$/, 'Give the name of a queue or a topic')
      .optional()
      .describe("A queue or a topic; by default, the connection string's EntityPath"),
    ...common,
  }),
  z.strictObject({ type: z.literal('storage-queue'), sasUrl: secretName, ...common }),
  z.strictObject({ type: z.literal('table'), sasUrl: secretName, ...common }),
  z.strictObject({
    type: z.literal('cosmos'),
    connection: secretName,
    database: z.string().min(1),
    container: z.string().min(1),
    ...common,
  }),
]);

const delivery = z.strictObject({
  sink: sinkName,
  kinds: z.array(z.enum(KINDS)).min(1).optional().describe('The notices to send; by default, all'),
  from: z
    .union(
      [z.literal('beginning'), z.iso.date(), z.iso.datetime({ offset: true })],
      'Expected beginning, a date such as 2027-03-04, or a time such as 2027-03-04T05:06:07Z'
    )
    .optional()
    .describe('What happened earlier is passed over'),
});

export const sinkSettings = z.strictObject({ sinks: z.record(sinkName, sink).optional() });

const value = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const values = z.union([value, z.array(value).min(1)]);

export const deliverySettings = z.strictObject({
  deliver: z.array(z.union([sinkName, delivery])).optional(),
  newestBy: z
    .string()
    .min(1)
    .optional()
    .describe('The field, a number or a time, that tells which record of a key is newer'),
  deletedWhen: z
    .record(
      z.string().min(1),
      z.union(
        [values, z.strictObject({ not: values })],
        'Give a value, a list of values, or { not: VALUE }'
      )
    )
    .optional()
    .describe('The fields and values that together mark a record as the delete of its key'),
});

export type SinkSettings = z.infer<typeof sink>;
export type SettingsOf<Type> = Extract<SinkSettings, { type: Type }>;
export type Delivery = z.infer<typeof delivery>;

type Settings = z.infer<typeof sinkSettings> & {
  readonly streams: Readonly<Record<string, z.infer<typeof deliverySettings>>>;
};

export const takesRecords = (sink: SinkSettings): sink is SettingsOf<'table' | 'cosmos'> =>
  sink.type === 'table' || sink.type === 'cosmos';

export const deliveriesIn = ({ deliver = [] }: Settings['streams'][string]): Delivery[] =>
  deliver.map((each) => (typeof each === 'string' ? { sink: each } : each));

export const sinkNamed = ({ sinks = {} }: Settings, name: string): SinkSettings | undefined =>
  Object.hasOwn(sinks, name) ? sinks[name] : undefined;

/** The rules that reach from a stream's settings to the sinks. For the whole configuration. */
export function checkDeliveries(config: Settings, context: z.RefinementCtx): void {
  for (const [pattern, settings] of Object.entries(config.streams)) {
    deliveriesIn(settings).forEach(({ sink: name, kinds }, index, all) => {
      const refuse = (message: string): void =>
        context.addIssue({ code: 'custom', message, path: ['streams', pattern, 'deliver', index] });
      const named = sinkNamed(config, name);
      if (named === undefined) refuse(`No sink is named ${name}. Define it under "sinks"`);
      else if (kinds && takesRecords(named)) refuse('A sink of records takes no "kinds"');
      if (all.findIndex((each) => each.sink === name) < index) refuse(`${name} is listed twice`);
    });
  }
}
