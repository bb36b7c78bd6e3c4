// Finds the dates in a file's name. Digits that may as well be a store's or an order's number are doubtful.

import { DAY_MS } from '../../../base/units.ts';
import { monthNamed } from '../../../formats/csv/cells/months.ts';

export interface NameDate {
  readonly start: number;
  readonly end: number;
  /** Where a time of day begins that may be some other number, as in `_1200`. */
  readonly sureEnd: number;
  /** Whether it is near enough to the delivery to be the date of a running feed. */
  readonly isNear: boolean;
  /** The likelier reading. */
  readonly time: number;
  /** With the day first, and with the month first. They differ only as in `03-01-2027`. */
  readonly readings: readonly (Reading | undefined)[];
}

interface Reading {
  readonly time: number;
  /** Grows with the distance from the delivery. */
  readonly doubt: number;
}

/** `always` a date; one only `near` the delivery, and doubtful otherwise; or doubtful `at best`. */
type Certainty = 'always' | 'near' | 'at best';
type Parts = Partial<Record<string, string>>;

const YEAR = '(?<year>(?:19|20)\\d\\d)';
const GAP = '[-_./ ]';
const WORD = '(?<!\\p{L})(?<word>\\p{L}{3,10})';
const SECONDS =
  '(?:[-:._]?(?<second>[0-5]\\d)(?:[.,]?\\d{3,7})?(?<offset>\\+\\d\\d:?\\d\\d|-\\d\\d:\\d\\d)?)?';
const CLOCK =
  // Not the start of a second date, as in a range.
  `(?:(?<lead>t|[-_. ]?)(?!20\\d\\d${GAP}?\\d\\d${GAP}?\\d\\d)` +
  // An hour stands alone only where it is joined to the date.
  `(?<hour>[01]\\d|2[0-3])(?:(?<colon>[-:._h]?)(?<minute>[0-5]\\d)${SECONDS}|(?<=[t\\d]\\d\\d))z?)?`;

/** The longer spellings come first. `first` and `next` are a day and a month, in either order. */
const SPELLINGS = (
  [
    [`${YEAR}${GAP}(?<month>\\d\\d?)${GAP}(?<day>\\d\\d?)${CLOCK}`, 'always'],
    [`(?<first>\\d\\d?)(?<gap>${GAP})(?<next>\\d\\d?)${GAP}${YEAR}${CLOCK}`, 'always'],
    // In `store12_Dec2026`, the number belongs to the word before it.
    [`(?!(?<=\\p{L})\\d+${GAP})(?<day>\\d\\d?)${GAP}?${WORD}${GAP}?${YEAR}${CLOCK}`, 'always'],
    [`${WORD}${GAP}?(?<day>\\d\\d?),?${GAP}${YEAR}${CLOCK}`, 'always'],
    [`${YEAR}${GAP}?${WORD}${GAP}?(?<day>\\d\\d?)${CLOCK}`, 'always'],
    [`${YEAR}(?<month>\\d\\d)(?<day>\\d\\d)${CLOCK}`, 'near'],
    [`(?<first>\\d\\d)(?<next>\\d\\d)${YEAR}${CLOCK}`, 'near'],
    [`${YEAR}${GAP}?k?w(?<week>\\d\\d?)`, 'always'],
    [`${YEAR}${GAP}?q(?<quarter>[1-4])`, 'always'],
    [`q(?<quarter>[1-4])${GAP}?${YEAR}`, 'always'],
    [`${WORD}${GAP}?${YEAR}`, 'near'],
    [`${YEAR}${GAP}(?<month>\\d\\d)`, 'near'],
    [`(?<epoch>[12]\\d{9})(?:\\d{3})?`, 'at best'],
    [`${YEAR}(?<month>\\d\\d)`, 'at best'],
    [`(?<shortYear>\\d\\d)${GAP}?(?<month>\\d\\d)${GAP}?(?<day>\\d\\d)`, 'at best'],
    [`(?<first>\\d\\d)${GAP}?(?<next>\\d\\d)${GAP}?(?<shortYear>\\d\\d)`, 'at best'],
  ] satisfies [string, Certainty][]
).map(([pattern, certainty]) => ({
  pattern: new RegExp(`(?<!\\d)${pattern}(?!\\d)`, 'gud'),
  certainty,
}));

const NEAR_MS = { before: 400 * DAY_MS, after: 35 * DAY_MS };
/** Most who write dates with dots put the day first. */
const DOUBT_OF_DOTTED_MONTH_FIRST = 10;

/** In the order of the name, which must be in lower case. */
export function datesIn(name: string, received: number): NameDate[] {
  const dates: NameDate[] = [];
  for (const { pattern, certainty } of SPELLINGS) {
    for (const match of name.matchAll(pattern)) {
      const start = match.index;
      const end = start + match[0].length;
      const parts = match.groups as Parts;
      const readings = readingsOf(parts, received);
      const time = likeliest(readings)?.time;
      if (time === undefined || dates.some((it) => it.start < end && start < it.end)) continue;
      const isNear = time > received - NEAR_MS.before && time < received + NEAR_MS.after;
      if (certainty === 'at best' && !isNear) continue;
      const isSure = certainty === 'always' || (certainty === 'near' && isNear);
      const dateEnd = (!isClockSure(parts) && match.indices?.groups?.lead?.[0]) || end;
      dates.push({ start, end, sureEnd: isSure ? dateEnd : start, isNear, time, readings });
    }
  }
  return dates.sort((a, b) => a.start - b.start);
}

/** The times of two names of a feed, which has one order of day and month for both. */
export function timesOf(a: NameDate, b: NameDate): readonly [number, number] {
  const pairs = a.readings.map((ofA, order) => {
    const ofB = b.readings[order];
    return ofA && ofB && { times: [ofA.time, ofB.time] as const, doubt: ofA.doubt + ofB.doubt };
  });
  return likeliest(pairs)?.times ?? [a.time, b.time];
}

function likeliest<Item extends { doubt: number }>(
  items: readonly (Item | undefined)[]
): Item | undefined {
  return items.filter((item) => item !== undefined).sort((a, b) => a.doubt - b.doubt)[0];
}

function isClockSure({ lead, colon = '', hour, minute, second }: Parts): boolean {
  if (lead === 't' || /[:h]/.test(colon)) return true;
  // `_000002` is rather the second part of an export.
  return second !== undefined && (`${hour}${minute}` !== '0000' || second === '00');
}

function readingsOf(parts: Parts, received: number): (Reading | undefined)[] {
  const { first, next, gap } = parts;
  const times = first
    ? [timeOf({ ...parts, day: first, month: next }), timeOf({ ...parts, month: first, day: next })]
    : [timeOf(parts), timeOf(parts)];
  return times.map((time, order) => {
    const weight = order === 1 && gap === '.' ? DOUBT_OF_DOTTED_MONTH_FIRST : 1;
    return time === undefined ? undefined : { time, doubt: weight * Math.abs(time - received) };
  });
}

function timeOf(parts: Parts): number | undefined {
  const { word, quarter, week, epoch, day = 1, hour = 0, minute = 0, second = 0 } = parts;
  if (epoch) return Number(epoch) * 1000;
  const year = Number(parts.year ?? `20${parts.shortYear}`);
  if (week) return Date.UTC(year, 0, 7 * Number(week) - 6);
  const month = word ? monthNamed(word) : quarter ? 3 * Number(quarter) - 2 : Number(parts.month);
  if (!(month >= 1 && month <= 12 && +day >= 1 && +day <= 31)) return undefined;
  // As in -330 for `-03:30`.
  const offset = Number(parts.offset?.replace(':', '') ?? 0);
  const [hours, minutes] = [+hour - Math.trunc(offset / 100), +minute - (offset % 100)];
  return Date.UTC(year, month - 1, +day, hours, minutes, +second);
}
