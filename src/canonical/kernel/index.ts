// The kernel's exports. state.ts describes the memory that they work in.

import { byteAt, CR, LF, skipSpace } from './bytes.ts';
import { closeGaps, gaps } from './gaps.ts';
import { indent } from './indent.ts';
import { ordering } from './order.ts';
import { Problem, TABLE_BYTES } from './protocol.ts';
import { measureRoom, numberGrowth, stackBytes } from './room.ts';
import { FAILED, fail, freeStart, isFull, push, state } from './state.ts';
import { writeValue } from './value.ts';

export { indent, measureRoom, numberGrowth, stackBytes };

let allowsGaps = true;
let cursor: usize = 0;
let line: u32 = 0;
let lineStart: usize = 0;

if (__heap_base > usize(TABLE_BYTES)) unreachable();

/** Sets up a run. The host has put a zero byte at `inputEnd`. */
export function begin(input: usize, inputEnd: usize, output: usize, memoryEnd: usize): void {
  state.inputEnd = inputEnd;
  state.out = output;
  state.top = memoryEnd;
  state.asciiFrom = 0;
  cursor = input;
  line = 0;
  state.floor = 0;
  allowsGaps = true;
}

/** After `begin`, for records whose output starts before their input. */
export function beginInPlace(mayLeaveGaps: bool): void {
  state.floor = state.inputEnd + 1;
  allowsGaps = mayLeaveGaps;
}

function skipByteOrderMark(at: usize): usize {
  return (load<u32>(at) & 0xffffff) === 0xbfbbef ? at + 3 : at;
}

function writeOutermost(at: usize, isRecord: bool): usize {
  const out = state.out;
  const top = state.top;
  if (isFull(freeStart())) return fail(Problem.NoRoom, at);
  gaps.valueStart = allowsGaps ? out : 0;
  gaps.slidBytes = 0;
  const end = writeValue(at, 0, isRecord);
  gaps.valueStart = 0;
  if (!gaps.wereLeft) return end;
  gaps.wereLeft = false;
  if (end !== FAILED) {
    state.out = closeGaps(out, state.out, 0, 0);
    return end;
  }
  gaps.last = 0;
  if (state.problem !== Problem.NoRoom || state.floor !== 0) return FAILED;
  // The gaps may have taken the room that was missing.
  state.out = out;
  state.top = top;
  return writeValue(at, 0, isRecord);
}

/** Writes the whole input as one document or one record. */
export function writeWhole(isRecord: bool): Problem {
  state.withinLine = false;
  const end = writeOutermost(skipSpace(skipByteOrderMark(cursor)), isRecord);
  if (end === FAILED) return state.problem;
  const rest = skipSpace(end);
  if (rest !== state.inputEnd) {
    fail(Problem.ExpectedEnd, rest);
    return state.problem;
  }
  if (!isRecord) store<u8>(state.out++, LF);
  return Problem.None;
}

/**
 * Writes a record for each line and pushes the line's number. It returns at a bad line, which it
 * has then passed, so the host can note the problem and call again.
 */
export function writeLines(): Problem {
  state.withinLine = true;
  while (cursor <= state.inputEnd) {
    // Files that were joined end to end each bring their own mark.
    lineStart = skipByteOrderMark(cursor);
    line++;
    let at = skipSpace(lineStart);
    if (!endsLine(at)) {
      const out = state.out;
      const top = state.top;
      at = writeOutermost(at, true);
      if (at !== FAILED) {
        at = skipSpace(at);
        if (!endsLine(at)) at = fail(Problem.ExpectedEnd, at);
      }
      if (at === FAILED) {
        state.out = out;
        state.top = top;
        passLineEnd(badLineEnd());
        return state.problem;
      }
      store<u8>(state.out++, LF);
      push(line);
    }
    passLineEnd(at);
  }
  return Problem.None;
}

function endsLine(at: usize): bool {
  return byteAt(at) === LF || byteAt(at) === CR || at === state.inputEnd;
}

function passLineEnd(at: usize): void {
  cursor = at + (load<u16>(at) === u16(CR | (LF << 8)) ? 2 : 1);
}

export function badLineEnd(): usize {
  let at = state.problemAt;
  while (!endsLine(at)) at++;
  return at;
}

export function badLineStart(): usize {
  return lineStart;
}

export function badLineNumber(): u32 {
  return line;
}

export function problemAt(): usize {
  return state.problemAt;
}

export function repeatedIn(): usize {
  return ordering.repeatedIn;
}

export function repeatedMember(): usize {
  return ordering.repeated;
}

export function outputEnd(): usize {
  return state.out;
}

export function stackTop(): usize {
  return state.top;
}
