import { bytesBeside, claim, restartingForMemory, withScratch } from '../base/memory.ts';
import { workingBytes } from '../canonical/index.ts';
import type { Compression } from './compression/layers.ts';
import { containerOf } from './compression/signature.ts';
import { unpackIfCompressed } from './compression/whole-body.ts';
import type { Decoded } from './decoded.ts';
import { detectFormat, markedFormat, opensJson } from './detect.ts';
import { decodeJson } from './json.ts';
import { declaredCharset, declaredFormat } from './media-types.ts';
import { decodeNdjson } from './ndjson.ts';
import { type DecodeContext, Payload, WORKER_DECODE_LIMITS } from './payload.ts';
import { readers } from './readers.ts';
import { encodingOf } from './text.ts';

export type { DecodeContext };

export type Decoding = Decoded & {
  /** Whether the first bytes or a file name chose the format, because nothing declared one. */
  readonly detected: boolean;
  /** The layers of compression that were taken off, outermost first. */
  readonly compression: readonly Compression[];
};

/** `decode` claims nothing for so much JSON, so that a full isolate can still find a webhook's id. */
export const UNCLAIMED_BYTES = 64 * 1024;

/** Stands for what any request holds beside its bytes, and so bounds how many run at once. */
const REQUEST_BYTES = 192 * 1024;

/** Claims what `decode` leaves unclaimed, so that a flood of small bodies waits too. */
export async function claimIfSmall({ length }: Uint8Array): Promise<void> {
  if (length <= UNCLAIMED_BYTES) await claim(workingBytes(length) - length + REQUEST_BYTES);
}

/** Turns a body in any format, compression and character set into its canonical form. */
export function decode(body: Uint8Array, context: DecodeContext): Promise<Decoding> {
  let payload: Payload;
  return withScratch(
    () =>
      restartingForMemory((claimExcess) => {
        payload = new Payload(body, { ...(context.limits ?? WORKER_DECODE_LIMITS), claimExcess });
        return decodePayload(payload, { ...context, limits: payload.limits });
      }),
    // Records keep their text, to make excerpts of it.
    ({ kind, stored, value }) =>
      bytesBeside(body, stored, value, kind === 'records' ? payload.bytes : value)
  );
}

async function decodePayload(payload: Payload, context: DecodeContext): Promise<Decoding> {
  const { contentType, contentEncoding, settings } = context;
  const declared = declaredFormat(contentType, settings.format);
  const { compression, entryName } = await unpackIfCompressed(payload, contentEncoding);

  const charset = declaredCharset(contentType) ?? settings.charset;
  const isDefaultCharset = declaredCharset(contentType) === undefined;
  const labels = { format: declared, charset, isDefaultCharset, name: entryName };
  const { format, encoding } = await detectFormat(payload, labels);

  let decoded: Decoded;
  if (format === 'json' || format === 'ndjson') {
    const { bytes } = payload;
    const isClaimed = payload.isAsSent && bytes.length <= UNCLAIMED_BYTES;
    const limits = isClaimed ? payload.limits : await payload.reserveKernel(bytes.length, 0);
    decoded =
      format === 'json'
        ? decodeJson(bytes, limits)
        : decodeNdjson(bytes, limits, charset !== undefined || encoding !== 'utf-8');
  } else {
    decoded = await readers[format](payload, context);
  }
  return Object.assign(decoded, { detected: format !== declared, compression });
}

/** Whether the kernel will read a body that starts so just as it was sent. */
export function isPlainJson(
  head: Uint8Array,
  {
    contentType,
    contentEncoding,
    settings,
  }: Pick<DecodeContext, 'contentType' | 'contentEncoding' | 'settings'>
): boolean {
  // A proxy may have inflated the body and left the header.
  if (containerOf(head) || markedFormat(head) || (contentEncoding && !opensJson(head)))
    return false;
  try {
    const format = declaredFormat(contentType, settings.format);
    const isJson = format ? format === 'json' || format === 'ndjson' : opensJson(head);
    return isJson && encodingOf(head, declaredCharset(contentType) ?? settings.charset) === 'utf-8';
  } catch {
    // `decode` refuses it, once it can be quarantined.
    return false;
  }
}
