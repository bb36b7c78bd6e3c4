import { compareDecimals, type Decimal, isMultiple, parseDecimal, scaleOf } from '../decimal.ts';
import { isPlain } from '../exact-numbers.ts';
import type { CheckContext, Keyword } from '../program.ts';
import { fault } from '../program.ts';

export const BOUNDS = {
  minimum: { words: 'at least', side: 1, isInclusive: true },
  maximum: { words: 'at most', side: -1, isInclusive: true },
  exclusiveMinimum: { words: 'more than', side: 1, isInclusive: false },
  exclusiveMaximum: { words: 'less than', side: -1, isInclusive: false },
};

export const bound: Keyword<{ keyword: keyof typeof BOUNDS; limit: number }> = (
  { keyword, limit },
  session
) => {
  const { words, side, isInclusive } = BOUNDS[keyword];
  const text = session.numbers.textOf(limit);
  const compare = comparison(text, session);
  const faults = [fault(keyword, `must be ${words} ${text}`)];
  return (value) => {
    if (typeof value !== 'number') return undefined;
    const order = side * compare(value);
    return order > 0 || (isInclusive && order === 0) ? undefined : faults;
  };
};

export const INTEGER_FORMAT = /^(u?)int(8|16|32|64)$/;

export const integerFormat: Keyword<string> = (name, session) => {
  const [, unsigned, bits = ''] = INTEGER_FORMAT.exec(name) ?? [];
  const count = 2n ** BigInt(bits);
  const min = unsigned ? 0n : -count / 2n;
  const max = min + count - 1n;
  const toMin = comparison(String(min), session);
  const toMax = comparison(String(max), session);
  const faults = [fault('format', `must be an integer from ${min} to ${max} (${name})`)];
  return (value) => {
    if (typeof value !== 'number') return undefined;
    return Number.isInteger(value) && toMin(value) >= 0 && toMax(value) <= 0 ? undefined : faults;
  };
};

export const multipleOf: Keyword<number> = (step, session) => {
  const exact = session.numbers.decimalOf(step);
  const places = Math.max(0, -scaleOf(exact));
  const factor = places <= 22 ? Number(`1e${places}`) : Number.NaN;
  const units = Number(`0.${exact.digits}e${exact.point + places}`);
  const faults = [fault('multipleOf', `must be a multiple of ${session.numbers.textOf(step)}`)];
  return (value) => {
    if (typeof value !== 'number') return undefined;
    // Up to 15 digits, a double that scales to an integer and back is that integer's decimal.
    const scaled = Math.round(value * factor);
    const isSmall = Math.abs(scaled) < 1e15 && scaled / factor === value;
    const divides = isSmall ? scaled % units === 0 : isMultiple(decimalOf(value, session), exact);
    return divides ? undefined : faults;
  };
};

/** Rounding keeps order, so doubles decide unless the value rounds to the same one as the limit. */
function comparison(limitText: string, session: CheckContext): (value: number) => number {
  const exact = parseDecimal(limitText);
  const rounded = Number(limitText);
  const isKept = isPlain(rounded) && compareDecimals(parseDecimal(String(rounded)), exact) === 0;
  return (value) =>
    isPlain(value) && (isKept || value !== rounded)
      ? value - rounded
      : compareDecimals(decimalOf(value, session), exact);
}

function decimalOf(value: number, session: CheckContext): Decimal {
  const decimal = session.numbers.decimalOf(value);
  session.effort.spend(20 + decimal.digits.length);
  return decimal;
}
