import { Buffer } from 'node:buffer';
import { gunzipSync, gzipSync } from 'node:zlib';
import { hasCode } from '../../base/errors/error.ts';
import { tooLarge } from './errors.ts';
import { inflateNatively, inflateWhole, unlessDamaged } from './native.ts';

/** Ends no text, being no UTF-8, and no binary file but by design. */
const MARK = Buffer.from('ff8c41d7e03b96f25a0dc4b1796ea3fe', 'hex');
const MARK_MEMBER = gzipSync(MARK);
/** After a cut, zlib takes the mark for more data, of which a byte inflates to 1,032 at most. */
const MAX_FROM_MARK = 1032 * MARK_MEMBER.length;

/**
 * Inflates every member. One more is put after the last: if that comes out, zlib has read all that
 * lay before it. Only padded or damaged files then need the slower proof of `inflateWhole`.
 */
export function inflateGzip(bytes: Uint8Array, maxBytes: number): Uint8Array {
  const expectedBytes = lastMemberSize(bytes) + MARK.length;
  let marked: Uint8Array | undefined;
  try {
    marked = unlessDamaged(() =>
      inflateNatively('gzip', gunzipSync, Buffer.concat([bytes, MARK_MEMBER]), {
        maxBytes: maxBytes + MAX_FROM_MARK,
        expectedBytes,
      })
    );
  } catch (error) {
    throw hasCode(error, 'payload_too_large') ? tooLarge(maxBytes) : error;
  }
  if (bytes.length > 0 && marked && MARK.equals(marked.subarray(-MARK.length))) {
    if (marked.length - MARK.length > maxBytes) throw tooLarge(maxBytes);
    return marked.subarray(0, -MARK.length);
  }
  return inflateWhole('gzip', gunzipSync, bytes, { maxBytes, expectedBytes });
}

function lastMemberSize(gzip: Uint8Array): number {
  if (gzip.length < 4) return 0;
  return new DataView(gzip.buffer, gzip.byteOffset).getUint32(gzip.length - 4, true);
}
