import { gunzipSync } from 'node:zlib';
import { parquetHeader } from 'hyparquet/src/column.js';
import type { DataReader, PageHeader } from 'hyparquet/src/types.js';
import { MIB } from '../../base/units.ts';
import { inflate } from '../compression/index.ts';
import { inflateNatively } from '../compression/native.ts';
import { inflateHadoopLz4, inflateLz4Block } from './lz4-pages.ts';
import { checkStruct } from './thrift.ts';

const HEADER_BYTES = 2 ** 10;
const MAX_HEADER_BYTES = 20 * MIB;
const MAX_HEADER_OBJECTS = 100;

/** The bytes that it gives must stay as they are. */
export type Fetch = (start: number, end: number) => Promise<Uint8Array>;

/** The library has Snappy itself. */
export const compressors = {
  // The library checks the length, so this needs none of the copies that `inflate` makes for that.
  GZIP: (page: Uint8Array, size: number) =>
    inflateNatively('gzip', gunzipSync, page, { maxBytes: size, expectedBytes: size }),
  ZSTD: (page: Uint8Array, size: number) => inflate('zstd', page, size),
  BROTLI: (page: Uint8Array, size: number) => inflate('br', page, size),
  LZ4: inflateHadoopLz4,
  LZ4_RAW: inflateLz4Block,
};

/**
 * Walks the pages of one column chunk. The library's own reader holds a whole chunk, which can be
 * larger than the memory.
 */
export class Pages {
  /** Fetched bytes from `offset` on. */
  #fetched: Uint8Array = new Uint8Array();

  /** A request fetches at least `fetchBytes`, where the chunk has them. */
  constructor(
    private readonly fetch: Fetch,
    public offset: number,
    private readonly end: number,
    private readonly fetchBytes: number
  ) {}

  get hasEnded(): boolean {
    return this.offset >= this.end;
  }

  /**
   * Undefined if it cannot be read. Its size is not stored, and delta-rs can put two whole records
   * in it as statistics.
   */
  async header(): Promise<{ header: PageHeader; headerSize: number } | undefined> {
    for (let size = HEADER_BYTES; ; size = 2 * this.#fetched.length) {
      const reader = await this.readerOf(size);
      const isAll = this.offset + this.#fetched.length >= this.end;
      try {
        checkStruct(reader, MAX_HEADER_OBJECTS);
        return { header: parquetHeader(reader), headerSize: reader.offset };
      } catch {
        if (isAll) return undefined;
      }
      if (size > MAX_HEADER_BYTES || this.#fetched.length < size) return undefined;
    }
  }

  /** At least `size` bytes from the start of the page, where the chunk has them. */
  async readerOf(size: number): Promise<DataReader> {
    const { offset } = this;
    const end = Math.min(this.end, offset + size);
    if (offset + this.#fetched.length < end) {
      const ahead = Math.min(this.end, offset + this.fetchBytes);
      this.#fetched = await this.fetch(offset, Math.max(end, ahead));
    }
    const { buffer, byteOffset, length } = this.#fetched;
    return { view: new DataView(buffer, byteOffset, length), offset: 0 };
  }

  skip(size: number): void {
    this.offset += size;
    // An empty view would keep a large page alive.
    this.#fetched = size < this.#fetched.length ? this.#fetched.subarray(size) : new Uint8Array();
  }
}
