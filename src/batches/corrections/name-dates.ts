// Finds the dates in a file's name. Digits that may as well be a store's or an order's number are doubtful.

import { monthNamed } from '../../formats/csv/cells/months.ts';
import { DAY_MS } from '../../units.ts';

export interface NameDate {
  readonly start: number;
  readonly end: number;
  /** Where a time of day begins that may be some other number, as in `_1200`. */
  readonly sureEnd: number;
  readonly time: number;
}

/** `always` a date; one only `near` the delivery, and doubtful otherwise; or doubtful `at best`. */
type Certainty = 'always' | 'near' | 'at best';
type Parts = Partial<Record<string, string>>;

const YEAR = '(?<year>(?:19|20)\\d\\d)';
const GAP = '[-_./ ]';
const WORD = '(?<!\\p{L})(?<word>\\p{L}{3,10})';
const CLOCK =
  // Not the start of a second date, as in a range.
  `(?:(?<lead>t|[-_. ]?)(?!20\\d\\d${GAP}?\\d\\d${GAP}?\\d\\d)` +
  '(?<hour>[01]\\d|2[0-3])(?<colon>[-:._h]?)(?<minute>[0-5]\\d)' +
  '(?:[-:._]?(?<second>[0-5]\\d)(?:[.,]?\\d{3,7})?)?z?)?';

/** The longer spellings come first. `first` and `next` are a day and a month, in either order. */
const SPELLINGS = (
  [
    [`${YEAR}${GAP}(?<month>\\d\\d?)${GAP}(?<day>\\d\\d?)${CLOCK}`, 'always'],
    [`(?<day>\\d\\d?)\\.(?<month>\\d\\d?)\\.${YEAR}${CLOCK}`, 'always'],
    [`(?<first>\\d\\d?)${GAP}(?<next>\\d\\d?)${GAP}${YEAR}${CLOCK}`, 'always'],
    [`(?<day>\\d\\d?)${GAP}?${WORD}${GAP}?${YEAR}${CLOCK}`, 'always'],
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

/** In the order of the name, which must be in lower case. */
export function datesIn(name: string, received: number): NameDate[] {
  const dates: NameDate[] = [];
  for (const { pattern, certainty } of SPELLINGS) {
    for (const match of name.matchAll(pattern)) {
      const start = match.index;
      const end = start + match[0].length;
      const parts = match.groups as Parts;
      const time = timeOf(parts, received);
      if (time === undefined || dates.some((it) => it.start < end && start < it.end)) continue;
      const isNear = time > received - NEAR_MS.before && time < received + NEAR_MS.after;
      if (certainty === 'at best' && !isNear) continue;
      const isSure = certainty === 'always' || (certainty === 'near' && isNear);
      const isClockSure = parts.second || parts.lead === 't' || /[:h]/.test(parts.colon ?? '');
      const dateEnd = (!isClockSure && match.indices?.groups?.lead?.[0]) || end;
      dates.push({ start, end, sureEnd: isSure ? dateEnd : start, time });
    }
  }
  return dates.sort((a, b) => a.start - b.start);
}

/** Of the two readings of `03-01-2027`, the one that is closer to the delivery. */
function timeOf(parts: Parts, received: number): number | undefined {
  const { first, next, word, quarter, week, epoch, hour = 0, minute = 0, second = 0 } = parts;
  if (epoch) return Number(epoch) * 1000;
  const year = Number(parts.year ?? `20${parts.shortYear}`);
  if (week) return Date.UTC(year, 0, 7 * Number(week) - 6);
  const month = word ? monthNamed(word) : quarter ? 3 * Number(quarter) - 2 : parts.month;
  const readings = first
    ? [
        [next, first],
        [first, next],
      ]
    : [[month, parts.day ?? 1]];
  return readings
    .map((reading) => reading.map(Number) as [number, number])
    .filter(([month, day]) => month >= 1 && month <= 12 && day >= 1 && day <= 31)
    .map(([month, day]) => Date.UTC(year, month - 1, day, +hour, +minute, +second))
    .sort((a, b) => Math.abs(a - received) - Math.abs(b - received))[0];
}
