import { DAY_MS } from '../../base/units.ts';
import type { Config } from '../../operations/config/schema.ts';
import { ignoredMembers, type WebhookSettings } from '../../operations/config/settings/webhooks.ts';

type Setting<Name extends keyof WebhookSettings> = NonNullable<WebhookSettings[Name]>;

/** Where a webhook's id, its type or another of its facts is. */
export type Place =
  | Exclude<Setting<'id' | 'type'>, string>
  /** For a sender that gives no id: the body's digest, or a new id for each delivery. */
  | { readonly made: 'digest' | 'none' }
  /** A type for the webhooks that have something at a pointer. */
  | { readonly having: string; readonly value: string };

type Signature = Setting<'signature'> & {
  /** Unless this is set, it is an HMAC of `signed`. */
  readonly kind?: 'ecdsa' | 'twilio';
};

/** How one sender signs and names its webhooks. */
interface Sender
  extends Pick<WebhookSettings, 'challenge' | 'tokens' | 'split' | 'toleranceSeconds'> {
  readonly signature: Signature;
  readonly timestamp?: WebhookSettings['timestamp'];
  readonly id: Place;
  readonly type: Place;
  /** Where to look next, for a sender whose webhooks are of several shapes. */
  readonly otherwise?: { readonly id?: readonly Place[]; readonly type?: readonly Place[] };
  /** What every webhook that is kept gets with status 200, for a sender that acts on the answer. */
  readonly answer?: { readonly body: string; readonly contentType: string };
  /** How long a webhook may take to land before it is spooled, if less than is usual. */
  readonly timeoutMs?: number;
  /** What tells of a delivery and is not in its body. */
  readonly headers?: WebhookSettings['headers'];
}

export interface Scheme
  extends Sender,
    Pick<WebhookSettings, 'preset' | 'secrets' | 'events' | 'jsonFields' | 'url'> {
  readonly tokens: string[];
  readonly ignore: readonly string[];
  readonly toleranceSeconds: number;
  /** The id that is signed, wherever the settings take the payload's id from. */
  readonly signedId: Place;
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
  // Events, interactions and slash commands. The last two have no id, but a new trigger_id each.
  slack: {
    signature: { header: 'X-Slack-Signature', prefix: 'v0=', signed: 'v0:{timestamp}:{body}' },
    timestamp: { header: 'X-Slack-Request-Timestamp' },
    id: { pointer: '/event_id' },
    type: { pointer: '/event/type' },
    otherwise: {
      id: [{ made: 'digest' }],
      type: [{ pointer: '/type' }, { having: '/command', value: 'slash_command' }],
    },
    challenge: { pointer: '/challenge', when: { '/type': 'url_verification' } },
    tokens: [
      '/token',
      '/bot_access_token',
      '/event/bot_access_token',
      '/interactivity/interactor/secret',
      '/response_url',
      '/response_urls/*/response_url',
    ],
    // It shows the answer to a command to the user, and waits 3 s.
    answer: { body: '', contentType: 'text/plain' },
    timeoutMs: 1500,
  },
  twilio: {
    signature: {
      kind: 'twilio',
      header: 'X-Twilio-Signature',
      algorithm: 'sha1',
      encoding: 'base64',
    },
    id: { header: 'I-Twilio-Idempotency-Token' },
    type: { pointer: '/EventType' },
    otherwise: {
      id: [{ made: 'digest' }],
      type: [
        { having: '/MessageStatus', value: 'message_status' },
        { having: '/MessageSid', value: 'message' },
        { having: '/TranscriptionSid', value: 'transcription' },
        { having: '/RecordingSid', value: 'recording' },
        { having: '/ConferenceSid', value: 'conference' },
        { having: '/CallSid', value: 'call' },
        { value: 'other' },
      ],
    },
    // It reports any answer but TwiML as an error, and would send plain text on as a reply.
    answer: { body: '<Response/>', contentType: 'text/xml' },
  },
  sendgrid: {
    signature: {
      kind: 'ecdsa',
      header: 'X-Twilio-Email-Event-Webhook-Signature',
      encoding: 'base64',
      signed: '{timestamp}{body}',
    },
    timestamp: { header: 'X-Twilio-Email-Event-Webhook-Timestamp' },
    // It retries for a day, and does not promise to sign again.
    toleranceSeconds: (2 * DAY_MS) / 1000,
    split: true,
    id: { pointer: '/sg_event_id' },
    type: { pointer: '/event' },
  },
};

/** Undefined for a source that the configuration does not have. */
export function schemeOf({ sources }: Config, source: string): Scheme | undefined {
  const settings = Object.hasOwn(sources, source) ? sources[source]?.webhook : undefined;
  if (settings === undefined) return undefined;
  // Without a preset, the settings' schema has seen to it that they are complete.
  const { preset, secrets, jsonFields, url } = settings;
  const ownId = typeof settings.id === 'string' ? { made: settings.id } : settings.id;
  const sender = preset ? PRESETS[preset] : ({ ...settings, id: ownId, tokens: [] } as Sender);
  const { toleranceSeconds = sender.toleranceSeconds ?? 300, type = sender.type } = settings;
  const headers = { ...sender.headers, ...settings.headers };
  const landing = {
    events: settings.events,
    split: settings.split ?? sender.split,
    ignore: ignoredMembers(settings),
  };
  return {
    ...sender,
    ...landing,
    preset,
    secrets,
    toleranceSeconds,
    id: ownId ?? sender.id,
    type,
    otherwise: {
      id: settings.id ? [] : sender.otherwise?.id,
      type: settings.type ? [] : sender.otherwise?.type,
    },
    jsonFields,
    url,
    challenge: settings.challenge ?? sender.challenge,
    tokens: [...(sender.tokens ?? []), ...(settings.tokens ?? [])],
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
