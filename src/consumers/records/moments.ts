import { DAY_MS } from '../../base/units.ts';

const ZERO = 0x30;
const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const COLON = 0x3a;
const SPACE = 0x20;
const LOWER_CASE = 0x20;
const [LETTER_C, LETTER_T, LETTER_U, LETTER_Z] = [0x63, 0x74, 0x75, 0x7a];

const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
/** From 0001-01-01 to 1970-01-01. */
const EPOCH_DAYS = 719_162;

export interface Moment {
  /** Whole seconds, in milliseconds since 1970. With no zone, as if it were UTC. */
  readonly time: number;
  /** The first six digits after the point. */
  readonly micros: number;
  /** It lies in a leap second, and `time` is that of the second before. */
  readonly isLeap: boolean;
  readonly form: 'date' | 'local' | 'zoned';
}

/** The moment in a text, with all the digits after its point. */
export function momentOf(text: string): (Moment & { readonly fraction: string }) | undefined {
  const bytes = new TextEncoder().encode(text);
  const moment = momentAt(bytes, 0, bytes.length);
  return moment && { ...moment, fraction: /\.(\d+)/.exec(text)?.[1] ?? '' };
}

/**
 * Reads RFC 3339, also without its zone, seconds or time, and with a zone such as `+01`, `+0100` or
 * ` UTC`. `Date` would cut digits and invent days, and a table reads millions of these.
 */
export function momentAt(bytes: Uint8Array, start: number, end: number): Moment | undefined {
  if (end - start < 10 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS)
    return undefined;
  const year = pairAt(bytes, start) * 100 + pairAt(bytes, start + 2);
  const day = daysOf(year, pairAt(bytes, start + 5), pairAt(bytes, start + 8)) * DAY_MS;
  if (Number.isNaN(day)) return undefined;
  if (end - start === 10) return { time: day, micros: 0, isLeap: false, form: 'date' };

  const isJoined = bytes[start + 10] === SPACE || letterAt(bytes, start + 10) === LETTER_T;
  if (!isJoined || end - start < 16 || bytes[start + 13] !== COLON) return undefined;
  const minutes = minutesOf(pairAt(bytes, start + 11), pairAt(bytes, start + 14));
  let at = start + 16;
  let second = 0;
  let micros = 0;
  if (at + 3 <= end && bytes[at] === COLON) {
    second = pairAt(bytes, at + 1);
    at += 3;
    if (at + 2 <= end && bytes[at] === POINT && digitAt(bytes, at + 1) < 10) {
      let worth = 100_000;
      for (at++; at < end && digitAt(bytes, at) < 10; at++) {
        micros += digitAt(bytes, at) * worth;
        worth = (worth / 10) | 0;
      }
    }
  }
  const zone = at === end ? 0 : zoneOf(bytes, bytes[at] === SPACE ? at + 1 : at, end);
  const time = day + ((minutes - zone) * 60 + Math.min(second, 59)) * 1000;
  if (Number.isNaN(time) || second > 60) return undefined;
  return { time, micros, isLeap: second === 60, form: at === end ? 'local' : 'zoned' };
}

/** Above 9 for any other byte. */
const digitAt = (bytes: Uint8Array, at: number): number => ((bytes[at] as number) - ZERO) & 0xff;

const letterAt = (bytes: Uint8Array, at: number): number => (bytes[at] as number) | LOWER_CASE;

// Each of these gives NaN for what is not valid, which then carries through every sum.

function pairAt(bytes: Uint8Array, at: number): number {
  const tens = digitAt(bytes, at);
  const ones = digitAt(bytes, at + 1);
  return tens < 10 && ones < 10 ? tens * 10 + ones : Number.NaN;
}

const minutesOf = (hour: number, minute: number): number =>
  hour < 24 && minute < 60 ? hour * 60 + minute : Number.NaN;

function daysOf(year: number, month: number, day: number): number {
  if (!(year >= 0 && month >= 1 && month <= 12 && day >= 1)) return Number.NaN;
  const leapDay = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const before = (DAYS_BEFORE_MONTH[month - 1] as number) + (month > 2 ? leapDay : 0);
  if (before + day > (DAYS_BEFORE_MONTH[month] as number) + (month > 1 ? leapDay : 0))
    return Number.NaN;
  const past = year - 1;
  const leapDays = Math.floor(past / 4) - Math.floor(past / 100) + Math.floor(past / 400);
  return past * 365 + leapDays + before + day - 1 - EPOCH_DAYS;
}

/** The minutes by which it is ahead of UTC. */
function zoneOf(bytes: Uint8Array, at: number, end: number): number {
  const length = end - at;
  if (length === 1 && letterAt(bytes, at) === LETTER_Z) return 0;
  if (length === 3 && letterAt(bytes, at) === LETTER_U) {
    return letterAt(bytes, at + 1) === LETTER_T && letterAt(bytes, at + 2) === LETTER_C
      ? 0
      : Number.NaN;
  }
  if (length < 3 || (bytes[at] !== PLUS && bytes[at] !== MINUS)) return Number.NaN;
  const rest = length - (length > 3 && bytes[at + 3] === COLON ? 4 : 3);
  if (rest !== 0 && rest !== 2) return Number.NaN;
  const minutes = minutesOf(pairAt(bytes, at + 1), rest === 0 ? 0 : pairAt(bytes, end - 2));
  return bytes[at] === MINUS ? -minutes : minutes;
}
