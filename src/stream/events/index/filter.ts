// A split-block Bloom filter of a run's tags, in memory only. A page's part of it is built when a
// lookup has had to read that page, so a filter costs no reads, and a lone event builds little.

import { MIB } from '../../../base/units.ts';
import { WORDS } from '../kernel/protocol.ts';
import { type Cached, IdleCache } from './cache.ts';
import { OFFSET_BITS, positionOf, type Run } from './rows.ts';

/** For all the filters of an isolate. */
export const FILTER_BYTES = 28 * MIB;
/** The rest is enough for one index's smaller runs. */
const LARGE_RUNS_BYTES = 25.5 * MIB;
const LARGE_RUN = 2 ** 20;

const BLOCK_WORDS = 8;
/** Memory is taken for 32 pages at a time. */
const CHUNK_BITS = 5;
const CHUNK_PAGES = 1 << CHUNK_BITS;
/** When memory is short, a filter goes after so long unused: its shard may have restarted. */
const UNUSED_MS = 5000;
/** Odd multipliers. Each product chooses a bit in four of a block's words. */
const SALT_A = 0x47b6137b;
const SALT_B = 0x2df1424b;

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

  constructor(
    run: Run,
    readonly bitsAnId: number
  ) {
    this.#run = run;
    const bits = (bitsAnId * run.count) / run.pages;
    this.#blocksAPage = Math.ceil(bits / (32 * BLOCK_WORDS));
    this.#chunks = Array.from({ length: Math.ceil(run.pages / CHUNK_PAGES) });
  }

  /** Skips the fingerprints that the run surely lacks. Takes and gives an offset in words. */
  skipAbsent(fingerprints: Uint32Array, from: number): number {
    const chunks = this.#chunks;
    const blocks = this.#blocksAPage;
    const { pages } = this.#run;
    for (let at = from; at < fingerprints.length; at += WORDS) {
      const first = fingerprints[at] as number;
      const position = positionOf(first, pages);
      const absent = chunks[position >> CHUNK_BITS]?.absent;
      if (!absent) return at;
      const hash = hashOf(first, fingerprints[at + 1] as number);
      const block = blockAt(position, blocks);
      const bits =
        bitsIn(absent, block, Math.imul(hash, SALT_A)) |
        bitsIn(absent, block + 4, Math.imul(hash, SALT_B));
      if ((bits & 1) === 0) return at;
    }
    return fingerprints.length;
  }

  /** Builds a page's part, unless it is built or there is no room. */
  learn(page: number, entries: Uint32Array): void {
    const chunk = this.#chunks[page >> CHUNK_BITS] ?? this.#allocate(page >> CHUNK_BITS);
    const pageBit = 1 << (page % CHUNK_PAGES);
    if (!chunk || chunk.built & pageBit) return;
    chunk.built |= pageBit;
    const { absent } = chunk;
    const blocks = this.#blocksAPage;
    const { pages } = this.#run;
    const start = blockAt(page, blocks);
    absent.fill(-1, start, start + blocks * BLOCK_WORDS);
    for (let at = 0; at < entries.length; at += 2) {
      const first = entries[at] as number;
      const block = blockAt(positionOf(first, pages), blocks);
      const hash = hashOf(first, entries[at + 1] as number);
      clearBits(absent, block, Math.imul(hash, SALT_A));
      clearBits(absent, block + 4, Math.imul(hash, SALT_B));
    }
  }

  release(): void {
    this.#chunks.fill(undefined);
    this.bytes = 0;
  }

  #allocate(index: number): Chunk | undefined {
    const pages = Math.min(CHUNK_PAGES, this.#run.pages - index * CHUNK_PAGES);
    const words = pages * this.#blocksAPage * BLOCK_WORDS;
    if (filters.calculatedSize + 4 * words > FILTER_BYTES) filters.dropUnused(UNUSED_MS);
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

/**
 * Of the ids that a run lacks, 20 bits let about 0.04% pass, 16 bits 0.13%, 10 bits 1.3% and 5 bits
 * a fifth. That is still better than to leave a part of a run with no filter.
 */
export function bitsAnId(run: Run, all: readonly Run[]): number {
  if (run.count < LARGE_RUN) return run.count < LARGE_RUN / 8 ? 20 : 16;
  const ids = all.reduce((sum, { count }) => sum + (count < LARGE_RUN ? 0 : count), 0);
  return Math.max(5, Math.min(10, Math.floor((8 * LARGE_RUNS_BYTES) / ids)));
}

function hashOf(first: number, second: number): number {
  return first ^ Math.imul(second >>> OFFSET_BITS, 0x9e3779b1);
}

function blockAt(position: number, blocksAPage: number): number {
  const page = position | 0;
  const within = ((position - page) * blocksAPage) | 0;
  return ((page & (CHUNK_PAGES - 1)) * blocksAPage + within) * BLOCK_WORDS;
}

/** The lowest bit tells if any of the four is set. A shift uses only five bits of its count. */
function bitsIn(words: Int32Array, at: number, hash: number): number {
  return (
    ((words[at] as number) >> (hash >> 27)) |
    ((words[at + 1] as number) >> (hash >> 22)) |
    ((words[at + 2] as number) >> (hash >> 17)) |
    ((words[at + 3] as number) >> (hash >> 12))
  );
}

function clearBits(words: Int32Array, at: number, hash: number): void {
  words[at] = (words[at] as number) & ~(1 << (hash >> 27));
  words[at + 1] = (words[at + 1] as number) & ~(1 << (hash >> 22));
  words[at + 2] = (words[at + 2] as number) & ~(1 << (hash >> 17));
  words[at + 3] = (words[at + 3] as number) & ~(1 << (hash >> 12));
}
