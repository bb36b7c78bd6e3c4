import { MIB } from '../../base/units.ts';

export { MAX_DEPTH } from '../../canonical/index.ts';

export interface YamlLimits {
  /** For the text as sent and for the stored form alike, so that whatever is stored reads again. */
  readonly length: number;
  /** Values, comments, anchors and tags. The densest mebibyte, `[0,0,0,…]`, holds 524,288. */
  readonly nodes: number;
  readonly documents: number;
  /** The parser builds a scalar a character or a line at a time, at a cost of 30 to 100 bytes each. */
  readonly scalarLength: number;
  readonly scalarLines: number;
}

function limitsOf(scale: number): YamlLimits {
  return {
    length: scale * 4 * MIB,
    nodes: scale * 540_000,
    documents: scale * 50_000,
    scalarLength: scale * 1.25 * MIB,
    scalarLines: scale * 200_000,
  };
}

export const WORKER_YAML_LIMITS = limitsOf(1);
/** Stays under 1 GiB, and so within Node's default heap. */
export const ROOMY_YAML_LIMITS = limitsOf(8);

export const MAX_DIRECTIVES = 64;

/** Aliases may expand a text only in proportion to its length, which keeps its memory foreseeable. */
export function maxExpandedNodes(length: number, limits: YamlLimits): number {
  return Math.min(limits.nodes, 25_000 + length);
}

/** The same for the text of the value, counted with the indentation that canonical JSON gives it. */
export function maxExpandedLength(length: number, limits: YamlLimits): number {
  return Math.min(2 * limits.length, MIB / 2 + 16 * length);
}

/** The most memory that decoding a YAML text of this length can take in a Worker. */
export function yamlWorkingBytes(length: number): number {
  return Math.min(96 * MIB, 8 * MIB + 256 * length);
}
