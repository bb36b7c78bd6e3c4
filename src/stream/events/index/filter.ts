// A split-block Bloom filter of a run's tags, in memory only. A page's part of it is built when a
// lookup has had to read that page, so a filter costs no reads, and a lone event builds little.

import { MIB } from '../../../base/units.ts';
import { type Cached, IdleCache } from './cache.ts';
import { OFFSET_BITS, positionOf, type Run } from './rows.ts';

/** For all the filters of an isolate. */
export const FILTER_BYTES = 28 * MIB;

const BLOCK_WORDS = 8;
/** Memory is taken for 32 pages at a time. */
const CHUNK_BITS = 5;
const CHUNK_PAGES = 1 << CHUNK_BITS;
/** Odd multipliers, which choose a bit in each word of a block. These are Parquet's. */
const SALTS = Int32Array.of(
  0x47b6137b,
  0x44974d91,
  0x8824ad5b,
  0xa2b7289d,
  0x705495c7,
  0x2df1424b,
  0x9efc4947,
  0x5c6bfb31
);

export const filters = new IdleCache<Filter>();

interface Chunk {
  /** A bit is set where no tag has it. So the zeros of a page that is not built rule out nothing. */
  readonly absent: Int32Array;
  /** A bit for each page. */
  built: number;
}

export class Filter implements Cached {
  bytes = 0;
  readonly #run: Run;
  readonly #blocksAPage: number;
  readonly #chunks: (Chunk | undefined)[];

  constructor(run: Run) {
    this.#run = run;
    const bits = (bitsAnId(run.count) * run.count) / run.pages;
    this.#blocksAPage = Math.ceil(bits / (32 * BLOCK_WORDS));
    this.#chunks = Array.from({ length: Math.ceil(run.pages / CHUNK_PAGES) });
  }

  /** Takes the first two words of an id or of an entry. */
  mayHave(first: number, second: number): boolean {
    const position = positionOf(first, this.#run.pages);
    const absent = this.#chunks[position >> CHUNK_BITS]?.absent;
    if (!absent) return true;
    const block = this.#blockAt(position);
    const hash = hashOf(first, second);
    let missing = 0;
    for (let word = 0; word < BLOCK_WORDS; word++) {
      missing |= (absent[block + word] as number) & bitOf(hash, word);
    }
    return missing === 0;
  }

  /** Builds a page's part, unless it is built or there is no room. */
  learn(page: number, entries: Uint32Array): void {
    const chunk = this.#chunks[page >> CHUNK_BITS] ?? this.#allocate(page >> CHUNK_BITS);
    const pageBit = 1 << (page % CHUNK_PAGES);
    if (!chunk || chunk.built & pageBit) return;
    chunk.built |= pageBit;
    const { absent } = chunk;
    const start = this.#blockAt(page);
    absent.fill(-1, start, start + this.#blocksAPage * BLOCK_WORDS);
    for (let at = 0; at < entries.length; at += 2) {
      const first = entries[at] as number;
      const block = this.#blockAt(positionOf(first, this.#run.pages));
      const hash = hashOf(first, entries[at + 1] as number);
      for (let word = 0; word < BLOCK_WORDS; word++) {
        absent[block + word] = (absent[block + word] as number) & ~bitOf(hash, word);
      }
    }
  }

  release(): void {
    this.#chunks.fill(undefined);
    this.bytes = 0;
  }

  #blockAt(position: number): number {
    const page = position | 0;
    const within = ((position - page) * this.#blocksAPage) | 0;
    return ((page & (CHUNK_PAGES - 1)) * this.#blocksAPage + within) * BLOCK_WORDS;
  }

  #allocate(index: number): Chunk | undefined {
    const pages = Math.min(CHUNK_PAGES, this.#run.pages - index * CHUNK_PAGES);
    const words = pages * this.#blocksAPage * BLOCK_WORDS;
    while (filters.calculatedSize + 4 * words > FILTER_BYTES) {
      if (!this.#evictFromLarger()) return undefined;
    }
    const chunk = { absent: new Int32Array(words), built: 0 };
    this.#chunks[index] = chunk;
    this.bytes += 4 * words;
    return chunk;
  }

  /**
   * Each run without a filter costs a lookup one read, so a small run's filter saves more for its
   * size. Room is only ever taken from a much larger run, which cannot take it back.
   */
  #evictFromLarger(): boolean {
    let largest: Filter = this;
    for (const other of filters.items) {
      if (other.bytes > 0 && other.#run.count > largest.#run.count) largest = other;
    }
    if (largest.#run.count < 2 * this.#run.count) return false;
    const index = largest.#chunks.findLastIndex(Boolean);
    largest.bytes -= (largest.#chunks[index] as Chunk).absent.byteLength;
    largest.#chunks[index] = undefined;
    return true;
  }
}

/** Of the ids that a run lacks, these let about 0.04%, 0.13% and 1.3% pass. */
function bitsAnId(count: number): number {
  if (count < 2 ** 17) return 20;
  return count < 2 ** 20 ? 16 : 10;
}

function hashOf(first: number, second: number): number {
  return first ^ Math.imul(second >>> OFFSET_BITS, 0x9e3779b1);
}

function bitOf(hash: number, word: number): number {
  return 1 << (Math.imul(hash, SALTS[word] as number) >>> 27);
}
