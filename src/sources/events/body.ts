import { containerOf } from '../../formats/compression/signature.ts';
import { lazy } from '../../formats/lazy.ts';
import { Payload, WORKER_DECODE_LIMITS } from '../../formats/payload.ts';
import { encodingOf } from '../../formats/text.ts';

const unpacker = lazy(() => import('../../formats/compression/unpack.ts'));

/** A body without its compression. Throws `payload_too_large` past `maxBytes`. */
export async function inflated(
  body: Uint8Array,
  contentEncoding: string | undefined,
  maxBytes: number
): Promise<Uint8Array> {
  const payload = new Payload(body, { ...WORKER_DECODE_LIMITS, maxBytes });
  if (contentEncoding || containerOf(body))
    await (await unpacker()).unpack(payload, contentEncoding);
  return payload.bytes;
}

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
