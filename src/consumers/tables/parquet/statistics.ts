import type { SchemaElement } from 'hyparquet/src/types.js';
import { DAY_MS } from '../../../base/units.ts';
import type { Bounds, Chunk } from './chunk.ts';

/** Delta's default. Every reader and each checkpoint holds the statistics of all live files. */
const INDEXED_COLUMNS = 32;

/** Trino reads a decimal's bound as a double, which keeps no more digits than these. */
const DOUBLE_DIGITS = 15;

const decoder = new TextDecoder('utf-8', { fatal: false, ignoreBOM: true });

/** Each value is JSON, since a long does not fit a JavaScript number. */
type Tree = Map<string, Tree | string>;

/** The `stats` of Delta's `add`, for the first columns outside lists and maps. */
export function deltaStatistics(chunks: readonly Chunk[], rowCount: number): string {
  const stats: Tree = new Map([['numRecords', String(rowCount)]]);
  for (const part of ['minValues', 'maxValues', 'nullCount']) stats.set(part, new Map());
  const indexed = chunks.filter(({ leaf }) => leaf.maxRepetition === 0).slice(0, INDEXED_COLUMNS);
  for (const chunk of indexed) {
    const { path, element } = chunk.leaf;
    if (path[0] === '_record') continue;
    put(stats, ['nullCount', ...path], String(chunk.nullCount));
    const bounds = chunk.bounds();
    const min = bounds && jsonOf(bounds.min, element, false);
    const max = bounds && jsonOf(bounds.max, element, true);
    if (min === undefined || max === undefined) continue;
    put(stats, ['minValues', ...path], min);
    put(stats, ['maxValues', ...path], max);
  }
  return print(stats);
}

/** Undefined for a bound that some reader would get wrong. */
function jsonOf(bound: Bounds['min'], element: SchemaElement, isMax: boolean): string | undefined {
  if (bound instanceof Uint8Array) return JSON.stringify(decoder.decode(bound));
  switch (element.converted_type) {
    case 'DECIMAL':
      return decimalOf(BigInt(bound), element.scale ?? 0);
    case 'DATE':
      return timeOf(Number(bound) * DAY_MS, 10);
    case 'TIMESTAMP_MICROS': {
      // Readers take these to the millisecond, and division rounds toward zero.
      const rest = Number(BigInt(bound) % 1000n);
      const rounding = isMax ? Math.ceil(rest / 1000) : Math.floor(rest / 1000);
      return timeOf(Number(BigInt(bound) / 1000n) + rounding);
    }
    default:
      return String(bound);
  }
}

function timeOf(time: number, length?: number): string | undefined {
  const text = new Date(time).toISOString();
  return /^(?!0000)\d/.test(text) ? `"${text.slice(0, length)}"` : undefined;
}

function decimalOf(unscaled: bigint, scale: number): string | undefined {
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
  if (digits.replace(/^0+|0+$/g, '').length > DOUBLE_DIGITS) return undefined;
  const point = digits.length - scale;
  const fraction = digits.slice(point).replace(/0+$/, '');
  return `${unscaled < 0 ? '-' : ''}${digits.slice(0, point)}${fraction && `.${fraction}`}`;
}

function put(tree: Tree, [name = '', ...rest]: readonly string[], json: string): void {
  if (rest.length === 0) tree.set(name, json);
  else {
    if (!tree.has(name)) tree.set(name, new Map());
    put(tree.get(name) as Tree, rest, json);
  }
}

function print(node: Tree | string): string {
  if (typeof node === 'string') return node;
  return `{${[...node].map(([name, child]) => `${JSON.stringify(name)}:${print(child)}`).join(',')}}`;
}
