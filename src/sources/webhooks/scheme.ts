import type { Config } from '../../operations/config/schema.ts';
import { ignoredMembers, type WebhookSettings } from '../../operations/config/settings/webhooks.ts';

type Setting<Name extends keyof WebhookSettings> = NonNullable<WebhookSettings[Name]>;

/** Where a webhook's id, its type or another of its facts is. */
export type Place = Setting<'id' | 'type'>;

/** How one sender signs and names its webhooks. */
interface Sender {
  readonly signature: Setting<'signature'>;
  readonly timestamp?: WebhookSettings['timestamp'];
  readonly id: Setting<'id'>;
  readonly type: Setting<'type'>;
  /** What tells of a delivery and is not in its body. */
  readonly headers?: WebhookSettings['headers'];
}

export interface Scheme
  extends Sender,
    Pick<WebhookSettings, 'preset' | 'secrets' | 'events' | 'split'> {
  readonly ignore: readonly string[];
  readonly toleranceSeconds: number;
  /** The id that is signed, wherever the settings take the payload's id from. */
  readonly signedId: Setting<'id'>;
}

const PRESETS: Record<Setting<'preset'>, Sender> = {
  github: {
    signature: { header: 'X-Hub-Signature-256', prefix: 'sha256=' },
    id: { header: 'X-GitHub-Delivery' },
    type: { header: 'X-GitHub-Event' },
    headers: {
      hook_id: 'X-GitHub-Hook-ID',
      target_type: 'X-GitHub-Hook-Installation-Target-Type',
      target_id: 'X-GitHub-Hook-Installation-Target-ID',
      enterprise_host: 'X-GitHub-Enterprise-Host',
    },
  },
  stripe: {
    signature: { header: 'Stripe-Signature', prefix: 'v1=' },
    timestamp: { header: 'Stripe-Signature', prefix: 't=' },
    id: { pointer: '/id' },
    type: { pointer: '/type' },
  },
  // Shopify's newer "events" deliveries drop the X-.
  shopify: {
    signature: { header: ['X-Shopify-Hmac-SHA256', 'Shopify-Hmac-SHA256'], encoding: 'base64' },
    id: { header: ['X-Shopify-Webhook-Id', 'Shopify-Webhook-Id'] },
    type: { header: ['X-Shopify-Topic', 'Shopify-Topic'] },
    headers: {
      shop: ['X-Shopify-Shop-Domain', 'Shopify-Shop-Domain'],
      api_version: ['X-Shopify-API-Version', 'Shopify-API-Version'],
      triggered_at: ['X-Shopify-Triggered-At', 'Shopify-Triggered-At'],
      event_id: ['X-Shopify-Event-Id', 'Shopify-Event-Id'],
      action: 'Shopify-Action',
      resource_id: 'Shopify-Resource-Id',
      handle: 'Shopify-Handle',
    },
  },
  // Svix sends the same scheme under its own name.
  standard: {
    signature: {
      header: ['Webhook-Signature', 'Svix-Signature'],
      prefix: 'v1,',
      encoding: 'base64',
      signed: '{id}.{timestamp}.{body}',
      secretEncoding: 'base64',
    },
    timestamp: { header: ['Webhook-Timestamp', 'Svix-Timestamp'] },
    id: { header: ['Webhook-Id', 'Svix-Id'] },
    type: { pointer: '/type' },
  },
};

/** Undefined for a source that the configuration does not have. */
export function schemeOf({ sources }: Config, source: string): Scheme | undefined {
  const settings = Object.hasOwn(sources, source) ? sources[source]?.webhook : undefined;
  if (settings === undefined) return undefined;
  // Without a preset, the settings' schema has seen to it that they are complete.
  const sender = settings.preset ? PRESETS[settings.preset] : (settings as Sender);
  const { preset, secrets, toleranceSeconds = 300, id = sender.id, type = sender.type } = settings;
  const headers = { ...sender.headers, ...settings.headers };
  const landing = {
    events: settings.events,
    split: settings.split,
    ignore: ignoredMembers(settings),
  };
  return {
    ...sender,
    ...landing,
    preset,
    secrets,
    toleranceSeconds,
    id,
    type,
    headers,
    signedId: sender.id,
  };
}

/** The value of the header that a setting names, if it names one. */
export function headerAt(headers: Headers, place: Place): string | undefined {
  if (!('header' in place)) return undefined;
  return (
    [place.header]
      .flat()
      .map((name) => headers.get(name))
      .find(Boolean) ?? undefined
  );
}
