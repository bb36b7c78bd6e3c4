import { LakegateError } from '../../base/errors/error.ts';
import { Claim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { NO_ROOM, SLACK } from '../binary/writer.ts';
import { type Position, sourceAt } from '../content/open.ts';
import type { Chunks, Ranges } from '../content/source.ts';
import type { RejectedRecord } from '../decoded.ts';
import { writeField } from '../parquet/assemble.ts';
import { Column, type ColumnPlace, type Group } from '../parquet/column.ts';
import { type Footer, invalidParquet, readFooter } from '../parquet/footer.ts';
import type { Fetch } from '../parquet/pages.ts';
import { fieldsOf } from '../parquet/schema.ts';
import { RowWriter } from '../parquet/values.ts';
import { canonicalLines } from './ndjson.ts';
import { MAX_RECORD_BYTES, recordTooLarge, textsIn, type Window } from './window.ts';

export interface ParquetCursor {
  readonly kind: 'parquet';
  /** The ordinal of the next row. */
  readonly line: number;
  /** Where each column stands, in the middle of a row group. */
  readonly columns?: readonly ColumnPlace[] | undefined;
}

/** For a page of each column, with the one that is being decoded. */
export const MAX_PAGES_BYTES = 64 * MIB;
/** Of a file inside gzip or zip, which is held whole since its columns are read side by side. */
const MAX_WRAPPED_BYTES = 16 * MIB;
/** Shared among the columns, to fetch ahead of their pages. */
const FETCH_BYTES = 8 * MIB;
const ENOUGH_JSON_BYTES = 192 * 1024;
const MAX_WINDOW_ROWS = 8192;

export interface ParquetFile {
  /** `isScattered` says that what follows the range is not read soon. */
  fetch(start: number, end: number, isScattered?: boolean): Promise<Uint8Array>;
  readonly size: number;
  readonly maxPagesBytes: number;
}

export const heldFile = (bytes: Uint8Array, maxPagesBytes: number): ParquetFile => ({
  fetch: async (start, end) => bytes.subarray(start, end),
  size: bytes.length,
  maxPagesBytes,
});

/** `place` is where the content starts under any compression. */
export async function parquetFileAt(file: Ranges, place: Position): Promise<ParquetFile> {
  const { size } = file;
  if (place.kind !== 'plain' || size === undefined) {
    const bytes = await unwrapped(sourceAt(file, place));
    return heldFile(bytes, MAX_PAGES_BYTES - bytes.length);
  }
  const fetch: ParquetFile['fetch'] = async (start, end, isScattered) => {
    const bytes = new Uint8Array(end - start);
    for (let at = start; at < end; at += MIB) {
      bytes.set(await file.read(at, Math.min(MIB, end - at), isScattered), at - start);
    }
    return bytes;
  };
  return { fetch, size, maxPagesBytes: MAX_PAGES_BYTES };
}

async function unwrapped(source: Chunks): Promise<Uint8Array> {
  const claim = new Claim();
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for (let chunk = await source.next(); chunk; chunk = await source.next()) {
      size += chunk.length;
      if (size > MAX_WRAPPED_BYTES) {
        const message = `A Parquet file of more than ${MAX_WRAPPED_BYTES} bytes is not read from inside gzip or zip. Send it as it is.`;
        throw new LakegateError('payload_too_large', message);
      }
      await claim.growTo(2 * size);
      if (chunk.length > 0) chunks.push(new Uint8Array(chunk));
    }
  } finally {
    source.close?.();
  }
  const bytes = Buffer.concat(chunks);
  claim.shrinkTo(size);
  return bytes;
}

/** Hands out a file's rows in windows, a row group at a time. */
export class ParquetRows {
  readonly #fields: ReturnType<typeof fieldsOf>;
  readonly #pagesClaim = new Claim();
  readonly #outClaim = new Claim();
  #out = new RowWriter(new Uint8Array(SLACK));
  #columns: Column[] = [];
  #cursor: ParquetCursor;
  /** The ordinal after the last row of the open group. */
  #groupEnd = 0;

  static async open(file: ParquetFile, cursor: ParquetCursor): Promise<ParquetRows> {
    const footer = await readFooter(file.fetch, file.size, file.maxPagesBytes > MAX_PAGES_BYTES);
    return new ParquetRows(file, footer, cursor);
  }

  private constructor(
    private readonly file: ParquetFile,
    private readonly footer: Footer,
    cursor: ParquetCursor
  ) {
    this.#fields = fieldsOf(footer.schema);
    this.#cursor = cursor;
  }

  /** The share of the rows that has been read. */
  get progress(): number {
    return this.footer.rows === 0 ? 1 : (this.#cursor.line - 1) / this.footer.rows;
  }

  /** `consumed` is the size of the window's JSON. */
  async next(): Promise<Window<ParquetCursor>> {
    const first = this.#cursor.line;
    if (first >= this.#groupEnd && this.progress < 1) await this.#openGroup();
    const faults: RejectedRecord[] = [];
    const last = Math.min(this.#groupEnd, first + MAX_WINDOW_ROWS);
    let [line, consumed] = [first, 0];
    for (let capacity = 0; ; capacity = 4 * this.#out.capacity) {
      await this.#makeRoom(Math.max(capacity, 2 * ENOUGH_JSON_BYTES));
      const out = this.#out;
      out.at = 0;
      try {
        for (; line < last && consumed < ENOUGH_JSON_BYTES; line++) {
          const start = out.at;
          out.fault = undefined;
          for (const column of writeField(out, this.#fields.record, this.#columns)) {
            await column.fill();
          }
          if (out.at - start > MAX_RECORD_BYTES) throw recordTooLarge(line);
          consumed += out.at - start + 1;
          if (out.fault) faults.push(takeRejected(out, start, line));
          out.byte(LINE_FEED);
        }
        break;
      } catch (error) {
        if (error !== NO_ROOM) throw error;
        if (out.capacity > MAX_RECORD_BYTES + ENOUGH_JSON_BYTES) throw recordTooLarge(line);
        // The columns have moved on within the row, so the window starts again.
        [line, consumed, faults.length] = [first, 0, 0];
        await this.#openGroup();
      }
    }
    const isGroupRead = line >= this.#groupEnd;
    for (const column of isGroupRead ? this.#columns : []) {
      await column.fill();
      if (column.isReady) throw column.fault('has more values than rows');
    }
    const columns = isGroupRead ? undefined : this.#columns.map(({ place }) => place);
    this.#cursor = { kind: 'parquet', line, columns };
    const json = this.#out.bytes.subarray(0, this.#out.at);
    const { records, lines, rejected } = canonicalLines(json, first);
    const unfit = rejected.map(({ column, bytes, ...row }) => ({ ...row, bytes: bytes?.slice() }));
    return {
      records,
      lines,
      rejected: [...faults, ...unfit].sort((a, b) => a.line - b.line),
      consumed,
      cursor: this.#cursor,
      // A binary record is shown as its JSON.
      textsOn: textsIn(json, first),
    };
  }

  close(): void {
    this.#columns = [];
    this.#pagesClaim.shrinkTo(0);
  }

  async #makeRoom(capacity: number): Promise<void> {
    if (capacity <= this.#out.capacity) return;
    await this.#outClaim.growTo(3 * capacity);
    this.#out = new RowWriter(new Uint8Array(capacity + SLACK));
  }

  async #openGroup(): Promise<void> {
    const { file, footer } = this;
    const { leaves } = this.#fields;
    const { line, columns: places } = this.#cursor;
    this.#groupEnd = 1;
    const { chunks = [] } =
      footer.groups.find(({ rows }) => {
        this.#groupEnd += rows;
        return line < this.#groupEnd;
      }) ?? {};
    if (chunks.length !== leaves.length) {
      throw invalidParquet(`The row group of row ${line} has other columns than the schema.`);
    }
    const isLarge = chunks.reduce((sum, { start, end }) => sum + end - start, 0) > FETCH_BYTES / 2;
    const fetch: Fetch = (start, end) => file.fetch(start, end, isLarge);
    const group: Group = {
      fetch,
      fetchBytes: isLarge ? Math.min(MIB, Math.ceil(FETCH_BYTES / leaves.length)) : FETCH_BYTES,
      out: () => this.#out,
      reserve: (bytes) => this.#reserve(bytes),
    };
    this.#columns = chunks.map(
      (chunk, index) => new Column(leaves[index] as (typeof leaves)[number], chunk, group)
    );
    for (const [index, place] of places?.entries() ?? []) await this.#columns[index]?.goTo(place);
  }

  async #reserve(bytes: number): Promise<void> {
    const total = this.#columns.reduce((sum, { heldBytes }) => sum + heldBytes, bytes);
    const limit = this.file.maxPagesBytes;
    if (total <= limit) return this.#pagesClaim.growTo(total);
    const message = `The Parquet pages at row ${this.#cursor.line} need more than ${limit} bytes of memory. Write smaller pages or row groups, as DuckDB does with ROW_GROUP_SIZE 20000.`;
    throw new LakegateError('payload_too_large', message, { details: { limit } });
  }
}

/** Leaves a blank line, which keeps each later row on the line of its ordinal. */
function takeRejected(out: RowWriter, start: number, line: number): RejectedRecord {
  const { code, what, column } = out.fault as NonNullable<RowWriter['fault']>;
  const bytes = out.bytes.slice(start, out.at);
  out.at = start;
  const message = `${what} in the column ${column} of row ${line}.`;
  return { line, code, message, bytes, text: new TextDecoder().decode(bytes) };
}
