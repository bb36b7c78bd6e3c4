import { bytesBeside, withScratch } from '../base/memory.ts';
import { isInKernel } from '../canonical/index.ts';
import type { Compression } from './compression/layers.ts';
import { containerOf } from './compression/signature.ts';
import type { Decoded } from './decoded.ts';
import { detectFormat, isAvro, opensJson } from './detect.ts';
import { decodeJson } from './json.ts';
import { lazy } from './lazy.ts';
import { declaredCharset, declaredFormat } from './media-types.ts';
import { decodeNdjson } from './ndjson.ts';
import { type DecodeContext, extraCopyBytes, Payload, WORKER_DECODE_LIMITS } from './payload.ts';
import { readers } from './readers.ts';
import { encodingOf } from './text.ts';

export type { DecodeContext };

export type Decoding = Decoded & {
  /** Whether the first bytes or a file name chose the format, because nothing declared one. */
  readonly detected: boolean;
  /** The layers of compression that were taken off, outermost first. */
  readonly compression: readonly Compression[];
};

const unpacker = lazy(() => import('./compression/unpack.ts'));

/** The kernel that all calls share reads so much JSON without waiting, even in a full isolate. */
export const UNCLAIMED_BYTES = 64 * 1024;

const UNCOMPRESSED = { compression: [], entryName: undefined } as const;

/** Turns a body in any format, compression and character set into its canonical form. */
export function decode(body: Uint8Array, context: DecodeContext): Promise<Decoding> {
  let payload: Payload;
  return withScratch(
    () => {
      payload = new Payload(body, context.limits ?? WORKER_DECODE_LIMITS);
      return decodePayload(payload, context);
    },
    // Records keep their text, to make excerpts of it.
    ({ kind, stored, value }) =>
      bytesBeside(body, stored, value, kind === 'records' ? payload.bytes : value)
  );
}

async function decodePayload(payload: Payload, context: DecodeContext): Promise<Decoding> {
  const { contentType, contentEncoding, settings } = context;
  const declared = declaredFormat(contentType, settings.format);
  const { compression, entryName } =
    contentEncoding || containerOf(payload.bytes)
      ? await (await unpacker()).unpack(payload, contentEncoding)
      : UNCOMPRESSED;

  const charset = declaredCharset(contentType) ?? settings.charset;
  const labels = { format: declared, charset, name: entryName };
  const { format, encoding } = await detectFormat(payload, labels);

  let decoded: Decoded;
  if (format === 'json' || format === 'ndjson') {
    const { bytes } = payload;
    // A body that was read into a kernel has claimed all of that kernel.
    const isClaimed = isInKernel(bytes) || bytes.length <= UNCLAIMED_BYTES;
    const limits = isClaimed
      ? payload.limits
      : await payload.reserveKernel(bytes.length, extraCopyBytes(bytes));
    decoded =
      format === 'json'
        ? decodeJson(bytes, limits)
        : decodeNdjson(bytes, limits, charset !== undefined || encoding !== 'utf-8');
  } else {
    decoded = await readers[format](payload, context);
  }
  return Object.assign(decoded, { detected: format !== declared, compression });
}

/**
 * Whether the kernel will read a body that starts so just as it was sent. Only such a body belongs
 * in `allocateInput`'s buffer: any other would hold a whole kernel that it never uses.
 */
export function isPlainJson(
  head: Uint8Array,
  {
    contentType,
    contentEncoding,
    settings,
  }: Pick<DecodeContext, 'contentType' | 'contentEncoding' | 'settings'>
): boolean {
  // A proxy may have inflated the body and left the header.
  if (containerOf(head) || isAvro(head) || (contentEncoding && !opensJson(head))) return false;
  try {
    const format = declaredFormat(contentType, settings.format);
    const isJson = format ? format === 'json' || format === 'ndjson' : opensJson(head);
    return isJson && encodingOf(head, declaredCharset(contentType) ?? settings.charset) === 'utf-8';
  } catch {
    // `decode` refuses it, once it can be quarantined.
    return false;
  }
}
