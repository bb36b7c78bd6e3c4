import { crc32 } from 'node:zlib';
import { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { readPlain } from 'hyparquet/src/plain.js';
import type { ColumnDecoder, DataPage, PageHeader } from 'hyparquet/src/types.js';
import { LakegateError } from '../../base/errors/error.ts';
import { type Chunk, invalidParquet } from './footer.ts';
import { compressors, type Fetch, Pages } from './pages.ts';
import type { Leaf } from './schema.ts';
import { type RowWriter, Values } from './values.ts';

/** What the library holds for each value while it decodes a page. */
const DECODED_BYTES = { number: 28, object: 120 };
const NONE = new Uint8Array();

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
  readonly #decoder: ColumnDecoder;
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
    const { schemaPath, element } = leaf;
    const type = element.type as ColumnDecoder['type'];
    const common = { compressors, parsers: DEFAULT_PARSERS, pathInSchema: [] };
    this.#decoder = { ...common, schemaPath, element, type, codec: chunk.codec };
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
    while (!this.isReady && !this.#pages.hasEnded) await this.#readPage(false);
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
      if (!(count >= 0 && header.uncompressed_page_size >= 0)) throw this.fault('has a damaged page');
      const isIndexed = !!data && /_DICTIONARY$/.test(`${encoding}`);
      const isObject = !isIndexed && /BYTE_ARRAY|INT96/.test(this.#decoder.type);
      const each = DECODED_BYTES[isObject ? 'object' : 'number'];
      const needed = size + 2 * header.uncompressed_page_size + count * each;
      await this.group.reserve(needed);
      const { view } = await pages.readerOf(size);
      const bytes = new Uint8Array(view.buffer, view.byteOffset + headerSize, size - headerSize);
      if (header.crc !== undefined && crc32(bytes) !== header.crc >>> 0) {
        throw this.fault('fails its checksum');
      }
      if (encoding === 'DELTA_BYTE_ARRAY') {
        await this.group.reserve(needed + 2 * this.#decoding(() => this.#sharedBytes(bytes, header)));
      }
      this.#decoding(() =>
        data ? this.#take(bytes, header, count, isIndexed) : this.#takeDictionary(bytes, header, count)
      );
    }
    pages.skip(size);
  }

  #decoding<Result>(work: () => Result): Result {
    try {
      return work();
    } catch {
      throw this.fault('has a page that cannot be read');
    }
  }

  #takeDictionary(bytes: Uint8Array, header: PageHeader, count: number): void {
    const { codec, type, element } = this.#decoder;
    const page = decompressPage(bytes, header.uncompressed_page_size, codec, compressors);
    const view = new DataView(page.buffer, page.byteOffset, page.length);
    const values = readPlain({ view, offset: 0 }, type, count, element.type_length);
    this.#dictionary = new Values(values, element, this.group.out);
  }

  #take(bytes: Uint8Array, header: PageHeader, count: number, isIndexed: boolean): void {
    const { definitionLevels = [], repetitionLevels, dataPage } = decoded(bytes, header, this.#decoder);
    this.#definitions = new Uint8Array(definitionLevels);
    this.#repetitions = new Uint8Array(repetitionLevels);
    if (isIndexed) {
      const known = this.#dictionary?.length ?? 0;
      const indexes = dataPage as number[];
      if (indexes.some((index) => !(index >= 0 && index < known))) throw new RangeError('No entry');
      this.#indexes = new (known <= 256 ? Uint8Array : known <= 65_536 ? Uint16Array : Uint32Array)(
        indexes
      );
    } else this.#values = new Values(dataPage, this.leaf.element, this.group.out);
    [this.#count, this.#value] = [count, 0];
  }

  /** Such a page starts with the lengths of the prefixes that its values repeat. */
  #sharedBytes(bytes: Uint8Array, header: PageHeader): number {
    const key = header.data_page_header ? 'data_page_header' : 'data_page_header_v2';
    const asLengths = { ...header, [key]: { ...header[key], encoding: 'DELTA_BINARY_PACKED' } };
    const { dataPage } = decoded(bytes, asLengths, { ...this.#decoder, type: 'INT32' });
    return (dataPage as Int32Array).reduce((sum, length) => sum + Math.abs(length), 0);
  }
}

function decoded(bytes: Uint8Array, header: PageHeader, decoder: ColumnDecoder): DataPage {
  const { data_page_header: first, data_page_header_v2: second } = header;
  const size = header.uncompressed_page_size;
  if (first) {
    return readDataPage(decompressPage(bytes, size, decoder.codec, compressors), first, decoder);
  }
  // A page of nulls may have no bytes after its levels, which no codec reads.
  const levels =
    (second?.definition_levels_byte_length ?? 0) + (second?.repetition_levels_byte_length ?? 0);
  const codec = bytes.length === levels ? 'UNCOMPRESSED' : decoder.codec;
  return readDataPageV2(bytes, header, { ...decoder, codec });
}
