import { byteAt, copyOver, EACH, leadingZeroBytes, MINUS, PLUS, POINT, ZERO } from './bytes.ts';
import { MAX_EXPONENT, Problem } from './protocol.ts';
import { fail, isFull, roomBefore, state } from './state.ts';

export const LETTER_E: u32 = 0x65;
/** Plain layout holds up to this many digits before the point… */
const MAX_WHOLE_DIGITS = 80;
/** …and up to this many zeros straight after `0.`. */
const MAX_LEADING_ZEROS = 5;
/** Beyond the reach of any run of digits that could bring an exponent back in range. */
const HUGE_EXPONENT: i64 = 1_000_000_000_000;

export function startsNumber(byte: u32): bool {
  return byte - ZERO < 10 || byte === MINUS;
}

export function skipDigits(at: usize): usize {
  while (true) {
    const values = load<u64>(at) ^ (EACH * ZERO);
    const others = ((values + EACH * 0x76) | values) & (EACH * 0x80);
    if (others !== 0) {
      at += leadingZeroBytes(others);
      break;
    }
    at += 8;
  }
  return at;
}

export function writeNumber(at: usize): usize {
  const whole = at + usize(byteAt(at) === MINUS);
  const point = inline.always(skipDigits(whole));
  const startsWithZero = byteAt(whole) === ZERO;
  if (point === whole || (startsWithZero && point > whole + 1)) return fail(Problem.BadNumber, at);
  let end = point;
  let isCanonical = !startsWithZero || whole === at;
  if (byteAt(point) === POINT) {
    end = inline.always(skipDigits(point + 1));
    if (end === point + 1) return fail(Problem.BadNumber, at);
    const mayBeTiny = startsWithZero && load<u32>(point + 1) === u32(EACH * ZERO);
    isCanonical = byteAt(end - 1) !== ZERO && !mayBeTiny;
  }
  if (!isCanonical || end - at > 32 || (byteAt(end) | 0x20) === LETTER_E) {
    return rewriteNumber(at, whole, point, end);
  }
  const out = state.out;
  v128.store(out, v128.load(at));
  v128.store(out, v128.load(at, 16), 16);
  state.out = out + (end - at);
  return end;
}

/** Lays out any number. Its digits run from `whole` to `digitsEnd`; any point is at `point`. */
function rewriteNumber(at: usize, whole: usize, point: usize, digitsEnd: usize): usize {
  let end = digitsEnd;
  let exponent: i64 = 0;
  if ((byteAt(end) | 0x20) === LETTER_E) {
    const sign = byteAt(end + 1);
    const start = end + 1 + usize(sign === MINUS || sign === PLUS);
    for (end = start; byteAt(end) - ZERO < 10; end++) {
      exponent = min(exponent * 10 + i64(byteAt(end) - ZERO), HUGE_EXPONENT);
    }
    if (end === start) return fail(Problem.BadNumber, at);
    if (sign === MINUS) exponent = -exponent;
  }

  // Of digits and the point, only 1 to 9 come after ZERO in ASCII.
  let first = whole;
  while (first < digitsEnd && byteAt(first) <= ZERO) first++;
  if (first === digitsEnd) {
    store<u8>(state.out++, ZERO);
    return end;
  }
  let last = digitsEnd;
  while (byteAt(last - 1) <= ZERO) last--;

  // The value is 0.digits times ten to this power.
  const power = exponent + i64(point) - i64(first) + i64(first > point);
  if (abs(power - 1) > MAX_EXPONENT) return fail(Problem.NumberOutOfRange, at);
  if (isFull(state.out + (last - first)) || roomBefore(at) < 0) return fail(Problem.NoRoom, at);
  if (whole !== at) store<u8>(state.out++, MINUS);
  layOut(first, last, point, i32(power));
  return end;
}

function layOut(first: usize, last: usize, point: usize, power: i32): void {
  let out = state.out;
  if (power <= 0 && power >= -MAX_LEADING_ZEROS) {
    store<u64>(out, EACH * ZERO);
    store<u8>(out, POINT, 1);
    state.out = copyDigits(out + 2 + usize(-power), first, last, point);
    return;
  }
  const isPlain = power > 0 && power <= MAX_WHOLE_DIGITS;
  const wholeDigits = isPlain ? usize(power) : 1;
  let split = first + wholeDigits;
  if (first < point && point <= split) split++;
  const wholeEnd = out + wholeDigits;
  out = copyDigits(out, first, min(split, last), point);
  for (; out < wholeEnd; out += 8) store<u64>(out, EACH * ZERO);
  out = wholeEnd;
  if (split < last) {
    store<u8>(out, POINT);
    out = copyDigits(out + 1, split, last, point);
  }
  state.out = isPlain ? out : writeExponent(out, power - 1);
}

function copyDigits(out: usize, from: usize, to: usize, point: usize): usize {
  if (from < point && point < to) {
    copyOver(out, from, point - from);
    out += point - from;
    from = point + 1;
  }
  inline.always(copyOver(out, from, to - from));
  return out + (to - from);
}

function writeExponent(out: usize, exponent: i32): usize {
  store<u16>(out, LETTER_E | (MINUS << 8));
  out += exponent < 0 ? 2 : 1;
  let text: u64 = 0;
  let size: usize = 0;
  for (let rest = u32(abs(exponent)); rest !== 0; rest /= 10, size++) {
    text = (text << 8) | (ZERO + (rest % 10));
  }
  store<u64>(out, text);
  return out + size;
}
