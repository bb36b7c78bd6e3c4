import type { ErrorCode } from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';

/** Reads what Avro and Protobuf have in common, and never past `end`. */
export class Reader {
  readonly view: DataView;
  at = 0;
  end: number;
  /** Where `bytes` starts in what was sent. */
  base = 0;
  /** The halves of the 64-bit integer that was read last, each as a signed 32-bit one. */
  low = 0;
  high = 0;

  constructor(
    readonly bytes: Uint8Array,
    private readonly code: ErrorCode
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.end = bytes.length;
  }

  /** Moves past `count` bytes, and gives the place where they start. */
  skip(count: number): number {
    const start = this.at;
    if (count > this.end - start) throw this.cutShort(start);
    this.at = start + count;
    return start;
  }

  take(count: number): Uint8Array {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  varint(): void {
    const { bytes, end } = this;
    let at = this.at;
    let low = 0;
    let high = 0;
    for (let shift = 0; ; shift += 7) {
      if (at >= end) throw this.cutShort(this.at);
      const byte = bytes[at++] as number;
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift === 28) high = bits >> 4;
      else if (shift > 32) high |= bits << (shift - 32);
      if (shift === 63 && byte > 1) throw this.error('An integer has more than 64 bits');
      if (byte < 0x80) break;
    }
    this.at = at;
    this.low = low;
    this.high = high;
  }

  zigzag(): void {
    this.varint();
    const { low, high } = this;
    const sign = -(low & 1);
    this.low = ((low >>> 1) | (high << 31)) ^ sign;
    this.high = (high >>> 1) ^ sign;
  }

  /** A varint such as a length. Past 2^53 it is rounded, and still too large for any use. */
  unsigned(): number {
    const byte = this.at < this.end ? (this.bytes[this.at] as number) : 0x80;
    if (byte < 0x80) {
      this.at++;
      return byte;
    }
    this.varint();
    return (this.high >>> 0) * 2 ** 32 + (this.low >>> 0);
  }

  /** As `unsigned`, for a zigzag varint. */
  signed(): number {
    const byte = this.at < this.end ? (this.bytes[this.at] as number) : 0x80;
    if (byte < 0x80) {
      this.at++;
      return (byte >> 1) ^ -(byte & 1);
    }
    this.zigzag();
    return this.high * 2 ** 32 + (this.low >>> 0);
  }

  /** The integer that was read last, as a signed one: a number where that is exact. */
  integer(): number | bigint {
    const { low, high } = this;
    if (high === low >> 31) return low;
    if (high > -(2 ** 21) && high < 2 ** 21) return high * 2 ** 32 + (low >>> 0);
    return (BigInt(high) << 32n) + BigInt(low >>> 0);
  }

  /** Refuses a value that was read whole, so that a reader of many records could go on. */
  refuse(code: ErrorCode, what: string, at: number): void {
    throw this.error(what, at, code);
  }

  error(what: string, at = this.at, code = this.code): LakegateError {
    return errorAt(code, what, this.base + at);
  }

  private cutShort(at: number): LakegateError {
    return this.error('The data is cut short, or a length is wrong,', at);
  }
}

export function errorAt(code: ErrorCode, what: string, offset: number, advice = ''): LakegateError {
  const message = `${what} at byte ${offset}. ${advice}`.trimEnd();
  return new LakegateError(code, message, { details: { offset } });
}
