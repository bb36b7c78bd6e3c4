// Which canonical JSON value fits which type. A string column takes strings, a boolean column takes
// booleans, and a JSON column takes anything. The types that are stored as numbers are here.

import { DAY_MS } from '../../../base/units.ts';
import { QUOTE } from '../../../canonical/ascii.ts';
import { kindAt } from '../../../canonical/walk.ts';
import { type Moment, momentAt } from '../../records/moments.ts';
import type { ScalarType } from './schema.ts';

/**
 * A decimal without its point, a timestamp in microseconds and a date in days since 1970. A whole
 * number that a double might not hold is a bigint.
 */
export type Cell = number | bigint;

/** The cell for the value from `start` to `end`, or undefined if it does not fit. */
export type CellReader = (json: Uint8Array, start: number, end: number) => Cell | undefined;

const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;

/** As far as a decimal's precision goes. */
const BIG_POWERS = Array.from({ length: 39 }, (_, power) => 10n ** BigInt(power));
const POWERS = BIG_POWERS.map(Number);
/** The last that a double holds exactly. */
const EXACT_POWER = 22;

/** The range of SQL's dates and times. */
export const FIRST_TIME = Date.parse('0001-01-01T00:00:00Z');
export const LAST_TIME = Date.parse('9999-12-31T23:59:59.999Z');

const decoder = new TextDecoder();

/** Undefined for a type that is not stored as a number. */
export function cellReader(type: ScalarType): CellReader | undefined {
  if (type.kind === 'decimal') {
    const { precision, scale } = type;
    return (json, start, end) => decimalAt(json, start, end, precision, scale);
  }
  const readers = { long: longAt, double: doubleAt, timestamp: timestampAt, date: dateAt };
  return readers[type.kind as keyof typeof readers];
}

export function longAt(json: Uint8Array, start: number, end: number): Cell | undefined {
  const value = decimalAt(json, start, end, 19, 0);
  return typeof value === 'bigint' && BigInt.asIntN(64, value) !== value ? undefined : value;
}

/** Only a number that it holds exactly. */
export function decimalAt(
  json: Uint8Array,
  start: number,
  end: number,
  precision: number,
  scale: number
): Cell | undefined {
  if (kindAt(json, start) !== 'number') return undefined;
  const places = placesAt(json, start, end);
  const short = digitsAt(json, start, end);
  if (short === 0) return 0;
  if (!Number.isNaN(short)) {
    const shift = scale - places;
    if (shift < 0 || Math.abs(short) >= (POWERS[precision - shift] as number)) return undefined;
    const scaled = short * (POWERS[shift] as number);
    return Number.isSafeInteger(scaled) ? scaled : BigInt(short) * (BIG_POWERS[shift] as bigint);
  }
  const [, sign = '', whole = '', fraction = '', exponent = '0'] =
    /^(-?)(\d+)(?:\.(\d+))?(?:e(-?\d+))?$/.exec(textAt(json, start, end)) ?? [];
  // A canonical fraction does not end in zero, so none of its digits can be spared.
  const zeros = scale + Number(exponent) - fraction.length;
  const digits = (whole + fraction).replace(/^0+/, '');
  if (zeros < 0 || digits.length + zeros > precision) return undefined;
  return BigInt(sign + digits + '0'.repeat(zeros));
}

/** The nearest double to any number that is not beyond them all. */
export function doubleAt(json: Uint8Array, start: number, end: number): number | undefined {
  if (kindAt(json, start) !== 'number') return undefined;
  const places = placesAt(json, start, end);
  // The quotient of two exact doubles is rounded once, as parsing would round it.
  const short =
    places > EXACT_POWER ? Number.NaN : digitsAt(json, start, end) / (POWERS[places] as number);
  const value = Number.isNaN(short) ? Number(textAt(json, start, end)) : short;
  return Number.isFinite(value) ? value : undefined;
}

/** Text with a date and a time, cut to the microsecond. With no zone, it is taken as UTC. */
export function timestampAt(json: Uint8Array, start: number, end: number): Cell | undefined {
  const moment = momentIn(json, start, end);
  if (moment === undefined || moment.form === 'date') return undefined;
  const micros = moment.time * 1000 + moment.micros;
  return Number.isSafeInteger(micros)
    ? micros
    : BigInt(moment.time) * 1000n + BigInt(moment.micros);
}

export function dateAt(json: Uint8Array, start: number, end: number): number | undefined {
  const moment = momentIn(json, start, end);
  return moment?.form === 'date' ? moment.time / DAY_MS : undefined;
}

/** The moment that a JSON string holds, if it is in the range of SQL. */
export function momentIn(json: Uint8Array, start: number, end: number): Moment | undefined {
  const moment = json[start] === QUOTE ? momentAt(json, start + 1, end - 1) : undefined;
  return moment && moment.time >= FIRST_TIME && moment.time <= LAST_TIME ? moment : undefined;
}

/** The number without its point. NaN where it has an exponent, or too many digits for a double. */
function digitsAt(json: Uint8Array, start: number, end: number): number {
  const isNegative = json[start] === MINUS;
  let value = 0;
  for (let at = isNegative ? start + 1 : start; at < end; at++) {
    const digit = (json[at] as number) - ZERO;
    if (digit >= 0 && digit <= 9) value = value * 10 + digit;
    else if (json[at] !== POINT) return Number.NaN;
  }
  if (value > Number.MAX_SAFE_INTEGER) return Number.NaN;
  return isNegative ? 0 - value : value;
}

/** The bytes after the point. */
function placesAt(json: Uint8Array, start: number, end: number): number {
  for (let at = start; at < end; at++) if (json[at] === POINT) return end - at - 1;
  return 0;
}

function textAt(json: Uint8Array, start: number, end: number): string {
  const bytes = json.subarray(start, end);
  // In workerd, a call of the decoder costs more than a short number's characters.
  return bytes.length > 100
    ? decoder.decode(bytes)
    : String.fromCharCode.apply(null, bytes as unknown as number[]);
}
