// Lays out a record that the kernel wrote as the document of the same value, a window at a time.
// The text is trusted, and its members are in order, so each layout is decided by looking ahead.
// The rules are those of array.ts.

import {
  BACKSLASH,
  breakLine,
  byteAt,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  copyOver,
  EACH,
  firstLane,
  LF,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
} from './bytes.ts';
import { startsNumber } from './number.ts';
import { measure, PRINT_WIDTH, TOO_WIDE } from './width.ts';

/** Covers the deepest indentation, and what copies overshoot. */
const MARGIN: usize = 1024;

// Where the words of a position stand. The host keeps them between calls.
const AT = 0;
const DEPTH = 4;
/** The end of a token that the last window had no room for. */
const TOKEN_END = 8;
/** The start of the last token, which before a colon is a key. */
const TOKEN = 12;
/** The end of the array that is being written on one line. */
const FLAT_END = 16;
/** The width of the line so far in an array of numbers, and 0 elsewhere. */
const COLUMN = 20;

/** The end of what `flatWidth` measured last, and whether it had several elements. */
let arrayEnd: usize = 0;
let hasSeveral = false;

/**
 * Goes on from `position`, whose first word is an address in the text, and gives the end of what it
 * wrote. When that word has passed `end`, the document is complete.
 */
export function indent(position: usize, end: usize, out: usize, outEnd: usize): usize {
  let at: usize = load<u32>(position, AT);
  let depth: usize = load<u32>(position, DEPTH);
  let tokenEnd: usize = load<u32>(position, TOKEN_END);
  let token: usize = load<u32>(position, TOKEN);
  let flatEnd: usize = load<u32>(position, FLAT_END);
  let column: usize = load<u32>(position, COLUMN);
  const full = outEnd - MARGIN;
  while (out < full) {
    if (at < tokenEnd) {
      const size = min(tokenEnd - at, full - out);
      inline.always(copyOver(out, at, size));
      at += size;
      out += size;
      if (at < tokenEnd) break;
    }
    if (at === end) {
      store<u8>(out++, LF);
      at++;
      break;
    }
    const byte = byteAt(at);
    if (byte === QUOTE) {
      token = at;
      tokenEnd = inline.always(endOfString(at));
      continue;
    }
    if (byte === COLON) {
      store<u16>(out, COLON | (SPACE << 8));
      out += 2;
    } else if (byte === COMMA) {
      store<u16>(out++, COMMA | (SPACE << 8));
      if (column !== 0) {
        tokenEnd = inline.always(endOfWord(at + 1));
        column += tokenEnd - at + 1;
        if (column + usize(byteAt(tokenEnd) === COMMA) > PRINT_WIDTH) {
          out = breakLine(out, depth * 2);
          column = depth * 2 + (tokenEnd - at - 1);
        } else out++;
      } else out = at < flatEnd ? out + 1 : inline.always(breakLine(out, depth * 2));
    } else if ((byte | 0x20) === OPEN_BRACE) {
      store<u16>(out++, load<u16>(at));
      if (byteAt(at + 1) === byte + 2) {
        out++;
        at++;
      } else if (at >= flatEnd) {
        if (byte === OPEN_BRACKET && fitsLine(at, depth, token)) flatEnd = arrayEnd;
        else {
          out = inline.always(breakLine(out, ++depth * 2));
          if (byte === OPEN_BRACKET && hasOnlyNumbers(at + 1)) {
            column = depth * 2 + (endOfWord(at + 1) - at - 1);
          }
        }
      }
    } else if ((byte | 0x20) === CLOSE_BRACE) {
      if (at >= flatEnd) out = inline.always(breakLine(out, --depth * 2));
      store<u8>(out++, byte);
      column = 0;
    } else {
      tokenEnd = inline.always(endOfWord(at));
      continue;
    }
    at++;
  }
  store<u32>(position, u32(at), AT);
  store<u32>(position, u32(depth), DEPTH);
  store<u32>(position, u32(tokenEnd), TOKEN_END);
  store<u32>(position, u32(token), TOKEN);
  store<u32>(position, u32(flatEnd), FLAT_END);
  store<u32>(position, u32(column), COLUMN);
  return out;
}

function fitsLine(open: usize, depth: usize, key: usize): bool {
  if (byteAt(open + 1) === OPEN_BRACE && byteAt(open + 2) !== CLOSE_BRACE) return false;
  const isMember = depth !== 0 && byteAt(open - 1) === COLON;
  const used = depth * 2 + (isMember ? widthOfString(key, open - 1) + 2 : 0);
  const room = PRINT_WIDTH - min(used, PRINT_WIDTH);
  const width = flatWidth(open, room);
  return width < room || (width === room && byteAt(arrayEnd) !== COMMA);
}

/** The width of an array on one line, or TOO_WIDE if it must break or is wider than `room`. */
function flatWidth(at: usize, room: usize): usize {
  let width: usize = 0;
  let count = 0;
  let isMatrix = true;
  if (byteAt(at + 1) === CLOSE_BRACKET) {
    width = 2;
    at++;
  }
  for (; byteAt(at) !== CLOSE_BRACKET; count++) {
    width += 2;
    if (width > room) return TOO_WIDE;
    const start = at + 1;
    const byte = byteAt(start);
    if (byte === OPEN_BRACKET) {
      width += flatWidth(start, room - width);
      at = arrayEnd;
    } else if (byte === QUOTE) {
      at = inline.always(endOfString(start));
      width += widthOfString(start, at);
    } else {
      if (byte === OPEN_BRACE && byteAt(start + 1) !== CLOSE_BRACE) return TOO_WIDE;
      at = byte === OPEN_BRACE ? start + 2 : inline.always(endOfWord(start));
      width += at - start;
    }
    if (width > room) return TOO_WIDE;
    isMatrix = isMatrix && byte === OPEN_BRACKET && hasSeveral;
  }
  arrayEnd = at + 1;
  hasSeveral = count > 1;
  return isMatrix && count > 1 ? TOO_WIDE : width;
}

function widthOfString(start: usize, end: usize): usize {
  let at = start;
  while (at + 8 <= end && (load<u64>(at) & (EACH * 0x80)) === 0) at += 8;
  while (at < end && byteAt(at) < 0x80) at++;
  return at === end ? end - start : measure(start, end);
}

function hasOnlyNumbers(at: usize): bool {
  while (startsNumber(byteAt(at))) {
    at = inline.always(endOfWord(at));
    if (byteAt(at++) !== COMMA) return true;
  }
  return false;
}

function endOfString(at: usize): usize {
  for (at++; ; ) {
    const block = v128.load(at);
    const stops = v128.or(
      i8x16.eq(block, i8x16.splat(i8(QUOTE))),
      i8x16.eq(block, i8x16.splat(i8(BACKSLASH)))
    );
    const plain = inline.always(firstLane(stops));
    at += plain;
    if (plain === 16) continue;
    if (byteAt(at) === QUOTE) break;
    at += 2;
  }
  return at + 1;
}

/** The end of a number or a literal: a comma, a closing bracket, or the zero byte after the text. */
function endOfWord(at: usize): usize {
  while (true) {
    const block = v128.load(at);
    const closers = i8x16.eq(v128.or(block, i8x16.splat(0x20)), i8x16.splat(i8(CLOSE_BRACE)));
    const stops = v128.or(closers, i8x16.le_u(block, i8x16.splat(i8(COMMA))));
    const size = inline.always(firstLane(stops));
    at += size;
    if (size < 16) break;
  }
  return at;
}
