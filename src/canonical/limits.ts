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

/** Keeps a 25 MiB document, its canonical form and the kernel's work within a Worker's memory. */
export const WORKER_LIMITS = {
  maxOutputBytes: 64 * MIB,
  maxExpansion: 20,
} as const satisfies CanonicalOptions;

/** Lets the smallest input nest as deeply as `MAX_DEPTH` allows. */
const EXPANSION_ALLOWANCE = 160 * KIB;

/** In a Worker, inputs up to this size are copied into the one kernel that all calls share. */
export const SHARED_INPUT_BYTES = 512 * KIB;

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
export function workLimit(size: number, options: CanonicalOptions): number {
  const output = outputLimit(size, options);
  return output + Math.min(3 * size, Math.max(2 * MIB, Math.floor(output / 32))) + 64 * KIB;
}

/**
 * An input up to this size is copied into its kernel. A kernel has room for the worst input, and
 * all of that counts toward a Worker's memory, so nothing should keep it alive without need.
 */
export const MAX_COPIED_BYTES = 8 * MIB;

/** The largest result that is copied out of the kernel of an input that was copied in. */
export function copiedResultLimit(size: number): number {
  return size <= MAX_COPIED_BYTES ? Math.min(MAX_COPIED_BYTES, size * USUAL_EXPANSION) : 0;
}

/**
 * The most memory that canonicalizing `size` bytes can hold, with the input and the output. An
 * input over 8 MiB that did not come from `allocateInput` is copied, which adds `size`.
 */
export function workingBytes(size: number, options: CanonicalOptions = WORKER_LIMITS): number {
  const work = workLimit(size, options);
  const fitsShared = size <= SHARED_INPUT_BYTES && work <= SHARED_INPUT_BYTES * USUAL_EXPANSION;
  if (fitsShared) return size + work;
  const copies = size <= MAX_COPIED_BYTES ? size + copiedResultLimit(size) : 0;
  return size + copies + work + KERNEL_OVERHEAD;
}
