import { LakegateError } from '../base/errors/error.ts';
import { bytesBeside, withScratch } from '../base/memory.ts';
import { isInKernel } from '../canonical/index.ts';
import { containerOf } from './compression/signature.ts';
import type { Compression } from './compression/unpack.ts';
import type { Decoded, FormatName } from './decoded.ts';
import { detectBinary, detectJson, opensJson } from './detect.ts';
import { decodeJson } from './json.ts';
import { lazy } from './lazy.ts';
import { declaredCharset, declaredFormat, formatOfFileName } from './media-types.ts';
import { decodeNdjson } from './ndjson.ts';
import { type DecodeLimits, extraCopyBytes, Payload, WORKER_DECODE_LIMITS } from './payload.ts';
import { readers } from './readers.ts';
import type { FindSchema, JsonSchema } from './schema-text.ts';
import type { FormatSettings } from './settings.ts';
import { contentStart, encodingOf } from './text.ts';

export interface DecodeContext {
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  readonly settings: FormatSettings;
  /** The stream's contract, which types CSV columns. */
  readonly schema?: JsonSchema | undefined;
  readonly findSchema: FindSchema;
  /** What a later step needs beside a table's records, which have no kernel to lend it room. */
  readonly laterBytes?: number | undefined;
  /** Reads YAML's `0644` as 644 and does not refuse it, to recognize a payload that landed so. */
  readonly allowsLeadingZeros?: boolean | undefined;
  /** What fits a Worker, unless set. */
  readonly limits?: DecodeLimits | undefined;
}

export type Decoding = Decoded & {
  /** Whether the first bytes or a file name chose the format, because nothing declared one. */
  readonly detected: boolean;
  /** The layers of compression that were taken off, outermost first. */
  readonly compression: readonly Compression[];
};

const unpacker = lazy(() => import('./compression/unpack.ts'));
const textDetector = lazy(() => import('./detect-text.ts'));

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

  let format = declared ?? detectBinary(payload.bytes);
  const charset = declaredCharset(contentType) ?? settings.charset;
  const encoding = isBinary(format) ? 'utf-8' : encodingOf(payload.bytes, charset);
  if (encoding !== 'utf-8') await payload.convertToUtf8(encoding);
  if (contentStart(payload.bytes) === payload.bytes.length) {
    throw new LakegateError('empty_body', 'The body is empty, or holds only white space.');
  }
  format ??=
    detectWithName(payload.bytes, entryName) ?? (await textDetector()).detectText(payload.bytes);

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
  return Object.assign(decoded, { detected: declared === undefined, compression });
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
  if (containerOf(head) || (contentEncoding && !opensJson(head))) return false;
  try {
    const format = declaredFormat(contentType, settings.format);
    const isJson = format ? format === 'json' || format === 'ndjson' : opensJson(head);
    return isJson && encodingOf(head, declaredCharset(contentType) ?? settings.charset) === 'utf-8';
  } catch {
    // `decode` refuses it, once it can be quarantined.
    return false;
  }
}

function isBinary(format: FormatName | undefined): boolean {
  return format === 'avro' || format === 'confluent';
}

function detectWithName(bytes: Uint8Array, name: string | undefined): FormatName | undefined {
  const named = name === undefined ? undefined : formatOfFileName(name);
  // Spark, BigQuery and others call their NDJSON files .json.
  return named === undefined || named === 'json' ? (detectJson(bytes) ?? named) : named;
}
