import { LakegateError } from '../base/errors/error.ts';
import { MIB } from '../base/units.ts';

export { MAX_DEPTH } from './kernel/protocol.ts';

const KIB = 1024;

/** The kernel addresses 2 GiB, which input and output share. */
export const MAX_INPUT_BYTES = 960 * MIB;
export const MAX_OUTPUT_BYTES = 1024 * MIB;

/** How many bad lines one call lists before it refuses the whole input. */
export const MAX_REJECTED_LINES = 10_000;

/** When a call gives none, a Worker uses `WORKER_LIMITS`, and Node only the kernel's own. */
export interface CanonicalOptions {
  /** The largest output. The default, and the most, is `MAX_OUTPUT_BYTES`. */
  readonly maxOutputBytes?: number;
  /** The output may be this many times the input's size, plus 160 KiB. No limit by default. */
  readonly maxExpansion?: number;
}

/** What the gateway adds, to hold no more memory than a payload needs. */
export interface KernelOptions extends CanonicalOptions {
  /** A large document is given without white space. `indented` gives the rest: see `isCompact`. */
  readonly mayStayCompact?: boolean | undefined;
  /** Lowers the space for the output and for sorting, where much else is held beside them. */
  readonly maxWorkBytes?: number | undefined;
  /** Hears of what an unusual input is about to take beyond `workingBytes`. It may throw. */
  readonly claimExcess?: ((bytes: number) => void) | undefined;
}

/** The version of the canonical form, as stored with what is written in it. */
export const CANONICAL_FORM = '1';

/** Keeps a 25 MiB document, its canonical form and the kernel's work within a Worker's memory. */
export const WORKER_LIMITS = {
  maxOutputBytes: 64 * MIB,
  maxExpansion: 20,
} as const satisfies CanonicalOptions;

/** Lets the smallest input nest as deeply as `MAX_DEPTH` allows. */
const EXPANSION_ALLOWANCE = 160 * KIB;

/** In a Worker, inputs up to this size are copied into the one kernel that all calls share. */
export const SHARED_INPUT_BYTES = 512 * KIB;

/** Up to here they share a second kernel, for as long as it is not collected. */
export const REUSED_INPUT_BYTES = 2 * MIB;

/** Real documents grow less than this when indented, so a work area starts at this multiple. */
export const USUAL_EXPANSION = 4;

/** A kernel's own tables, and the rounding of its memory to whole pages. */
const KERNEL_OVERHEAD = 320 * KIB;

export function outputLimit(size: number, options: CanonicalOptions): number {
  const { maxOutputBytes = MAX_OUTPUT_BYTES, maxExpansion } = options;
  const limit = Math.min(maxOutputBytes, MAX_OUTPUT_BYTES);
  if (maxExpansion === undefined) return limit;
  return Math.min(limit, Math.floor(size * maxExpansion) + EXPANSION_ALLOWANCE);
}

/** The space for the largest output allowed, and for sorting keys beside it. */
export function workLimit(size: number, options: KernelOptions): number {
  const output = outputLimit(size, options);
  const sorting = Math.min(3 * size, Math.max(2 * MIB, Math.floor(output / 32))) + 64 * KIB;
  return Math.min(output + sorting, options.maxWorkBytes ?? Infinity);
}

export function outputTooLarge(limit: number): LakegateError {
  return new LakegateError(
    'output_too_large',
    `The canonical form, with the space to sort its keys, needs more than the ${limit} bytes ` +
      'allowed for this input. Indentation grows with nesting: flatten the data, or split it.',
    { details: { limit } }
  );
}

export function reusedInputBytes(size: number): number {
  return 2 ** Math.ceil(Math.log2(size));
}

/** Beside an input that is rewritten in place: for numbers that grow, and for sorting. */
export interface Room {
  readonly front: number;
  readonly back: number;
}

export function usualRoom(size: number): Room {
  const back = Math.max(Math.min(size / 4, 2 * MIB), size / 32);
  return { front: Math.ceil(size / 64) + 16 * KIB, back: Math.ceil(back) + 320 * KIB };
}

export function inPlaceBytes(size: number, { front, back }: Room): number {
  return front + size + back + KERNEL_OVERHEAD;
}

/** The memory that a Worker needs to canonicalize a usual input of `size`, that input included. */
export function workingBytes(size: number): number {
  const withResult = size * USUAL_EXPANSION + 4 * KIB;
  if (size <= SHARED_INPUT_BYTES) return withResult;
  if (size > REUSED_INPUT_BYTES) return size + inPlaceBytes(size, usualRoom(size));
  return withResult + reusedInputBytes(size) * (1 + USUAL_EXPANSION) + KERNEL_OVERHEAD;
}
