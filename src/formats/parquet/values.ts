// Values are written from their physical form, since the library rounds decimals and times.

import { parseFloat16 } from 'hyparquet/src/convert.js';
import type { DecodedArray, SchemaElement } from 'hyparquet/src/types.js';
import type { ErrorCode } from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import type { Logical } from '../avro/logical.ts';
import { copyLogicalBytes, writeMoment } from '../avro/logical-values.ts';
import { copyFloat } from '../binary/floats.ts';
import { copyDecimal, writeInteger } from '../binary/numbers.ts';
import { Reader } from '../binary/reader.ts';
import { copyBase64, copyString } from '../binary/strings.ts';
import { FALSE, TRUE, Writer } from '../binary/writer.ts';
import { KERNEL_LIMITS } from '../records/window.ts';

/** Notes a value that JSON cannot hold, which rejects only its row. */
export class RowWriter extends Writer {
  fault: { code: ErrorCode; what: string; column?: string } | undefined;
}

type Numbers = Exclude<DecodedArray, unknown[]>;

/** A page's or a dictionary's values, with no object for each. */
export class Values extends Reader {
  readonly numbers: Numbers;
  readonly length: number;

  constructor(
    decoded: DecodedArray,
    { type }: SchemaElement,
    private readonly out: () => RowWriter
  ) {
    const { bytes, numbers } = packed(decoded, type);
    super(bytes, 'invalid_parquet');
    this.numbers = numbers;
    this.length = decoded.length;
  }

  get heldBytes(): number {
    const { bytes, numbers } = this;
    return bytes.length + (numbers.buffer === bytes.buffer ? 0 : numbers.byteLength);
  }

  /** Moves to a byte array, and gives its length. */
  seek(index: number): number {
    this.at = index === 0 ? 0 : (this.numbers[index - 1] as number);
    return (this.numbers[index] as number) - this.at;
  }

  override refuse(code: ErrorCode, what: string): void {
    this.out().fault ??= { code, what };
  }
}

/** Copies, so that the page can be freed. For byte arrays, `numbers` says where each ends. */
function packed(
  decoded: DecodedArray,
  type: SchemaElement['type']
): { bytes: Uint8Array; numbers: Numbers } {
  if (!Array.isArray(decoded) || type === 'BOOLEAN') {
    const numbers = Array.isArray(decoded) ? Uint8Array.from(decoded) : decoded.slice();
    return { bytes: new Uint8Array(numbers.buffer), numbers };
  }
  const numbers = new Uint32Array(decoded.length);
  let size = 0;
  for (let index = 0; index < decoded.length; index++) {
    size += decoded[index].length;
    numbers[index] = size;
  }
  const bytes = new Uint8Array(size);
  for (let index = 0; index < decoded.length; index++) {
    bytes.set(decoded[index], index === 0 ? 0 : numbers[index - 1]);
  }
  return { bytes, numbers };
}

export type WriteValue = (out: RowWriter, values: Values, index: number) => void;

const DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const JULIAN_EPOCH = 2_440_588n;
const DAY_MICROS = 86_400_000_000n;

export function valueWriter(element: SchemaElement): WriteValue {
  const { type, logical_type: logical, converted_type: converted } = element;
  const is = (name: string): boolean => logical?.type === name || converted === name;
  const scale = logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0);
  if (type === 'BOOLEAN') return (out, { numbers }, at) => out.literal(numbers[at] ? TRUE : FALSE);
  if (type === 'DOUBLE') return (out, { numbers }, at) => writeDouble(out, numbers[at] as number);
  if (type === 'FLOAT') return writeFloat;
  if (type === 'INT96') return writeInt96;
  if (type === 'INT32' || type === 'INT64') {
    if (is('DECIMAL')) return (out, { numbers }, at) => out.ascii(`${numbers[at]}e${-scale}`);
    const moment = is('DATE') ? ({ kind: 'date' } as Logical) : timeOf(element);
    if (moment) return (out, { numbers }, at) => writeMoment(out, moment, numbers[at] as number);
    const isUnsigned =
      logical?.type === 'INTEGER' ? !logical.isSigned : /^UINT/.test(`${converted}`);
    if (!isUnsigned) return (out, { numbers }, at) => writeInteger(out, numbers[at] as number);
    const bits = type === 'INT32' ? 32 : 64;
    return (out, { numbers }, at) =>
      writeInteger(out, BigInt.asUintN(bits, BigInt(numbers[at] as number)));
  }
  if (is('DECIMAL')) return (out, values, at) => copyDecimal(values, out, values.seek(at), scale);
  if (is('JSON')) return writeJson;
  if (is('UTF8') || is('STRING') || is('ENUM')) {
    return (out, values, at) => copyString(values, out, values.seek(at));
  }
  const { type_length: length } = element;
  if (is('FLOAT16') && length === 2) {
    return (out, values, at) =>
      writeDouble(out, Number(parseFloat16(values.take(values.seek(at)))));
  }
  if ((is('UUID') && length === 16) || (is('INTERVAL') && length === 12)) {
    const kind = { kind: length === 16 ? 'uuid' : 'duration' } as Logical;
    return (out, values, at) => copyLogicalBytes(values, out, kind, values.seek(at));
  }
  return (out, values, at) => copyBase64(values, out, values.seek(at));
}

function timeOf({ logical_type: logical, converted_type }: SchemaElement): Logical | undefined {
  const [, legacy, legacyUnit] = /^(TIME|TIMESTAMP)_(\w+)$/.exec(`${converted_type}`) ?? [];
  const { type, unit, isAdjustedToUTC } =
    logical?.type === 'TIME' || logical?.type === 'TIMESTAMP'
      ? logical
      : { type: legacy, unit: legacyUnit as keyof typeof DIGITS, isAdjustedToUTC: true };
  if (!type) return undefined;
  const kind = type === 'TIME' ? 'time' : isAdjustedToUTC ? 'timestamp' : 'local-timestamp';
  return { kind, digits: DIGITS[unit] };
}

function writeDouble(out: RowWriter, value: number): void {
  out.ascii(String(value));
  if (Number.isFinite(value)) return;
  out.fault ??= { code: 'non_finite_number', what: `JSON cannot hold the ${value}` };
}

const writeFloat: WriteValue = (out, values, at) => {
  const value = values.numbers[at] as number;
  values.at = 4 * at;
  if (Number.isFinite(value)) copyFloat(values, out);
  else writeDouble(out, value);
};

/** A Julian day and its nanoseconds, as Spark and Impala write an instant. */
const writeInt96: WriteValue = (out, values, at) => {
  const nanos = values.view.getBigInt64(12 * at, true);
  const day = BigInt(values.view.getInt32(12 * at + 8, true));
  // Spark lets its microseconds wrap around in 64 bits.
  const micros = BigInt.asIntN(64, (day - JULIAN_EPOCH) * DAY_MICROS + nanos / 1000n);
  writeMoment(out, { kind: 'timestamp', digits: 9 }, micros * 1000n + (nanos % 1000n));
};

/** Checked alone, so that a value cannot add members to its record. */
const writeJson: WriteValue = (out, values, at) => {
  try {
    const json = canonicalizeRecord(values.take(values.seek(at)), KERNEL_LIMITS);
    out.need(json.length);
    out.bytes.set(json, out.at);
    out.at += json.length;
  } catch (error) {
    if (!(error instanceof LakegateError)) throw error;
    values.refuse(error.code, 'The JSON cannot be read');
    copyString(values, out, values.seek(at));
  }
};
