import { Minifier } from '../../canonical/minify.ts';

/** A longer record fits in the memory only once. A payload gets so long only by growing as it lands. */
export const MAX_ROW_BYTES = 26 * 2 ** 20;

/**
 * Each canonical document in `json` on one line. It overwrites `json`, because the kernel would
 * need room for two more copies of a payload that may fill a quarter of the memory.
 */
export function onOneLine(json: Uint8Array): Uint8Array[] {
  const documents: Uint8Array[] = [];
  const minifier = new Minifier(json);
  for (let at = 0; at < json.length; at++) {
    const start = minifier.length;
    const end = minifier.copy(json, at);
    if (end === undefined) break;
    if (end > at) documents.push(json.subarray(start, minifier.length));
    at = end;
  }
  // Copies let the indented bytes be freed, where that gains much.
  const isCopied = minifier.length < 0.75 * json.length && minifier.length <= MAX_ROW_BYTES;
  return isCopied ? documents.map((each) => new Uint8Array(each)) : documents;
}
