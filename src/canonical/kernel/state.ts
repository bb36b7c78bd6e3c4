// biome-ignore-all lint/style/useConst: the linter does not see assignments through a namespace.

// The kernel reads its input once and writes the output as it goes. It keeps no tree and no tape:
//
//   | input, then a zero byte | output -->      free      <-- stack |
//
// The stack holds where each member of each open object starts in the output. When an object
// closes, its members are put in order there, by way of the free space.
//
// Records have no white space, so only a number can make one longer than its input. They can be
// written in place, over input that has been read:
//
//   | output -->   lead   unread input, then a zero byte |   free   <-- stack |
//
// Each `write…` function takes the address of its first input byte, appends at `state.out`, and
// returns the address after its last input byte, or FAILED. The zero byte ends every scan.

import { Problem } from './protocol.ts';

export const FAILED: usize = 0;

/** Covers all that is written between two checks for room, and what vector stores overshoot. */
const MARGIN: usize = 2048;

/** How far the output stays behind input that it would overwrite. */
export const LEAD: usize = 1024;

export namespace state {
  /** In place, the free space starts here, after the input. Otherwise 0. */
  export let floor: usize = 0;
  /** Where the reading goes on after the object that is being sorted. */
  export let unread: usize = 0;
  export let inputEnd: usize = 0;
  export let out: usize = 0;
  /** The lowest address that the stack uses. */
  export let top: usize = 0;
  /** In NDJSON a line break ends the record, so it is not white space. */
  export let withinLine: bool = false;
  /** Text written from this address on is ASCII, so its width is its length. */
  export let asciiFrom: usize = 0;
  export let problem: Problem = Problem.None;
  export let problemAt: usize = 0;
}

export function fail(problem: Problem, at: usize): usize {
  state.problem = problem;
  state.problemAt = at;
  return FAILED;
}

export function isFull(out: usize): bool {
  return out + MARGIN > state.top;
}

export function freeStart(): usize {
  return max(state.out, state.floor);
}

/** By how much the output may grow, with the input read up to `at`. */
export function roomBefore(at: usize): isize {
  return state.floor === 0 ? isize.MAX_VALUE : isize(at - LEAD - state.out);
}

export function push(value: usize): void {
  const top = state.top - 4;
  store<u32>(top, u32(value));
  state.top = top;
}

/** The value that was pushed `index`-th since the top of the stack was `base`. */
export function pushed(base: usize, index: usize): usize {
  return load<u32>(base - 4 - (index << 2));
}

export function setPushed(base: usize, index: usize, value: usize): void {
  store<u32>(base - 4 - (index << 2), u32(value));
}
