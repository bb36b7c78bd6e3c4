import type { ColumnMetaData, Encoding, SchemaElement } from 'hyparquet/src/types.js';
import { ByteWriter } from 'hyparquet-writer';
import { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js';
import { type Codec, type Page, type PageKind, pageOf } from './pages.ts';

/** Bounds what a reader holds of a column whose values take next to no bytes. */
const PAGE_VALUES = 2 ** 15;
/** For a shorter chunk, gzip's set-up costs more than it can save. */
const MIN_COMPRESSED_BYTES = 512;

/** Where a column of scalars stands in the Parquet schema. */
export interface Leaf {
  readonly path: readonly string[];
  readonly element: SchemaElement;
  readonly maxDefinition: number;
  readonly maxRepetition: number;
}

/** No value is below `min` or above `max`. */
export interface Bounds {
  readonly min: number | bigint | Uint8Array;
  readonly max: number | bigint | Uint8Array;
  /** One of them is not a value. */
  readonly isCut?: boolean;
}

/** What the chunks of one file share. */
export class Workspace {
  readonly page = new ByteWriter();
  /** The bytes of values at which a page ends. */
  pageBytes = 0;
}

export const bitWidthOf = (max: number): number => 32 - Math.clz32(max);

/** A page's repetition or definition levels as runs, so a column costs nothing where it is absent. */
class Levels {
  /** Each finished run's level and length. */
  readonly runs: number[] = [];
  #level = 0;
  #length = 0;

  add(level: number, count: number): void {
    if (level !== this.#level) {
      this.#endRun();
      this.#level = level;
    }
    this.#length += count;
  }

  /** Writes all `count` levels, after their size, and forgets them. */
  moveTo(page: ByteWriter, count: number, max: number): void {
    this.#endRun();
    const { runs } = this;
    const start = page.index;
    page.appendUint32(0);
    // A run takes two bytes, so short ones are better packed as bits.
    if (runs.length * 8 > count * bitWidthOf(max) + 16) {
      const levels = new Uint8Array(count);
      for (let run = 0, at = 0; run < runs.length; run += 2) {
        const level = runs[run] as number;
        for (const end = at + (runs[run + 1] as number); at < end; at++) levels[at] = level;
      }
      writeRleBitPackedHybrid(page, levels, bitWidthOf(max));
    } else {
      for (let run = 0; run < runs.length; run += 2) {
        page.appendVarInt((runs[run + 1] as number) << 1);
        page.appendUint8(runs[run] as number);
      }
    }
    page.view.setUint32(start, page.index - start - 4, true);
    runs.length = 0;
  }

  #endRun(): void {
    if (this.#length > 0) this.runs.push(this.#level, this.#length);
    this.#length = 0;
  }
}

/**
 * One leaf's values in a file, compressed page by page as they come. The pages are of version 1,
 * which every engine reads. The library writes only version 2, and from an object for each cell.
 */
export abstract class Chunk {
  nullCount = 0;
  readonly pages: Page[] = [];
  protected readonly values = new ByteWriter(64);
  /** Those of the open page that are not null. */
  protected valueCount = 0;
  protected encoding: Encoding = 'PLAIN';
  protected codec: Codec = 'GZIP';
  protected dictionaryPage: Page | undefined;
  readonly #encodings = new Set<Encoding>(['RLE']);
  readonly #definitions = new Levels();
  readonly #repetitions = new Levels();
  #levelCount = 0;
  #totalCount = 0;

  constructor(
    readonly leaf: Leaf,
    protected readonly workspace: Workspace
  ) {}

  abstract bounds(): Bounds | undefined;

  addNulls(repetition: number, definition: number, count: number): void {
    if (count === 0) return;
    this.#addLevels(repetition, definition, count);
    this.nullCount += count;
  }

  /** Ends the chunk, which will stand at this offset in its file. */
  finish(offset: number): Omit<ColumnMetaData, 'statistics'> {
    const isShort = this.pages.length === 0 && this.heldBytes() < MIN_COMPRESSED_BYTES;
    if (isShort && this.#definitions.runs.length < MIN_COMPRESSED_BYTES)
      this.codec = 'UNCOMPRESSED';
    this.endLastPage();
    const { pages, dictionaryPage, leaf } = this;
    if (dictionaryPage) pages.unshift(dictionaryPage);
    return {
      type: leaf.element.type as ColumnMetaData['type'],
      encodings: [...this.#encodings],
      path_in_schema: [...leaf.path],
      codec: this.codec,
      num_values: BigInt(this.#totalCount),
      total_uncompressed_size: BigInt(pages.reduce((sum, page) => sum + page.uncompressedSize, 0)),
      total_compressed_size: BigInt(pages.reduce((sum, page) => sum + page.size, 0)),
      data_page_offset: BigInt(offset + (dictionaryPage?.size ?? 0)),
      ...(dictionaryPage && { dictionary_page_offset: BigInt(offset) }),
    };
  }

  protected get pageBytes(): number {
    return this.workspace.pageBytes;
  }

  protected heldBytes(): number {
    return this.values.index;
  }

  /** Due before each value is written. It may end the page. */
  protected beginValue(repetition: number): void {
    this.#addLevels(repetition, this.leaf.maxDefinition, 1);
    this.valueCount++;
  }

  protected endLastPage(): void {
    this.endPage();
  }

  protected endPage(): void {
    if (this.#levelCount === 0) return;
    const { page } = this.workspace;
    const count = this.valueCount;
    const kind = this.takeLevels();
    this.moveValuesTo(page, count);
    this.pages.push(pageOf(kind, page.getBytes(), this.codec));
  }

  protected moveValuesTo(page: ByteWriter, _count: number): void {
    page.appendBytes(this.values.getBytes());
    this.values.index = 0;
  }

  /** Starts the workspace's page with the open page's levels. */
  protected takeLevels(): PageKind {
    const { page } = this.workspace;
    const { maxDefinition, maxRepetition } = this.leaf;
    const count = this.#levelCount;
    page.index = 0;
    if (maxRepetition > 0) this.#repetitions.moveTo(page, count, maxRepetition);
    this.#definitions.moveTo(page, count, maxDefinition);
    const encoding = this.valueCount > 0 ? this.encoding : 'PLAIN';
    this.#encodings.add(encoding);
    this.#totalCount += count;
    this.#levelCount = 0;
    this.valueCount = 0;
    return {
      type: 'DATA_PAGE',
      data_page_header: {
        num_values: count,
        encoding,
        definition_level_encoding: 'RLE',
        repetition_level_encoding: 'RLE',
      },
    };
  }

  #addLevels(repetition: number, definition: number, count: number): void {
    // A page ends between two rows, unless one row alone would overfill it.
    const slack = repetition === 0 ? 0 : 1;
    const entries = this.valueCount + this.#definitions.runs.length + this.#repetitions.runs.length;
    const { pageBytes } = this;
    if (entries >> slack >= Math.min(PAGE_VALUES, pageBytes >> 3)) this.endPage();
    else if (this.values.index >> slack >= pageBytes) this.endPage();
    this.#definitions.add(definition, count);
    if (this.leaf.maxRepetition > 0) this.#repetitions.add(repetition, count);
    this.#levelCount += count;
  }
}

/** Numbers of any fixed width. A decimal is given without its point. */
export class NumberChunk extends Chunk {
  #min: number | bigint = Number.POSITIVE_INFINITY;
  #max: number | bigint = Number.NEGATIVE_INFINITY;

  add(value: number | bigint, repetition: number): void {
    this.beginValue(repetition);
    if (value < this.#min) this.#min = value;
    if (value > this.#max) this.#max = value;
    const { values } = this;
    const { type } = this.leaf.element;
    if (type === 'DOUBLE') values.appendFloat64(value as number);
    else if (type === 'INT32') values.appendInt32(Number(value));
    else if (type === 'INT64') appendLong(values, value);
    else appendDecimal(values, BigInt(value));
  }

  bounds(): Bounds | undefined {
    return this.#min <= this.#max ? { min: this.#min, max: this.#max } : undefined;
  }
}

function appendLong(values: ByteWriter, value: number | bigint): void {
  values.ensure(8);
  const { view, index } = values;
  if (typeof value === 'bigint') view.setBigInt64(index, value, true);
  else {
    view.setInt32(index, value | 0, true);
    view.setInt32(index + 4, Math.floor(value / 2 ** 32), true);
  }
  values.index += 8;
}

function appendDecimal(values: ByteWriter, value: bigint): void {
  values.ensure(16);
  values.view.setBigInt64(values.index, value >> 64n);
  values.view.setBigInt64(values.index + 8, value);
  values.index += 16;
}

/** Plain bits, since Spark before 3.3 cannot read booleans as runs. */
export class BooleanChunk extends Chunk {
  add(value: boolean, repetition: number): void {
    this.beginValue(repetition);
    const { values } = this;
    const bit = (this.valueCount - 1) & 7;
    if (bit === 0) values.appendUint8(0);
    const at = values.index - 1;
    if (value) values.view.setUint8(at, values.view.getUint8(at) | (1 << bit));
  }

  bounds(): undefined {}
}
