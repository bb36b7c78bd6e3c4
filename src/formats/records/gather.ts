import { Claim } from '../../base/memory.ts';
import { MAX_REJECTED_LINES, tooManyRejected } from '../../canonical/index.ts';
import type { Chunk } from '../chunk.ts';
import type { DecodedRecords, RejectedRecord } from '../decoded.ts';
import { payloadTooLarge } from '../payload.ts';

type Gathered = Omit<DecodedRecords, 'format' | 'excerpt'>;

/** Joins the windows of a request, whose records may have `maxBytes` as JSON. */
export async function gather(
  windows: AsyncIterable<Chunk> | Iterable<Chunk>,
  maxBytes: number
): Promise<Gathered> {
  const claim = new Claim();
  const pieces: Uint8Array[] = [];
  const ordinals: Uint32Array[] = [];
  const rejected: RejectedRecord[] = [];
  let [size, count] = [0, 0];
  for await (const window of windows) {
    size += window.records.length;
    count += window.lines.length;
    for (const { text, ...fault } of window.rejected) {
      size += fault.bytes?.length ?? 0;
      rejected.push(fault);
    }
    if (size > maxBytes) throw payloadTooLarge(`${maxBytes} bytes once decoded`, maxBytes);
    if (rejected.length > MAX_REJECTED_LINES) {
      throw tooManyRejected(rejected[0] as RejectedRecord, 'records');
    }
    pieces.push(new Uint8Array(window.records));
    ordinals.push(window.lines.slice());
    await claim.growTo(size + 4 * count);
  }
  await claim.growTo(2 * (size + 4 * count));
  const value = Buffer.concat(pieces);
  const lines = new Uint32Array(count);
  ordinals.reduce((at, each) => {
    lines.set(each, at);
    return at + each.length;
  }, 0);
  return { kind: 'records', extension: 'ndjson', stored: value, value, lines, rejected };
}
