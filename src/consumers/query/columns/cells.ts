import { DAY_MS } from '../../../base/units.ts';
import { BACKSLASH } from '../../../canonical/ascii.ts';
import { kindAt, textOf } from '../../../canonical/walk.ts';
import { momentOf } from '../../records/moments.ts';
import { type ColumnType, PRECISION, SCALE } from './column.ts';

export type Cell = Uint8Array | string | bigint | number | boolean;

/** No longer number or moment fits a column. */
const MAX_SCALAR_BYTES = 100;

/** For each type, the exact cell for a canonical JSON value, or undefined if it has none. */
export const CELLS: Readonly<Record<ColumnType, (json: Uint8Array) => Cell | undefined>> = {
  json: (json) => json,
  string(json) {
    if (kindAt(json) !== 'string') return undefined;
    return json.includes(BACKSLASH) ? Buffer.from(textOf(json)) : json.subarray(1, -1);
  },
  boolean: (json) => (kindAt(json) === 'boolean' ? json.length === 'true'.length : undefined),
  long(json) {
    const value = scaled(json, 0, 19);
    return value !== undefined && BigInt.asIntN(64, value) === value ? value : undefined;
  },
  decimal: (json) => scaled(json, SCALE, PRECISION),
  double(json) {
    const text = scalarOf(json, 'number');
    const value = Number(text);
    // A double stands for a number when it prints as the same digits.
    const fits = Number.isFinite(value) && significant(String(value)) === significant(text);
    return text !== '' && fits ? value : undefined;
  },
  timestamp(json) {
    const moment = momentIn(json);
    if (moment?.form !== 'zoned' || moment.isLeap) return undefined;
    const { time, fraction } = moment;
    if (/[1-9]/.test(fraction.slice(6))) return undefined;
    return BigInt(time) * 1000n + BigInt(fraction.slice(0, 6).padEnd(6, '0'));
  },
  date(json) {
    const moment = momentIn(json);
    return moment?.form === 'date' ? moment.time / DAY_MS : undefined;
  },
};

export const momentIn = (json: Uint8Array): ReturnType<typeof momentOf> =>
  momentOf(scalarOf(json, 'string').slice(1, -1));

/** The JSON of a short value of this kind. Empty for any other. */
export function scalarOf(json: Uint8Array, kind: 'string' | 'number'): string {
  if (json.length > MAX_SCALAR_BYTES || kindAt(json) !== kind) return '';
  return String.fromCharCode.apply(null, json as unknown as number[]);
}

/** The number times 10 to the `scale`, if that is a whole number of at most so many digits. */
function scaled(json: Uint8Array, scale: number, precision: number): bigint | undefined {
  const [, sign, whole, fraction = '', exponent = '0'] =
    /^(-?)(\d+)(?:\.(\d+))?(?:e(-?\d+))?$/.exec(scalarOf(json, 'number')) ?? [];
  if (whole === undefined) return undefined;
  // A canonical fraction does not end in zero, so none of its digits can be spared.
  const zeros = scale + Number(exponent) - fraction.length;
  const digits = whole + fraction;
  if (zeros < 0 || digits.length + zeros > precision) return undefined;
  return BigInt(sign + digits + '0'.repeat(zeros));
}

function significant(number: string): string {
  return number.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
}
