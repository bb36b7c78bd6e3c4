// WebAssembly memory never shrinks. So small inputs share a kernel, whose results are copied out, and
// a larger input gets a kernel of its own, which lives as long as views of it do.

import { maxSharedInputBytes } from '#kernel-module';
import { LakegateError } from '../base/errors/error.ts';
import { Kernel } from './instance.ts';
import {
  inPlaceBytes,
  type KernelOptions,
  MAX_INPUT_BYTES,
  outputLimit,
  outputTooLarge,
  REUSED_INPUT_BYTES,
  type Room,
  reusedInputBytes,
  SHARED_INPUT_BYTES,
  USUAL_EXPANSION,
  usualRoom,
  workingBytes,
  workLimit,
} from './limits.ts';

export interface Run {
  readonly kernel: Kernel;
  readonly input: Uint8Array;
  /** Where the kernel has its copy of the input. */
  readonly address: number;
  readonly options: KernelOptions;
}

/** Runs a kernel that has begun on its input. Undefined if room ran out. */
export type Job<Result> = (run: Run) => Result | undefined;

const MAX_COPIED_BYTES = 8 * 2 ** 20;

let shared: Kernel | undefined;
/** For larger inputs. Each new kernel would prompt a full collection, so this one serves until then. */
let reused: WeakRef<Kernel> | undefined;

/** The kernels whose memory holds a result that was written in place. */
const holders = new WeakMap<ArrayBufferLike, Kernel>();

/** Undefined when the input or its output is too large for a kernel that calls share. */
export function runShared<Result>(
  input: Uint8Array,
  options: KernelOptions,
  job: Job<Result>
): Result | undefined {
  const kernel = sharedKernelFor(input.length);
  return kernel && attemptApart(kernel, input, options, job);
}

/** For output that is indented, and so must be written beside its input. */
export function runApart<Result>(
  input: Uint8Array,
  options: KernelOptions,
  job: Job<Result>
): Result {
  const size = checkedSize(input);
  const most = workLimit(size, options);
  for (let work = Math.max(size, SHARED_INPUT_BYTES) * USUAL_EXPANSION; ; work *= USUAL_EXPANSION) {
    const workBytes = Math.min(work, most);
    claimFor(size, size + workBytes, options);
    const result = attemptApart(new Kernel(size, workBytes), input, options, job);
    if (result !== undefined) return result;
  }
}

/** For output without white space, which takes the place of the input that has been read. */
export function runInPlace<Result>(
  input: Uint8Array,
  options: KernelOptions,
  job: Job<Result>,
  withinLine: boolean
): Result {
  const size = checkedSize(input);
  const first = attemptInPlace(input, usualRoom(size), options, job, withinLine);
  if ('result' in first) return first.result;

  const { growth, stack } = first;
  const usual = usualRoom(size + Math.min(growth, outputLimit(size, options)));
  const spare = workLimit(size, options) - size - stack;
  if (growth > outputLimit(size, options) || spare <= 0) throw tooLarge(size, options);
  const back = Math.min(usual.back, spare);
  const room = { front: Math.min(growth, spare - back) + usual.front, back: stack + back };
  claimFor(size, inPlaceBytes(size, room), options);
  const second = attemptInPlace(input, room, options, job);
  if ('result' in second) return second.result;
  throw tooLarge(size, options);
}

/** A range of a kernel's memory that no later call will change. */
export function keep({ kernel, input, options }: Run, start: number, end: number): Uint8Array {
  const { bytes } = kernel;
  if (kernel !== shared && kernel !== reused?.deref()) {
    // A copy lets a kernel go, which is worth it only for one much larger than a modest result.
    const isInPlace = kernel.outputStart === kernel.inputStart;
    if (isInPlace || end - start > MAX_COPIED_BYTES) return bytes.subarray(start, end);
  }
  claimFor(input.length, end - start + (kernel === shared ? 0 : bytes.length), options);
  return bytes.slice(start, end);
}

/** The kernel that wrote this record in place, unless a part of it is meant. */
export function holderOf(record: Uint8Array): Kernel | undefined {
  const kernel = holders.get(record.buffer);
  const isWhole = kernel && kernel.exports.outputEnd() - kernel.inputStart === record.length;
  return isWhole && kernel.inputStart === record.byteOffset ? kernel : undefined;
}

function attemptApart<Result>(
  kernel: Kernel,
  input: Uint8Array,
  options: KernelOptions,
  job: Job<Result>
): Result | undefined {
  const size = input.length;
  const most = workLimit(size, options);
  const { inputStart, outputStart } = kernel;
  kernel.load(input, inputStart);
  kernel.begin(inputStart, inputStart + size, most);
  const result = job({ kernel, input, address: inputStart, options });
  const isWithinLimit = kernel.exports.outputEnd() - outputStart <= outputLimit(size, options);
  if (result === undefined ? kernel.workBytes < most : isWithinLimit) return result;
  throw tooLarge(size, options);
}

/** Tells what room the input needs if this was too little. `measuresLines` is unset for a last try. */
function attemptInPlace<Result>(
  input: Uint8Array,
  { front, back }: Room,
  options: KernelOptions,
  job: Job<Result>,
  measuresLines?: boolean
): { result: Result } | { growth: number; stack: number } {
  const size = input.length;
  const kernel = new Kernel(front + size, back);
  const { bytes, exports, inputStart } = kernel;
  const address = inputStart + front;
  kernel.load(input, address);
  kernel.beginInPlace(address, address + size, measuresLines !== undefined);
  const result = job({ kernel, input, address, options });
  if (result !== undefined) {
    if (exports.outputEnd() - inputStart > outputLimit(size, options)) {
      throw tooLarge(size, options);
    }
    holders.set(bytes.buffer, kernel);
    return { result };
  }
  kernel.load(input, address);
  exports.measureRoom(address, address + size, measuresLines === true);
  return { growth: exports.numberGrowth(), stack: exports.stackBytes() };
}

function sharedKernelFor(size: number): Kernel | undefined {
  if (size > maxSharedInputBytes) {
    return size > REUSED_INPUT_BYTES ? undefined : reusedKernelFor(size);
  }
  if (shared === undefined || shared.inputBytes < size) {
    const inputBytes = size <= SHARED_INPUT_BYTES ? SHARED_INPUT_BYTES : maxSharedInputBytes;
    shared = new Kernel(inputBytes, inputBytes * USUAL_EXPANSION);
  }
  return shared;
}

function reusedKernelFor(size: number): Kernel {
  const last = reused?.deref();
  if (last && last.inputBytes >= size) return last;
  const inputBytes = reusedInputBytes(size);
  const kernel = new Kernel(inputBytes, inputBytes * USUAL_EXPANSION);
  reused = new WeakRef(kernel);
  return kernel;
}

/** `bytes` is all that is about to be held beside an input of `size`. */
function claimFor(size: number, bytes: number, { claimExcess }: KernelOptions): void {
  const excess = claimExcess ? size + bytes - workingBytes(size) : 0;
  if (excess > 0) claimExcess?.(excess);
}

function checkedSize({ length }: Uint8Array): number {
  if (length <= MAX_INPUT_BYTES) return length;
  const message = `The JSON is larger than ${MAX_INPUT_BYTES} bytes. Split it, or use NDJSON.`;
  throw new LakegateError('input_too_large', message);
}

function tooLarge(size: number, options: KernelOptions): LakegateError {
  return outputTooLarge(Math.min(outputLimit(size, options), workLimit(size, options)));
}
