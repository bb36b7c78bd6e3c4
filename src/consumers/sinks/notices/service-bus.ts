import { createHmac } from 'node:crypto';
import { parseSecureUrl } from '../../../lake/credentials/urls.ts';
import type { SettingsOf } from '../../../operations/config/settings/sinks.ts';
import { type Access, connectionString } from '../secrets.ts';
import { batchesOf, type Send, sendTogether } from '../sending.ts';
import { type Notice, thatFit } from './notice.ts';

/** A batch holds 256 KB, in which the broker counts headers of its own, and a body's escapes. */
const MAX_BATCH_BYTES = 200_000;
const MAX_NOTICE_BYTES = 120_000;
const TOKEN_SECONDS = 3600;

const messageOf = ({ id, type, body }: Notice): string =>
  JSON.stringify({ Body: body, BrokerProperties: { MessageId: id, Label: type } });

/** By REST, since Azure's SDK speaks AMQP only. */
export function serviceBus(settings: SettingsOf<'service-bus'>, access: Access): Send<Notice> {
  const fields = connectionString(access, settings.connection);
  const endpoint = fields.get('Endpoint').replace(/^sb:/, 'https:');
  const { origin } = parseSecureUrl(endpoint, `The Endpoint in ${settings.connection}`);
  const entity = `${origin}/${settings.entity ?? fields.get('EntityPath')}`;
  const headers = {
    'content-type': 'application/vnd.microsoft.servicebus.json',
    authorization: fields.has('SharedAccessSignature')
      ? fields.get('SharedAccessSignature')
      : tokenFor(entity, fields.get('SharedAccessKeyName'), fields.get('SharedAccessKey')),
  };
  const post = (batch: readonly Notice[]): Promise<void> =>
    access.link.post(`${entity}/messages`, headers, `[${batch.map(messageOf).join()}]`);
  const sizeOf = (notice: Notice): number => Buffer.byteLength(messageOf(notice)) + 1;
  return async (notices, tally) => {
    const fitting = thatFit(notices, MAX_NOTICE_BYTES, tally);
    for (const batch of batchesOf(fitting, MAX_BATCH_BYTES, sizeOf)) {
      await sendTogether(batch, tally, post);
    }
  };
}

function tokenFor(entity: string, keyName: string, key: string): string {
  const sr = encodeURIComponent(entity);
  const se = Math.floor(Date.now() / 1000) + TOKEN_SECONDS;
  // The key looks like base64, but signs as the text that it is.
  const sig = encodeURIComponent(createHmac('sha256', key).update(`${sr}\n${se}`).digest('base64'));
  return `SharedAccessSignature sr=${sr}&sig=${sig}&se=${se}&skn=${encodeURIComponent(keyName)}`;
}
