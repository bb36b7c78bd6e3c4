// WebAssembly memory never shrinks. So small inputs share one small kernel, whose results are
// copied out, and a larger input gets a kernel of its own, which lives as long as views of it do.

import { maxSharedInputBytes } from '#kernel-module';
import { LakegateError } from '../base/errors/error.ts';
import { Kernel } from './instance.ts';
import {
  type CanonicalOptions,
  copiedResultLimit,
  MAX_COPIED_BYTES,
  MAX_INPUT_BYTES,
  outputLimit,
  SHARED_INPUT_BYTES,
  USUAL_EXPANSION,
  WORKER_LIMITS,
  workLimit,
} from './limits.ts';

/** Runs a kernel that has begun on `input`, found at `address`. Undefined if room ran out. */
export type Job<Result> = (
  kernel: Kernel,
  input: Uint8Array,
  address: number
) => Result | undefined;

const MODEST_WORK_BYTES = workLimit(MAX_INPUT_BYTES, WORKER_LIMITS);

/** Past this, a kernel of the usual size leaves a Worker no room for a second try beside it. */
const MAX_REUSED_INPUT_BYTES = 4 * 2 ** 20;

let shared: Kernel | undefined;
/** For larger inputs. Each new kernel would prompt a full collection, so this one serves until then. */
let reused: WeakRef<Kernel> | undefined;

/** Kernels whose input area was handed out, and whose work area holds no result yet. */
const waiting = new WeakMap<ArrayBufferLike, Kernel>();
/** Kernels that hold a result, with free space after it. */
const finished = new WeakMap<ArrayBufferLike, Kernel>();

/**
 * A zeroed buffer to read an input into. If it is over 8 MiB, the first call that succeeds on it, or
 * on a part of it, works in place. The buffer stays valid and unchanged.
 */
export function allocateInput(size: number, options: CanonicalOptions = WORKER_LIMITS): Uint8Array {
  if (size <= MAX_COPIED_BYTES) return new Uint8Array(size);
  const kernel = ownKernel(size, workLimit(size, options));
  waiting.set(kernel.bytes.buffer, kernel);
  return kernel.bytes.subarray(kernel.inputStart, kernel.inputStart + size);
}

/**
 * As `allocateInput`, but not zeroed, and out of the memory that a large result holds anyway. It is
 * smaller than `size` when that is all there is, and empty when the result is not in a kernel.
 */
export function allocateAfter(result: Uint8Array, size: number): Uint8Array {
  const kernel = finished.get(result.buffer);
  if (kernel === undefined) return new Uint8Array();
  finished.delete(result.buffer);
  waiting.set(result.buffer, kernel);
  return kernel.takeInput(size);
}

/** The idle work area of the kernel that holds this input, or nothing. The next call overwrites it. */
export function scratchBeside(input: Uint8Array): Uint8Array | undefined {
  const kernel = waiting.get(input.buffer);
  return kernel?.bytes.subarray(kernel.outputStart, kernel.outputStart + kernel.workBytes);
}

/** Whether the next call on this input would work in place. */
export function isInKernel(input: Uint8Array): boolean {
  return input.length > SHARED_INPUT_BYTES && waiting.has(input.buffer);
}

export function runJob<Result>(
  input: Uint8Array,
  options: CanonicalOptions,
  job: Job<Result>
): Result {
  const holder = isInKernel(input) ? waiting.get(input.buffer) : undefined;
  const most = workLimit(input.length, options);
  let kernel = holder ?? firstKernelFor(input.length, most);
  while (true) {
    if (kernel !== holder) kernel.bytes.set(input, kernel.inputStart);
    const address = kernel === holder ? input.byteOffset : kernel.inputStart;
    const result = run(kernel, input, address, most, job);
    const written = kernel.exports.outputEnd() - kernel.outputStart;
    if (result !== undefined && written <= outputLimit(input.length, options)) {
      if (kernel === holder) waiting.delete(input.buffer);
      if (!isReusable(kernel)) finished.set(kernel.bytes.buffer, kernel);
      return result;
    }

    if (result !== undefined || kernel.workBytes >= most)
      throw outputTooLarge(input.length, options);
    // After `allocateAfter`, a kernel may have no work area at all.
    const tooFew = Math.max(kernel.workBytes, input.length);
    kernel = ownKernel(input.length, nextWorkBytes(tooFew, most));
  }
}

/** A range of a kernel's memory that no later call will change. */
export function keep(kernel: Kernel, start: number, end: number): Uint8Array {
  const { exports, outputStart, stackBase, inputBytes } = kernel;
  const isCopied =
    isReusable(kernel) ||
    exports.outputEnd() - outputStart + stackBase - exports.stackTop() <=
      copiedResultLimit(inputBytes);
  return isCopied ? kernel.bytes.slice(start, end) : kernel.bytes.subarray(start, end);
}

function isReusable(kernel: Kernel): boolean {
  return (
    kernel === shared || (kernel.inputBytes <= MAX_REUSED_INPUT_BYTES && kernel === reused?.deref())
  );
}

function firstKernelFor(size: number, mostWorkBytes: number): Kernel {
  if (size > maxSharedInputBytes) {
    return size > MAX_REUSED_INPUT_BYTES
      ? ownKernel(size, nextWorkBytes(size, mostWorkBytes))
      : reusedKernelFor(size);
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
  const inputBytes = 2 ** Math.ceil(Math.log2(size));
  const kernel = new Kernel(inputBytes, inputBytes * USUAL_EXPANSION);
  reused = new WeakRef(kernel);
  return kernel;
}

/** Under a Worker's limits there is no room for a second try, so the first gets all it may need. */
function nextWorkBytes(tooFew: number, most: number): number {
  return most <= MODEST_WORK_BYTES ? most : Math.min(tooFew * USUAL_EXPANSION, most);
}

function run<Result>(
  kernel: Kernel,
  input: Uint8Array,
  address: number,
  mostWorkBytes: number,
  job: Job<Result>
): Result | undefined {
  const end = address + input.length;
  // When the input is part of a caller's buffer, the byte after it is the caller's too.
  const displaced = kernel.bytes[end] as number;
  kernel.bytes[end] = 0;
  try {
    kernel.begin(address, end, mostWorkBytes);
    return job(kernel, input, address);
  } finally {
    kernel.bytes[end] = displaced;
  }
}

function ownKernel(size: number, workBytes: number): Kernel {
  if (size > MAX_INPUT_BYTES) {
    const message = `The JSON is larger than ${MAX_INPUT_BYTES} bytes. Split it, or use NDJSON.`;
    throw new LakegateError('input_too_large', message);
  }
  return new Kernel(size, workBytes);
}

function outputTooLarge(size: number, options: CanonicalOptions): LakegateError {
  const limit = outputLimit(size, options);
  return new LakegateError(
    'output_too_large',
    `The canonical form, with the space to sort its keys, needs more than the ${limit} bytes ` +
      'allowed for this input. Indentation grows with nesting: flatten the data, or split it.',
    { details: { limit } }
  );
}
