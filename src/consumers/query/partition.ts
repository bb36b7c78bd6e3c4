import { valueAt } from '../../canonical/walk.ts';
import type { LandedRecord } from '../records/read.ts';
import { momentIn, scalarOf } from './columns/cells.ts';

/** As seconds this is the year 5138, and as milliseconds 1973. */
const FIRST_MILLISECONDS = 1e11;
const FIRST_TIME = Date.parse('0001-01-01T00:00:00Z');
const LAST_TIME = Date.parse('9999-12-31T23:59:59.999Z');

/** The UTC date of a record's event time or, where it has none that can be read, of its receipt. */
export function dateOf({ json, received }: LandedRecord, eventTime: string | undefined): string {
  const value = eventTime === undefined ? undefined : valueAt(json, eventTime);
  const time = value === undefined ? Number.NaN : timeOf(value);
  const isKnown = time >= FIRST_TIME && time <= LAST_TIME;
  return (isKnown ? new Date(time).toISOString() : received).slice(0, 10);
}

function timeOf(value: Uint8Array): number {
  const number = Number.parseFloat(scalarOf(value, 'number'));
  if (Number.isNaN(number)) return momentIn(value)?.time ?? Number.NaN;
  return Math.floor(Math.abs(number) < FIRST_MILLISECONDS ? number * 1000 : number);
}
