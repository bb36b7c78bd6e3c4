import { createHmac } from 'node:crypto';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { redactorOf } from '../../src/pipeline/redaction/index.ts';

export const secret = (name: string) => `value of ${name}`;
export const hmac = (text: string, name = 'PII') =>
  createHmac('sha256', secret(name)).update(text).digest('hex');
export const text = (bytes: Uint8Array) => Buffer.from(bytes).toString();

export function redactorFor(streams: object) {
  const host = { secret, config: configSchema.parse({ streams }) };
  const redactor = redactorOf(host, parseStream('shop/orders'));
  if (!redactor) throw new Error('No pattern matches');
  return redactor;
}
export const redactor = (fields: object) =>
  redactorFor({ '*': { sensitive: { secret: 'PII', ...fields } } });
