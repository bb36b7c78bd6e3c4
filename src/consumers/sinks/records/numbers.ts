import Big from 'big.js';

/** Any decimal of this many characters survives a double. */
const ALWAYS_EXACT = 15;
/** Cosmos DB nests 128 levels deep, and the item takes some. */
const MAX_DEPTH = 120;

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|[[\]{}]/g;

/** Whether a store that keeps doubles gives this JSON number back as it is. */
export function survivesDouble(text: string): boolean {
  if (text.length <= ALWAYS_EXACT && !/e/i.test(text)) return true;
  const double = Number(text);
  return Math.abs(double) <= Number.MAX_SAFE_INTEGER && Big(text).eq(double);
}

/** The record for queries: a number that a double would change is a string. None if it is too deep. */
export function queryable(json: string): string | undefined {
  let depth = 0;
  let deepest = 0;
  const copy = json.replace(TOKEN, (token) => {
    if (token === '[' || token === '{') deepest = Math.max(deepest, ++depth);
    else if (token === ']' || token === '}') depth--;
    else if (token[0] !== '"' && !survivesDouble(token)) return `"${token}"`;
    return token;
  });
  return deepest > MAX_DEPTH ? undefined : copy;
}
