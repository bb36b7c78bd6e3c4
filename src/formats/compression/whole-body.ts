// Most bodies are not compressed, so the decoders load only when one is.

import { lazy } from '../lazy.ts';
import { Payload, WORKER_DECODE_LIMITS } from '../payload.ts';
import { containerOf } from './signature.ts';
import type { Unpacked } from './unpack.ts';

const unpacker = lazy(() => import('./unpack.ts'));

const UNCOMPRESSED: Unpacked = { compression: [] };

export async function unpackIfCompressed(
  payload: Payload,
  contentEncoding: string | undefined
): Promise<Unpacked> {
  if (!contentEncoding && !containerOf(payload.bytes)) return UNCOMPRESSED;
  return (await unpacker()).unpack(payload, contentEncoding);
}

/** A body without its compression. Throws `payload_too_large` past `maxBytes`. */
export async function inflated(
  body: Uint8Array,
  contentEncoding: string | undefined,
  maxBytes = WORKER_DECODE_LIMITS.maxBytes
): Promise<Uint8Array> {
  const payload = new Payload(body, { ...WORKER_DECODE_LIMITS, maxBytes });
  await unpackIfCompressed(payload, contentEncoding);
  return payload.bytes;
}
