import Big from 'big.js';
import { eachChild, endOfValue, kindAt } from '../../../canonical/walk.ts';

/** Any decimal of this many characters survives a double. */
const ALWAYS_EXACT = 15;
/** Cosmos DB nests 128 levels deep, and the item takes some. */
const MAX_DEPTH = 120;

/** Whether a store that keeps doubles gives this JSON number back as it is. */
export function survivesDouble(text: string): boolean {
  if (text.length <= ALWAYS_EXACT && !/e/i.test(text)) return true;
  const double = Number(text);
  return Math.abs(double) <= Number.MAX_SAFE_INTEGER && Big(text).eq(double);
}

/** The record for queries: a number that a double would change is a string. None if it is too deep. */
export function queryable(json: string): string | undefined {
  const bytes = Buffer.from(json);
  let copy = '';
  let copied = 0;
  let isTooDeep = false;
  const visit = (start: number, depth: number): number => {
    const kind = kindAt(bytes, start);
    if (kind === 'object' || kind === 'array') {
      isTooDeep ||= depth > MAX_DEPTH;
      return eachChild(bytes, start, (_, __, child) => visit(child, depth + 1));
    }
    const end = endOfValue(bytes, start);
    const number = kind === 'number' ? bytes.toString('latin1', start, end) : undefined;
    if (number === undefined || survivesDouble(number)) return end;
    copy += `${bytes.toString('utf8', copied, start)}"${number}"`;
    copied = end;
    return end;
  };
  visit(0, 1);
  if (isTooDeep) return undefined;
  return copied === 0 ? json : copy + bytes.toString('utf8', copied);
}
