const MOMENT =
  /^(\d{4}-\d\d-\d\d)(?:[T ]((?!24)\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)?(?: ?(?:(Z)|([+-]\d\d):?(\d\d)?))?)?$/i;

export interface Moment {
  /** Whole seconds, in milliseconds since 1970. With no zone, as if it were UTC. */
  readonly time: number;
  /** The digits after the point. */
  readonly fraction: string;
  /** It lies in a leap second, and `time` is that of the second before. */
  readonly isLeap: boolean;
  readonly form: 'date' | 'local' | 'zoned';
}

/** Reads RFC 3339, also without its zone, seconds or time. `Date` would cut digits and invent days. */
export function momentOf(text: string): Moment | undefined {
  const [, day, clock, second = '00', fraction = '', utc, hours, minutes = '00'] =
    MOMENT.exec(text) ?? [];
  if (day === undefined || new Date(day).getUTCDate() !== Number(day.slice(8))) return undefined;
  const isLeap = second === '60';
  const zone = hours ? `${hours}:${minutes}` : 'Z';
  const time = Date.parse(`${day}T${clock ?? '00:00'}:${isLeap ? '59' : second}${zone}`);
  if (Number.isNaN(time)) return undefined;
  return { time, fraction, isLeap, form: !clock ? 'date' : utc || hours ? 'zoned' : 'local' };
}
