import { LINE_FEED } from './ascii.ts';
import { Kernel } from './instance.ts';
import { outputTooLarge, WORKER_LIMITS } from './limits.ts';
import { holderOf } from './workspace.ts';

const WINDOW_BYTES = 256 * 1024;
/** The words by which kernel/indent.ts goes on where it stopped. */
const POSITION_WORDS = 8;

const limits = new WeakMap<Uint8Array, number>();
/** For records that were not written in place, and so have no kernel. */
const copies = new WeakMap<Uint8Array, Kernel>();

/**
 * Whether `canonicalize` has left this document compact, as `mayStayCompact` lets it. All else that
 * is canonical ends with a line feed.
 */
export function isCompact(canonical: Uint8Array): boolean {
  return canonical.length > 0 && canonical[canonical.length - 1] !== LINE_FEED;
}

/** Only indenting shows a document's size, so that is where its limit applies. */
export function limitIndented(compact: Uint8Array, bytes: number): void {
  limits.set(compact, bytes);
}

/**
 * The bytes that `canonicalize` gives for a compact document, in pieces, or `output_too_large`. Use
 * or copy each piece before any `await`: all readers of a document share one window.
 */
export function* indented(compact: Uint8Array): Generator<Uint8Array> {
  const limit = limits.get(compact) ?? WORKER_LIMITS.maxOutputBytes;
  const { bytes, exports, inputStart, workStart } = kernelOf(compact);
  const end = inputStart + compact.length;
  const shared = new Uint32Array(bytes.buffer, workStart, POSITION_WORDS);
  const start = workStart + shared.byteLength;
  const windowEnd = Math.min(start + WINDOW_BYTES, bytes.length);
  const position = new Uint32Array(POSITION_WORDS).fill(inputStart, 0, 1);
  bytes[end] = 0;
  for (let length = 0; (position[0] as number) <= end; ) {
    shared.set(position);
    const written = exports.indent(workStart, end, start, windowEnd);
    position.set(shared);
    length += written - start;
    if (length > limit) throw outputTooLarge(limit);
    yield bytes.subarray(start, written);
  }
}

function kernelOf(compact: Uint8Array): Kernel {
  const known = holderOf(compact) ?? copies.get(compact);
  if (known) return known;
  const kernel = new Kernel(compact.length, WINDOW_BYTES);
  kernel.load(compact, kernel.inputStart);
  copies.set(compact, kernel);
  return kernel;
}
