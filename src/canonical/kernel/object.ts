import { lastArray, writeArray } from './array.ts';
import {
  breakLine,
  byteAt,
  CLOSE_BRACE,
  COLON,
  COMMA,
  HASH_MULTIPLIER,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
  skipSpace,
} from './bytes.ts';
import { joinLines } from './join.ts';
import { keyPrecedes } from './key.ts';
import { ordering, orderMembers } from './order.ts';
import { MAX_DEPTH, Problem } from './protocol.ts';
import { FAILED, fail, freeStart, isFull, push, pushed, state } from './state.ts';
import { writeString } from './string.ts';
import { opensContainer, writeScalar, writeValue } from './value.ts';
import { widthOf } from './width.ts';

/** Writes each member with its line break and a comma, so that any order of them is valid. */
export function writeObject(open: usize, depth: usize, isRecord: bool): usize {
  if (depth >= usize(MAX_DEPTH)) return fail(Problem.TooDeep, open);
  let at = inline.always(skipSpace(open + 1));
  store<u16>(state.out, OPEN_BRACE | (CLOSE_BRACE << 8));
  if (byteAt(at) === CLOSE_BRACE) {
    state.out += 2;
    return at + 1;
  }
  state.out++;

  const base = state.top;
  const keyOffset: usize = isRecord ? 1 : depth * 2 + 4;
  let shape: u32 = 0;
  // Of the members whose array would fit but for a comma, the one that sorts last.
  let snug: usize = 0;
  let snugSize: usize = 0;
  while (true) {
    if (byteAt(at) !== QUOTE) return fail(Problem.ExpectedKey, at);
    const member = state.out;
    push(member);
    if (isFull(max(member, state.floor))) return fail(Problem.NoRoom, at);
    const key = isRecord ? member : inline.always(breakLine(member, depth * 2 + 2));
    const firstBytes = u32(load<u16>(at + 1));
    state.out = key;
    at = inline.always(writeString(at));
    if (at === FAILED) return FAILED;
    const keyEnd = state.out;
    shape = (rotl(shape, 5) ^ firstBytes ^ (u32(keyEnd - key) << 16)) * HASH_MULTIPLIER;

    if (byteAt(at) !== COLON) {
      at = skipSpace(at);
      if (byteAt(at) !== COLON) return fail(Problem.ExpectedColon, at);
    }
    at++;
    if (byteAt(at) === SPACE) at++;
    at = inline.always(skipSpace(at));
    store<u16>(keyEnd, COLON | (SPACE << 8));
    state.out = keyEnd + (isRecord ? 1 : 2);

    if (!opensContainer(byteAt(at))) at = inline.always(writeScalar(at));
    else if (!isRecord && byteAt(at) === OPEN_BRACKET) {
      at = writeArray(at, depth + 1, widthOf(key, keyEnd) + 2);
      if (lastArray.fitsIfLast && (snug === 0 || keyPrecedes(snug + keyOffset, key + 1))) {
        snug = member;
        snugSize = state.out - keyEnd;
      }
    } else at = writeValue(at, depth + 1, isRecord);
    if (at === FAILED) return FAILED;
    store<u8>(state.out++, COMMA);
    at = inline.always(skipSpace(at));
    if (byteAt(at) !== COMMA) break;
    at = inline.always(skipSpace(at + 1));
  }
  if (byteAt(at) !== CLOSE_BRACE) return fail(Problem.ExpectedCommaOrBrace, at);

  const count = (base - state.top) >> 2;
  push(state.out);
  if (isFull(freeStart())) return fail(Problem.NoRoom, at);
  ordering.lastMember = pushed(base, 0);
  if (count > 1) {
    state.unread = at;
    const problem = orderMembers(base, count, keyOffset, shape);
    if (problem === Problem.DuplicateKey) ordering.repeatedIn = open;
    if (problem !== Problem.None) return fail(problem, at);
  }
  state.top = base;
  state.out--;
  if (!isRecord) {
    if (snug === ordering.lastMember) joinLines(state.out - snugSize);
    state.out = inline.always(breakLine(state.out, depth * 2));
  }
  store<u8>(state.out++, CLOSE_BRACE);
  return at + 1;
}
