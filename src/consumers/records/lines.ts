import { LINE_FEED, QUOTE, SPACE } from '../../canonical/ascii.ts';
import { endOfString } from '../../canonical/walk.ts';

/** A longer record fits in the memory only once. A payload gets so long only by growing as it lands. */
export const MAX_ROW_BYTES = 26 * 2 ** 20;

/**
 * Each canonical document in `json` on one line. It overwrites `json`, because the kernel would
 * need room for two more copies of a payload that may fill a quarter of the memory.
 */
export function onOneLine(json: Uint8Array): Uint8Array[] {
  const documents: Uint8Array[] = [];
  let start = 0;
  let to = 0;
  let depth = 0;
  for (let at = 0; at < json.length; ) {
    const byte = json[at] as number;
    if (byte === QUOTE) {
      for (const end = endOfString(json, at); at < end; ) json[to++] = json[at++] as number;
      continue;
    }
    at++;
    if (byte === LINE_FEED && depth === 0) {
      documents.push(json.subarray(start, to));
      start = to;
    } else if (byte !== SPACE && byte !== LINE_FEED) {
      json[to++] = byte;
      // Braces differ from brackets by this one bit.
      if ((byte | 0x20) === 0x7b) depth++;
      else if ((byte | 0x20) === 0x7d) depth--;
    }
  }
  // Copies let the indented bytes be freed, where that gains much.
  const isCopied = to < 0.75 * json.length && to <= MAX_ROW_BYTES;
  return isCopied ? documents.map((each) => new Uint8Array(each)) : documents;
}
