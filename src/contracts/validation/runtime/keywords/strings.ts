import { type Format, formats, hintFor } from '../formats.ts';
import type { Keyword } from '../program.ts';
import { fault } from '../program.ts';
import { decoded, undecodedLength } from '../windowed.ts';

export const format: Keyword<string> = (name, session) => {
  const isValid = formats.get(name) as Format;
  return (value) => {
    if (typeof value !== 'string') return undefined;
    session.effort.spend(value.length >> 2);
    if (isValid(decoded(value))) return undefined;
    return [fault('format', `must be a valid ${name}${hintFor(name, value)}`)];
  };
};

/** Counts code points, and only when the count of code units leaves the answer open. */
export const length: Keyword<{ min: number; max?: number }> = (
  { min, max = Number.POSITIVE_INFINITY },
  session
) => {
  const tooShort = [fault('minLength', `must have at least ${min} character(s)`)];
  const tooLong = [fault('maxLength', `must have at most ${max} character(s)`)];
  return (value) => {
    if (typeof value !== 'string') return undefined;
    let count = undecodedLength(value);
    if (count === undefined && value.length <= max && value.length >= 2 * min) return undefined;
    session.effort.spend(value.length >> 2);
    count ??= codePointsIn(value);
    if (count < min) return tooShort;
    return count > max ? tooLong : undefined;
  };
};

function codePointsIn(text: string): number {
  let count = text.length;
  for (let at = 0; at < text.length; at++) if ((text.charCodeAt(at) & 0xfc00) === 0xdc00) count--;
  return count;
}
