import { LINE_FEED } from '../../canonical/ascii.ts';

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Quick and not collision-proof: it only chooses which ranges are worth comparing. */
export function hashOf(view: DataView, start: number, end: number): number {
  let hash = end - start;
  let at = start;
  for (; at + 4 <= end; at += 4) hash = mixed(hash, view.getInt32(at, true));
  for (; at < end; at++) hash = mixed(hash, view.getUint8(at));
  return mixed(hash, 0);
}

export function mixed(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

export function lineCount(text: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < text.length; at++) if (text[at] === LINE_FEED) count++;
  return count;
}

/** Where each line starts, and last where the text ends. Every line has its line feed. */
export function lineStarts(text: Uint8Array, count = lineCount(text)): Uint32Array {
  const starts = new Uint32Array(count + 1);
  for (let at = 0, line = 1; at < text.length; at++) {
    if (text[at] === LINE_FEED) starts[line++] = at + 1;
  }
  return starts;
}
