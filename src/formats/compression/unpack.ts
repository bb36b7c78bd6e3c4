import { hasCode } from '../../base/errors/error.ts';
import type { Payload } from '../payload.ts';
import { unsupported } from './errors.ts';
import { inflate } from './index.ts';
import { type Container, containerOf } from './signature.ts';
import { extract, soleEntry } from './zip.ts';

export type Compression = Container | 'br';

export interface Unpacked {
  /** The layers that were taken off, outermost first. */
  readonly compression: readonly Compression[];
  /** What a zip archive calls its file. */
  readonly entryName?: string | undefined;
}

const MAX_LAYERS = 3;
const USUAL_RATIO = 24;
const READABLE = 'Use gzip, zstd, or zip with one file.';
/** Clients also put their charset in this header. */
const NO_CODING = /^(|identity|none|utf-?8)$/;
const CODING = /^(gzip|x-gzip|zstd|zip|deflate|br)$/;

/** Takes off every layer of compression. The first bytes outrank `Content-Encoding`. */
export async function unpack(payload: Payload, contentEncoding?: string): Promise<Unpacked> {
  const claims = codingsOf(contentEncoding);
  const compression: Compression[] = [];
  let entryName: string | undefined;
  while (payload.bytes.length > 0) {
    const container = containerOf(payload.bytes);
    const claim = claims.pop();
    if (!container && !claim) break;
    // A proxy may have inflated the body and left the header.
    if (!container && claim !== 'br' && claim !== 'deflate') continue;
    if (compression.length === MAX_LAYERS) {
      throw unsupported(`The body is compressed more than ${MAX_LAYERS} times. Compress it once.`);
    }
    const layer = await peelWithinBudget(payload, claim);
    payload.bytes = layer.bytes;
    compression.push(layer.compression);
    entryName = layer.entryName ?? entryName;
  }
  return { compression, entryName };
}

/** The inflated size is unknown until the end, so the claim on memory grows in steps. */
async function peelWithinBudget(payload: Payload, claim: string | undefined): Promise<Layer> {
  const { bytes, limits } = payload;
  for (let step = 2 ** 16 + bytes.length * USUAL_RATIO; ; step *= 8) {
    const cap = Math.min(step, limits.maxBytes);
    await payload.reserve(2 * (bytes.length + cap));
    try {
      return await peel(bytes, claim, cap);
    } catch (error) {
      if (cap === limits.maxBytes || !hasCode(error, 'payload_too_large')) throw error;
    }
  }
}

function codingsOf(header: string | undefined): string[] {
  if (!header) return [];
  const codings = header
    .split(',')
    .map((coding) => coding.trim().toLowerCase())
    .filter((coding) => !NO_CODING.test(coding));
  if (!codings.every((coding) => CODING.test(coding))) {
    throw unsupported('Content-Encoding must be gzip, zstd, deflate or br.');
  }
  return codings;
}

interface Layer {
  readonly bytes: Uint8Array;
  readonly compression: Compression;
  readonly entryName?: string;
}

async function peel(
  bytes: Uint8Array,
  claim: string | undefined,
  maxBytes: number
): Promise<Layer> {
  const container = containerOf(bytes);
  if (claim === 'br' || claim === 'deflate') {
    // These have no sure signature, and may by chance start with another's.
    try {
      return { bytes: inflate(claim, bytes, maxBytes), compression: claim };
    } catch (error) {
      if (!container || !hasCode(error, 'invalid_compression')) throw error;
    }
  }
  switch (container) {
    case 'zip': {
      const entry = await soleEntry(bytes);
      return { bytes: extract(bytes, entry, maxBytes), compression: 'zip', entryName: entry.name };
    }
    case 'gzip':
    case 'zstd':
    case 'deflate':
      return { bytes: inflate(container, bytes, maxBytes), compression: container };
    default:
      throw unsupported(`The body is in ${container} format, which is not read. ${READABLE}`);
  }
}
