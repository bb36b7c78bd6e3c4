import { createHmac } from 'node:crypto';
import { misconfigured, parseSecureUrl } from '../../../lake/credentials/urls.ts';
import type { SettingsOf } from '../../../operations/config/settings/sinks.ts';
import type { Access } from '../secrets.ts';
import { type Send, sendEach } from '../sending.ts';
import { CLOUD_EVENT, type Notice } from './notice.ts';

/** Standard Webhooks asks for at least 24 bytes, which are 32 characters. */
const SECRET = /^(?:whsec_)?([A-Za-z0-9+/]{32,}={0,2})$/;

export function webhook(settings: SettingsOf<'webhook'>, { link, secret }: Access): Send<Notice> {
  const url = settings.url.includes(':')
    ? parseSecureUrl(settings.url, "The sink's url")
    : parseSecureUrl(secret(settings.url), settings.url);
  const keys = settings.secrets.map((name) => {
    const base64 = SECRET.exec(secret(name))?.[1];
    if (base64) return Buffer.from(base64, 'base64');
    throw misconfigured(name, 'must be "whsec_" and at least 24 random bytes in base64');
  });
  return (notices, tally) =>
    sendEach(notices, tally, ({ id, body }) => {
      const timestamp = String(Math.floor(Date.now() / 1000));
      const sign = (key: Buffer): string =>
        `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
      const headers = {
        'content-type': CLOUD_EVENT,
        'user-agent': 'Lakegate',
        'webhook-id': id,
        'webhook-timestamp': timestamp,
        'webhook-signature': keys.map(sign).join(' '),
      };
      return link.post(url.href, headers, body);
    });
}
