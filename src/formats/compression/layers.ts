// Which compression some content has. Requests, files and a pull's downloads all ask here.

import { isUtf8 } from 'node:buffer';
import { hasCode } from '../../base/errors/error.ts';
import { unsupported } from './errors.ts';
import { type Container, containerOf } from './signature.ts';

export type Compression = Container | 'br';

export const MAX_LAYERS = 3;
/** Holds the signature of any container. */
export const SIGNATURE_BYTES = 512;

const READ: readonly string[] = ['gzip', 'zip', 'zstd', 'deflate'] satisfies Container[];
/** Clients also put their charset in this header. */
const NO_CODING = /^(|identity|none|utf-?8)$/;
const CODING = /^(gzip|x-gzip|zstd|zip|deflate|br)$/;

/**
 * Calls `peel` for each layer, and gives the layers, outermost first. `head` gives the start of the
 * content as the last `peel` has left it. The first bytes outrank `Content-Encoding`. `peel` gives
 * `stays` for a zip archive that is the content itself, as a workbook is.
 */
export async function peelLayers(
  contentEncoding: string | undefined,
  head: () => Uint8Array,
  peel: (compression: Compression) => Promise<'stays' | undefined>
): Promise<Compression[]> {
  const claims = codingsOf(contentEncoding);
  const layers: Compression[] = [];
  while (head().length > 0) {
    const claim = claims.pop();
    let compression = compressionOf(head(), claim);
    if (compression === undefined && claim === undefined) break;
    // A proxy may have inflated the body and left the header.
    if (compression === undefined) continue;
    if (layers.length === MAX_LAYERS) throw tooManyLayers();
    try {
      if (await peel(compression)) break;
    } catch (error) {
      // Brotli and bare Deflate have no signature, and may by chance start with another's.
      const other = hasCode(error, 'invalid_compression') && compressionOf(head());
      if (!other || other === compression) throw error;
      compression = other;
      if (await peel(compression)) break;
    }
    layers.push(compression);
  }
  return layers;
}

/** The outermost layer of content that starts so. `claim` is a coding that is declared for it. */
export function compressionOf(head: Uint8Array, claim?: string): Compression | undefined {
  if (claim === 'br' || claim === 'deflate') return claim;
  const container = containerOf(head);
  if (container === undefined || READ.includes(container)) return container as Container;
  throw unsupported(
    `The content is in ${container} format, which is not read. Use gzip, zstd, or zip.`
  );
}

/** Throws for a coding that is not read. */
export function codingsOf(contentEncoding = ''): string[] {
  const codings = contentEncoding
    .split(',')
    .map((coding) => coding.trim().toLowerCase())
    .filter((coding) => !NO_CODING.test(coding));
  if (codings.every((coding) => CODING.test(coding))) return codings;
  throw unsupported('Content-Encoding must be gzip, zstd, deflate or br.');
}

/**
 * A coding that only a file's name can tell. Text has none, whatever its name: a download may be
 * inflated on its way, and `.br` also ends Brazil's domains.
 */
export function codingOfFile(name: string, head: Uint8Array): string | undefined {
  const coding = /\.(br|deflate)$/i.exec(name)?.[1]?.toLowerCase();
  if (coding === undefined) return undefined;
  // Compressed data of any length has control characters. A few bytes of it may lack them.
  const isLikeText = !head.some((byte) => byte < 0x09 || (byte > 0x0d && byte < 0x1a));
  const isText = isLikeText && (head.length >= SIGNATURE_BYTES || isUtf8(head));
  return isText ? undefined : coding;
}

export const tooManyLayers = (): Error =>
  unsupported(`The content is compressed more than ${MAX_LAYERS} times. Compress it once.`);
