import { crc32 } from 'node:zlib';
import type { Encoding, PageHeader } from 'hyparquet/src/types.js';
import type { LakegateError } from '../../base/errors/error.ts';
import { indexesOf, splitPage, valuesOf } from './data-page.ts';
import { type Chunk, invalidParquet } from './footer.ts';
import { type Fetch, Pages } from './pages.ts';
import type { Leaf } from './schema.ts';
import { type RowWriter, Values } from './values.ts';

/** What the library holds for each value while it decodes a page. */
const DECODED_BYTES = { number: 16, object: 120 };
const NONE: Uint8Array = new Uint8Array();

/** The offset of a page, and the index of an entry in it. */
export type ColumnPlace = readonly [page: number, entry: number];

/** What the columns of a row group share. */
export interface Group {
  readonly fetch: Fetch;
  readonly fetchBytes: number;
  readonly out: () => RowWriter;
  /** Makes sure of room for so many bytes beside the pages that are held. */
  reserve(bytes: number): Promise<void>;
}

/** A leaf column of one row group, a page at a time. An entry is two levels and perhaps a value. */
export class Column {
  readonly #pages: Pages;
  #dictionary: Values | undefined;
  #values: Values | undefined;
  /** Set where the page's values are those of the dictionary. */
  #indexes: Uint8Array | Uint16Array | Uint32Array | undefined;
  #definitions = NONE;
  #repetitions = NONE;
  #page = 0;
  #count = 0;
  #entry = 0;
  #value = 0;

  constructor(
    readonly leaf: Leaf,
    private readonly chunk: Chunk,
    private readonly group: Group
  ) {
    this.#pages = new Pages(group.fetch, chunk.start, chunk.end, group.fetchBytes);
  }

  get isReady(): boolean {
    return this.#entry < this.#count;
  }

  get definition(): number {
    return this.#definitions[this.#entry] ?? this.leaf.definition;
  }

  /** 0 at the end of the column too. */
  get repetition(): number {
    return this.#repetitions[this.#entry] ?? 0;
  }

  get place(): ColumnPlace {
    return this.isReady ? [this.#page, this.#entry] : [this.#pages.offset, 0];
  }

  get heldBytes(): number {
    const values = (this.#dictionary?.heldBytes ?? 0) + (this.#values?.heldBytes ?? 0);
    const levels = this.#definitions.length + this.#repetitions.length;
    const fetched = Math.min(this.group.fetchBytes, this.chunk.end - this.chunk.start);
    return values + levels + (this.#indexes?.byteLength ?? 0) + fetched;
  }

  skip(): void {
    if (this.definition === this.leaf.definition) this.#value++;
    this.#entry++;
  }

  write(out: RowWriter): void {
    const values = this.#indexes ? this.#dictionary : this.#values;
    const index = this.#indexes ? this.#indexes[this.#value] : this.#value;
    if (!values || index === undefined || index >= values.length) throw this.fault('lacks a value');
    this.leaf.write(out, values, index);
    if (out.fault) out.fault.column ??= this.leaf.name;
    this.#value++;
    this.#entry++;
  }

  async goTo([page, entry]: ColumnPlace): Promise<void> {
    // The first page may be the dictionary.
    if (page > this.chunk.start) await this.#readPage(true);
    this.#pages.skip(page - this.#pages.offset);
    await this.fill();
    while (this.#entry < entry) this.skip();
  }

  /** Reads on until an entry is ready, or the column has ended. */
  async fill(): Promise<void> {
    while (!this.isReady && this.#pages.offset < this.chunk.statedEnd) await this.#readPage(false);
  }

  fault(what: string): LakegateError {
    const message = `The Parquet column ${this.leaf.name} ${what} at byte ${this.#page}.`;
    return invalidParquet(message, this.#page);
  }

  async #readPage(onlyDictionary: boolean): Promise<void> {
    const pages = this.#pages;
    this.#page = pages.offset;
    [this.#values, this.#indexes] = [undefined, undefined];
    [this.#definitions, this.#repetitions, this.#count, this.#entry] = [NONE, NONE, 0, 0];
    const { header, headerSize = 0 } = (await pages.header()) ?? {};
    const size = headerSize + (header?.compressed_page_size ?? Number.NaN);
    if (!header || !(size >= headerSize && pages.offset + size <= this.chunk.end)) {
      throw this.fault('has a damaged page');
    }
    const data = header.data_page_header ?? header.data_page_header_v2;
    const { num_values: count, encoding } = data ?? header.dictionary_page_header ?? {};
    if (data && onlyDictionary) return;
    if (count !== undefined) {
      if (!(count >= 0 && header.uncompressed_page_size >= 0 && encoding)) {
        throw this.fault('has a damaged page');
      }
      // Old writers call a dictionary's own plain values PLAIN_DICTIONARY.
      await this.#take(header, headerSize, count, data ? encoding : 'PLAIN');
    }
    pages.skip(size);
  }

  async #take(header: PageHeader, start: number, count: number, encoding: Encoding): Promise<void> {
    const { leaf, chunk, group } = this;
    const { element } = leaf;
    const { compressed_page_size: size, uncompressed_page_size: inflated } = header;
    const isIndexed = encoding.endsWith('_DICTIONARY');
    const isObject = !isIndexed && `${element.type}`.endsWith('BYTE_ARRAY');
    const needed = size + 2 * inflated + count * DECODED_BYTES[isObject ? 'object' : 'number'];
    await group.reserve(needed);
    const { view } = await this.#pages.readerOf(start + size);
    const bytes = new Uint8Array(view.buffer, view.byteOffset + start, size);
    if (header.crc !== undefined && crc32(bytes) !== header.crc >>> 0) {
      throw this.fault('fails its checksum');
    }
    const page = this.#decoding(() => splitPage(bytes, header, chunk.codec, leaf));
    if (encoding === 'DELTA_BYTE_ARRAY') {
      // Such a page starts with the lengths of the prefixes that its values repeat.
      const lengths = this.#decoding(() =>
        valuesOf(page, 'DELTA_BINARY_PACKED', { ...element, type: 'INT32' })
      ) as Int32Array;
      await group.reserve(lengths.reduce((sum, length) => sum + 2 * Math.abs(length), needed));
    }
    const values = this.#decoding(() =>
      isIndexed
        ? indexesOf(page, this.#dictionary?.length ?? 0)
        : new Values(valuesOf(page, encoding, element), element, group.out)
    );
    if (!(values instanceof Values)) this.#indexes = values;
    else if (!header.dictionary_page_header) this.#values = values;
    else {
      this.#dictionary = values;
      return;
    }
    [this.#definitions, this.#repetitions] = [page.definitions, page.repetitions];
    [this.#count, this.#value] = [count, 0];
  }

  #decoding<Result>(work: () => Result): Result {
    try {
      return work();
    } catch {
      throw this.fault('has a page that cannot be read');
    }
  }
}
