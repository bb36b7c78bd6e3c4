export { indented, isCompact } from './indent.ts';
export { canonicalize, canonicalizeRecord } from './json.ts';
export {
  type CanonicalOptions,
  type KernelOptions,
  MAX_DEPTH,
  MAX_INPUT_BYTES,
  MAX_OUTPUT_BYTES,
  MAX_REJECTED_LINES,
  WORKER_LIMITS,
  workingBytes,
} from './limits.ts';
export { canonicalizeLines, type RejectedLine, tooManyRejected } from './lines.ts';
export { positionOf } from './position.ts';
