import { LakegateError } from '../../base/errors/error.ts';

/** A whole number of a seal's frames. */
export const BLOCK_BYTES = 4 * 1024 * 1024;

/**
 * Gathers chunks into full blocks and a last short one. Two buffers take turns, so a block is good
 * until the one after the next is asked for.
 */
export async function* blocksOf(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  expected?: number
): AsyncGenerator<Uint8Array> {
  let block = new Uint8Array(Math.min(expected ?? BLOCK_BYTES, BLOCK_BYTES));
  let other: typeof block | undefined;
  let filled = 0;
  let total = 0;
  for await (let chunk of chunks) {
    total += chunk.length;
    if (total > (expected ?? total)) break;
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, BLOCK_BYTES - filled);
      block.set(piece, filled);
      filled += piece.length;
      chunk = chunk.subarray(piece.length);
      if (filled < BLOCK_BYTES) break;
      yield block;
      [block, other, filled] = [other ?? new Uint8Array(BLOCK_BYTES), block, 0];
    }
  }
  if (total !== (expected ?? total)) {
    const message = `The file does not have the ${expected} bytes that were announced. Send it again.`;
    throw new LakegateError('incomplete_body', message);
  }
  if (filled > 0) yield block.subarray(0, filled);
}
