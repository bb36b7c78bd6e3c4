import { DAY_MS } from '../../../base/units.ts';
import { QUOTE } from '../../../canonical/ascii.ts';
import { kindAt, textOf, valueFinder } from '../../../canonical/walk.ts';
import { momentOf } from '../../records/moments.ts';
import type { LandedRecord } from '../../records/read.ts';
import { doubleAt, FIRST_TIME, LAST_TIME, momentIn } from './cells.ts';

/** As seconds this is the year 5138, and as milliseconds 1973. Each finer unit starts likewise. */
const FIRST_MILLISECONDS = 1e11;
const MAX_NUMBER_BYTES = 40;

export interface EventDate {
  /** Since 1970, in UTC. */
  readonly days: number;
  /** The stream names an event time, and this record has none that can be read. */
  readonly isUnfit: boolean;
}

// A blob's rows share their time of receipt and their pointer, so neither is parsed for each.
let finder = { pointer: '', find: valueFinder('') };
let last = { received: '', days: 0 };

/** The date of a record's event time or, where it has none that can be read, of its receipt. */
export function dateOf(
  { json, received }: Pick<LandedRecord, 'json' | 'received'>,
  eventTime: string | undefined
): EventDate {
  if (eventTime !== undefined && finder.pointer !== eventTime) {
    finder = { pointer: eventTime, find: valueFinder(eventTime) };
  }
  const value = eventTime === undefined ? undefined : finder.find(json);
  const time = value === undefined ? Number.NaN : timeOf(value);
  if (time >= FIRST_TIME && time <= LAST_TIME) {
    return { days: Math.floor(time / DAY_MS), isUnfit: false };
  }
  if (last.received !== received)
    last = { received, days: Math.floor(Date.parse(received) / DAY_MS) };
  return { days: last.days, isUnfit: eventTime !== undefined };
}

function timeOf(value: Uint8Array): number {
  if (kindAt(value) === 'number')
    return timeOfNumber(doubleAt(value, 0, value.length) ?? Number.NaN);
  const moment = momentIn(value, 0, value.length);
  if (moment || value[0] !== QUOTE || value.length > MAX_NUMBER_BYTES)
    return moment?.time ?? Number.NaN;
  const text = textOf(value);
  return /^-?\d+(\.\d+)?$/.test(text) ? timeOfNumber(Number(text)) : Number.NaN;
}

/** A date as `yyyymmdd`, or else seconds, milliseconds, microseconds or nanoseconds, by its size. */
function timeOfNumber(number: number): number {
  if (number >= 1900_01_01 && number <= 2999_12_31) {
    const date = momentOf(String(number).replace(/^(\d{4})(\d\d)/, '$1-$2-'));
    if (date) return date.time;
  }
  const size = Math.abs(number);
  if (size < FIRST_MILLISECONDS) return number * 1000;
  if (size < FIRST_MILLISECONDS * 1e3) return number;
  return size < FIRST_MILLISECONDS * 1e6 ? number / 1e3 : number / 1e6;
}
