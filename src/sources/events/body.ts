import { Payload, WORKER_DECODE_LIMITS } from '../../formats/payload.ts';
import { encodingOf } from '../../formats/text.ts';

export async function asUtf8(
  body: Uint8Array,
  charset: string | undefined,
  maxBytes: number
): Promise<Uint8Array> {
  const encoding = encodingOf(body, charset);
  if (encoding === 'utf-8') return body;
  const payload = new Payload(body, { ...WORKER_DECODE_LIMITS, maxBytes });
  await payload.convertToUtf8(encoding);
  return payload.bytes;
}
