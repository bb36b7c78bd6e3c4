// Finds how much room an input needs to be rewritten in place. Only for one that has outgrown the
// usual room, so it is simple and not fast. The text may be malformed.

import {
  BACKSLASH,
  byteAt,
  CLOSE_BRACE,
  COLON,
  CR,
  LF,
  OPEN_BRACE,
  PLUS,
  POINT,
  QUOTE,
} from './bytes.ts';
import { LETTER_E, startsNumber, writeNumber } from './number.ts';
import { MAX_DEPTH } from './protocol.ts';
import { FAILED, LEAD, state } from './state.ts';

/** A number that is longer than this gains at most a point and an exponent. */
const LONG_NUMBER: usize = 256;
const LONG_NUMBER_GROWTH: usize = 16;

/** For each open object, how many words the stack held when it opened. */
const opened = memory.data((MAX_DEPTH + 1) * 4);

let growth: f64 = 0;
let stack: f64 = 0;

export function measureRoom(at: usize, end: usize, withinLine: bool): void {
  const scratch = at - LEAD;
  let depth = 0;
  let lines: usize = 0;
  let words: usize = 0;
  state.floor = 0;
  state.top = end + 4 * LEAD;
  growth = stack = 0;
  while (at < end) {
    const start = at;
    const byte = byteAt(at++);
    if (byte === QUOTE) {
      while (at < end && byteAt(at) !== QUOTE && !endsLine(byteAt(at))) {
        at += byteAt(at) === BACKSLASH && !endsLine(byteAt(at + 1)) ? 2 : 1;
      }
      if (byteAt(at) === QUOTE) at++;
    } else if (startsNumber(byte)) {
      while (continuesNumber(byteAt(at))) at++;
      state.out = scratch;
      if (at - start > LONG_NUMBER) growth += f64(LONG_NUMBER_GROWTH);
      else if (writeNumber(start) !== FAILED) {
        growth += max(f64(state.out - scratch) - f64(at - start), 0);
      }
    } else if (byte === COLON) words++;
    else if (byte === OPEN_BRACE && depth < MAX_DEPTH) store<u32>(opened + 4 * depth++, u32(words));
    else if (byte === CLOSE_BRACE && depth > 0) {
      const before = load<u32>(opened + 4 * --depth);
      // Sorting takes two more words for each member.
      stack = max(stack, 4 * f64(words) + 8 * f64(words - before));
      words = before;
    } else if (withinLine && endsLine(byte)) {
      stack = max(stack, 4 * f64(words));
      if (byte === LF || byteAt(at) !== LF) lines++;
      words = lines;
      depth = 0;
    }
  }
  stack = max(stack, 4 * f64(words));
}

function endsLine(byte: u32): bool {
  return byte === LF || byte === CR;
}

function continuesNumber(byte: u32): bool {
  return startsNumber(byte) || byte === PLUS || byte === POINT || (byte | 0x20) === LETTER_E;
}

/** By how much the numbers that grow when they are rewritten do so, together. */
export function numberGrowth(): f64 {
  return growth;
}

/** The most that the stack and the sorting of one object take. */
export function stackBytes(): f64 {
  return stack;
}
