// An event's fingerprint is six words: SipHash-2-4 of its id in four, and SipHash-1-3 of its value in
// two. Segments store fingerprints, so they never change.

import { LINE_FEED } from '../../canonical/ascii.ts';
import { Kernel } from '../../canonical/instance.ts';
import {
  HASH_BYTES,
  HASHES,
  ID_WORDS,
  INPUT_END,
  KEY,
  KEY_BYTES,
  STRETCH,
  STRETCH_BYTES,
  WORDS,
} from './kernel/protocol.ts';

/** See kernel/index.ts. */
interface HashExports {
  hashLines(size: number, isWide: boolean): number;
  hashedLines(): number;
}

export { WORDS };

let shared: { kernel: Kernel; hashes: Uint32Array } | undefined;

/** `key` has 32 bytes. `ids` and `values` have one line an event, each ended by a line feed. */
export function fingerprintsOf(key: Uint8Array, ids: Uint8Array, values: Uint8Array): Uint32Array {
  if (key.length !== 2 * KEY_BYTES) throw new RangeError('A fingerprint key has 32 bytes');
  if (!isEnded(ids) || !isEnded(values)) throw new RangeError('The last line has no line feed');
  let count = 0;
  for (let at = 0; at < ids.length; at++) if (ids[at] === LINE_FEED) count++;
  const fingerprints = new Uint32Array(count * WORDS);
  hashInto(fingerprints, key.subarray(0, KEY_BYTES), ids, true);
  if (hashInto(fingerprints, key.subarray(KEY_BYTES), values, false) !== count) {
    throw new RangeError('There are not as many values as ids');
  }
  return fingerprints;
}

function isEnded(text: Uint8Array): boolean {
  return text.length === 0 || text.at(-1) === LINE_FEED;
}

/** Gives the number of lines. */
function hashInto(into: Uint32Array, key: Uint8Array, text: Uint8Array, isId: boolean): number {
  if (!shared) {
    const kernel = new Kernel(INPUT_END - KEY, 0);
    shared = { kernel, hashes: new Uint32Array(kernel.bytes.buffer, HASHES) };
  }
  const { kernel, hashes } = shared;
  const exports = kernel.exports as unknown as HashExports;
  const [first, words] = isId ? [0, ID_WORDS] : [ID_WORDS, WORDS - ID_WORDS];
  kernel.bytes.set(key, KEY);
  let count = 0;
  for (let at = 0; at < text.length; ) {
    const stretch = text.subarray(at, at + STRETCH_BYTES);
    kernel.bytes.set(stretch, STRETCH);
    at += exports.hashLines(stretch.length, isId);
    const end = (exports.hashedLines() * HASH_BYTES) / 4;
    for (let from = 0; from < end; from += HASH_BYTES / 4, count++) {
      for (let word = 0; word < words; word++) {
        into[count * WORDS + first + word] = hashes[from + word] as number;
      }
    }
  }
  return count;
}
