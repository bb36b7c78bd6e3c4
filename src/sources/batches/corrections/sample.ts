// What is kept of a file's rows, as they land, to tell whether a later file has the same ones.

import { LINE_FEED } from '../../../canonical/ascii.ts';
import { linesOf } from '../../../canonical/bytes.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../../../canonical/walk.ts';
import type { Chunk } from '../../../formats/chunk.ts';
import type { Cursor } from '../../../formats/records/reader.ts';
import { sha256 } from '../../../lake/digest.ts';

/** Short hashes alone. A batch of log format 1 has only `records`. */
export interface Sample {
  /** Of the first records. */
  readonly records: readonly string[];
  /** The smallest hashes of all records, ascending: a sample that no order of rows changes. */
  readonly smallest?: readonly number[] | undefined;
  /** The first values of each member in which they all differ, as those of an id do. */
  readonly distinct?: readonly Column[] | undefined;
  /** Of a CSV file's column names. */
  readonly header?: readonly string[] | undefined;
}

export interface Column {
  readonly name: string;
  readonly isNamedAsId: boolean;
  readonly values: readonly string[];
}

const FIRST_ROWS = 32;
export const SMALLEST_HASHES = 256;
const MAX_MEMBERS = 64;
const MAX_DISTINCT = 4;
const ID_NAME = /(?:^|[^a-z])(?:id|key|no|nr|number|sku|code|uuid|ref)$/i;

const hashOf = (content: Uint8Array | string): string => sha256(content).slice(0, 12);

export class Sampler {
  readonly #records: string[] = [];
  /** The hashes of each member's values, for the members of the first record. */
  readonly #members = new Map<string, string[]>();
  readonly #smallest: number[];

  /** `earlier` is what the batch's earlier steps have sampled. */
  constructor(
    private readonly earlier: Sample | undefined,
    private readonly cursor: Cursor
  ) {
    this.#smallest = [...(earlier?.smallest ?? [])];
  }

  add({ records }: Chunk): void {
    keepSmallestHashes(records, this.#smallest);
    if (this.earlier?.records.length) return;
    for (const record of linesOf(records, FIRST_ROWS - this.#records.length)) {
      const isFirst = this.#records.push(hashOf(record)) === 1;
      if (kindAt(record) !== 'object' && kindAt(record) !== 'array') continue;
      eachChild(record, 0, (start, keyEnd, valueStart, index) => {
        const end = endOfValue(record, valueStart);
        const name = keyEnd > start ? textOf(record.subarray(start, keyEnd)) : `${index}`;
        if (isFirst && index < MAX_MEMBERS) this.#members.set(name, []);
        this.#members.get(name)?.push(hashOf(record.subarray(valueStart, end)));
        return end;
      });
    }
  }

  get sample(): Sample {
    const { earlier, cursor } = this;
    const [records, smallest] = [this.#records, this.#smallest];
    if (earlier?.records.length) return { ...earlier, smallest };
    const distinct = [...this.#members]
      .filter(([, values]) => new Set(values).size === records.length)
      .map(([name, values]) => ({ name: hashOf(name), isNamedAsId: isIdName(name), values }))
      .sort((a, b) => Number(b.isNamedAsId) - Number(a.isNamedAsId))
      .slice(0, MAX_DISTINCT);
    const columns = cursor.kind === 'csv' ? cursor.plan.columns.slice(0, MAX_MEMBERS) : undefined;
    const header = columns?.map(({ name }) => hashOf(name.toLowerCase().replace(/[\s_-]/g, '')));
    return { records, smallest, distinct, header };
  }
}

const isIdName = (name: string): boolean => ID_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '_'));

/** Every byte of a batch passes here, so it hashes eight at a time. The hash is part of the log. */
function keepSmallestHashes(records: Uint8Array, smallest: number[]): void {
  const { length } = records;
  const words = new DataView(records.buffer, records.byteOffset, length);
  for (let at = 0; at < length; at++) {
    let even = 0;
    let odd = 0;
    for (; at + 8 <= length; at += 8) {
      const first = words.getInt32(at, true);
      const second = words.getInt32(at + 4, true);
      // No byte of canonical JSON is below a space but the line feed.
      const belowSpace = ((first - 0x20202020) & ~first) | ((second - 0x20202020) & ~second);
      if (belowSpace & 0x80808080) break;
      even = mix(even, first);
      odd = mix(odd, second);
    }
    for (; at < length && records[at] !== LINE_FEED; at++) even = mix(even, records[at] as number);
    const hash = mix(mix(even, 0), odd) >>> 0;
    if (hash < (smallest[SMALLEST_HASHES - 1] ?? 2 ** 32)) insert(hash, smallest);
  }
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function insert(hash: number, ascending: number[]): void {
  const index = ascending.findLastIndex((other) => other <= hash);
  if (ascending[index] === hash) return;
  ascending.splice(index + 1, 0, hash);
  ascending.length = Math.min(ascending.length, SMALLEST_HASHES);
}
