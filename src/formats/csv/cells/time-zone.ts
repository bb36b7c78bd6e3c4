import { DAY_MS } from '../../../base/units.ts';

const OFFSET = /^[-+](?:[01]\d|2[0-3]):[0-5]\d$/;
const MAX_REMEMBERED_DAYS = 20_000;

const formats = new Map<string, Intl.DateTimeFormat>();
/** By zone and day, the offset of a day near which the clocks do not change. */
const steadyOffsets = new Map<string, string>();

export function isTimeZone(zone: string): boolean {
  try {
    return OFFSET.test(zone) || Boolean(formatOf(zone));
  } catch {
    return false;
  }
}

/** The offsets that a wall-clock time can have: none when clocks skip it, two when they repeat it. */
export function offsetsOf(zone: string, date: string, time: string): string[] {
  if (zone === 'UTC') return ['Z'];
  if (OFFSET.test(zone)) return [zone];
  const steady = steadyOffsets.get(zone + date);
  if (steady) return [steady];
  const midnight = Date.parse(date);
  const before = offsetAt(zone, midnight - DAY_MS);
  const after = offsetAt(zone, midnight + 2 * DAY_MS);
  if (steadyOffsets.size >= MAX_REMEMBERED_DAYS) steadyOffsets.clear();
  if (before === after && OFFSET.test(before)) steadyOffsets.set(zone + date, before);
  return [...new Set([before, after])].filter((offset) => {
    const instant = Date.parse(`${date}T${time.slice(0, 5)}${offset}`);
    // Local mean time, before about 1900, has an offset with seconds, which RFC 3339 cannot hold.
    return OFFSET.test(offset) && offsetAt(zone, instant) === offset;
  });
}

function offsetAt(zone: string, instant: number): string {
  return formatOf(zone).format(instant).split('GMT')[1] || '+00:00';
}

function formatOf(timeZone: string): Intl.DateTimeFormat {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  return format;
}
