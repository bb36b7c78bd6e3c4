import { LakegateError } from '../../base/errors/error.ts';
import { Claim } from '../../base/memory.ts';
import { type Position, sourceAt } from '../content/open.ts';
import { CHUNK_BYTES, type Ranges, type Source } from '../content/source.ts';
import { Output } from '../csv/read/output.ts';
import type { FindSchema } from '../schema-text.ts';
import type { AvroCursor } from './avro.ts';
import { type CsvCursor, readCsv } from './csv.ts';
import { type DocumentCursor, readDocument } from './document.ts';
import { type JsonCursor, readJson } from './json.ts';
import { type NdjsonCursor, readNdjson } from './ndjson.ts';
import type { ParquetCursor, ParquetRows } from './parquet.ts';
import { type Window, XML_WORKING_FACTOR } from './window.ts';
import type { XmlCursor } from './xml.ts';

export type Cursor =
  CsvCursor | NdjsonCursor | JsonCursor | AvroCursor | DocumentCursor | XmlCursor | ParquetCursor;

/** Where the reading of a file stands, as plain JSON. It holds some of the file's content. */
export interface Checkpoint {
  readonly place: Position;
  readonly cursor: Cursor;
  /** How many bytes the source has given. */
  readonly given: number;
  /** Where in those the rows begin. */
  readonly start: number;
  /** Bytes that are given and not yet read, in base64. */
  readonly held: string;
}

/** Hands a file's rows out in windows. What they are depends on the checkpoint and the file alone. */
export class RecordReader {
  cursor: Cursor;
  given: number;
  hasEnded = false;
  /** The content that the last window was read from. It is valid as long as that. */
  consumed: Uint8Array = new Uint8Array();
  source: Source<Position>;
  readonly #start: number;
  readonly #claim = new Claim();
  readonly #output = new Output();
  /** Reused, as is the output: each window would otherwise leave its bytes to the collector. */
  #buffer = Buffer.alloc(0);
  #held: Buffer;
  #isLast = false;
  #parquet: ParquetRows | undefined;
  /** How many bytes to hold before reading. It doubles while no row ends, which keeps time linear. */
  #wanted = CHUNK_BYTES / 2;

  constructor(
    private readonly file: Ranges,
    checkpoint: Checkpoint,
    private readonly options: { readonly maxBytes: number; readonly findSchema: FindSchema }
  ) {
    this.source = sourceAt(file, checkpoint.place);
    this.cursor = checkpoint.cursor;
    this.given = checkpoint.given;
    this.#start = checkpoint.start;
    this.#held = Buffer.from(checkpoint.held, 'base64');
  }

  get checkpoint(): Checkpoint {
    const { cursor, given, source } = this;
    const held = this.#held.toString('base64');
    return { place: source.position, cursor, given, start: this.#start, held };
  }

  /** Does a bounded amount of work. Undefined when that made no window. One is valid until the next. */
  async next(): Promise<Window<Cursor> | undefined> {
    if (this.cursor.kind === 'parquet') return this.#readParquet(this.cursor);
    if (!this.#isLast && this.#held.length < this.#wanted) await this.#take();
    if (!this.#isLast && this.#held.length < this.#wanted) return undefined;
    const read = await this.#read(this.cursor);
    this.cursor = read.cursor;
    this.#wanted = CHUNK_BYTES / 2 + (read.consumed > 0 ? 0 : Math.ceil(this.#held.length * 1.25));
    this.consumed = this.#held.subarray(0, read.consumed);
    this.#held = this.#held.subarray(read.consumed);
    this.hasEnded = this.#isLast && this.#held.length === 0;
    if (this.#isLast && !this.hasEnded && read.consumed === 0) {
      throw new RangeError('A reader has stopped before the end');
    }
    return read;
  }

  close(): void {
    this.source.close?.();
    this.#parquet?.close();
  }

  async #take(): Promise<void> {
    const chunk = await this.source.next();
    this.#isLast = chunk === undefined;
    if (chunk === undefined || chunk.length === 0) return;
    const rows = chunk.subarray(Math.max(0, this.#start - this.given));
    const size = this.#held.length + rows.length;
    if (size > this.#buffer.length) this.#buffer = Buffer.alloc(Math.ceil(1.5 * size));
    this.#buffer.set(this.#held);
    this.#buffer.set(rows, this.#held.length);
    this.#held = this.#buffer.subarray(0, size);
    this.#count(chunk.length);
  }

  #count(bytes: number): void {
    this.given += bytes;
    const { maxBytes } = this.options;
    if (this.given <= maxBytes) return;
    const message = `The file's content is larger than ${maxBytes} bytes. Split it, or raise maxContentBytes.`;
    throw new LakegateError('payload_too_large', message);
  }

  /** Parquet is read by column and not in order, so its JSON counts as its content. */
  async #readParquet(cursor: ParquetCursor): Promise<Window<Cursor>> {
    const { file } = this;
    const place = this.source.position;
    if (!this.#parquet) {
      const { ParquetRows, parquetFileAt } = await import('./parquet.ts');
      this.#parquet = await ParquetRows.open(await parquetFileAt(file, place), cursor);
    }
    const window = await this.#parquet.next();
    const { progress } = this.#parquet;
    [this.cursor, this.hasEnded] = [window.cursor, progress === 1];
    if (place.kind === 'plain' && file.size !== undefined) {
      this.source = sourceAt(file, { kind: 'plain', offset: Math.floor(progress * file.size) });
    }
    this.#count(window.consumed);
    return window;
  }

  async #read(cursor: Exclude<Cursor, ParquetCursor>): Promise<Window<Cursor>> {
    await this.#claim.growTo((cursor.kind === 'xml' ? XML_WORKING_FACTOR : 4) * this.#held.length);
    switch (cursor.kind) {
      case 'csv':
        return readCsv(cursor, this.#held, this.#isLast, this.#output);
      case 'ndjson':
        return readNdjson(cursor, this.#held, this.#isLast);
      case 'json':
        return readJson(cursor, this.#held, this.#isLast);
      case 'document':
        return readDocument(cursor, this.#held, this.#isLast, this.options.findSchema);
      case 'xml':
        return (await import('./xml.ts')).readXml(cursor, this.#held, this.#isLast);
      case 'avro':
        return (await import('./avro.ts')).readAvro(cursor, this.#held, this.#isLast);
    }
  }
}
