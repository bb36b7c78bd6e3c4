import { claim } from '../../base/memory.ts';
import { CHUNK_BYTES, type Ranges, type Source } from '../content/source.ts';
import { type ZipPosition, ZipSource } from '../content/zip.ts';
import { readStyles } from './numbers.ts';
import { type Lookups, RowParser, type RowsState } from './rows.ts';
import { MAX_STRINGS_BYTES, SharedStrings } from './strings.ts';
import { decodeOn } from './xml.ts';

/** The parts that all sheets of a workbook refer to. */
export interface SharedParts {
  readonly strings?: ZipPosition | undefined;
  readonly styles?: ZipPosition | undefined;
  readonly is1904: boolean;
}

export interface SheetPosition extends SharedParts {
  readonly kind: 'sheet';
  readonly sheet: ZipPosition;
  /** Shorter rows are filled up to so many cells. */
  readonly width: number;
  readonly rows: RowsState;
  /** How many lines have been given. */
  readonly lines: number;
  /** The bytes of a character that may lack its end, in base64. */
  readonly partial: string;
}

/** A batch's step ends after so many chunks, which must not take long even if they hold no row. */
const XML_A_CHUNK = 32 * 1024;

const known = new WeakMap<Ranges, Lookups>();

/** They are too large for a checkpoint, so each step of a batch reads them again. */
export async function lookupsOf(file: Ranges, parts: SharedParts): Promise<Lookups> {
  const earlier = known.get(file);
  if (earlier) return earlier;
  // A line break takes one byte in XML and two here, and no character grows more than fourfold.
  const capacity = Math.min(4 * (parts.strings?.entry.size ?? 0), MAX_STRINGS_BYTES);
  await claim(capacity);
  const strings = new SharedStrings(capacity);
  if (parts.strings) await strings.read(new ZipSource(file, parts.strings));
  const styles = parts.styles ? await readStyles(new ZipSource(file, parts.styles)) : [];
  const lookups = { strings, styles, is1904: parts.is1904 };
  known.set(file, lookups);
  return lookups;
}

/** Gives a sheet as text, in which each row is on the line of its number. */
export class SheetSource implements Source<SheetPosition> {
  /** The most cells that a row has had. */
  widest = 0;
  readonly #sheet: ZipSource;
  readonly #parser: RowParser;
  #lines: number;
  #partial: Uint8Array;
  #text = '';

  constructor(
    file: Ranges,
    private readonly from: SheetPosition,
    lookups: Lookups
  ) {
    this.#sheet = new ZipSource(file, from.sheet);
    this.#lines = from.lines;
    this.#partial = Buffer.from(from.partial, 'base64');
    this.#parser = new RowParser(from.rows, lookups, (row, line, extent) => {
      const padding = '\t'.repeat(Math.max(0, from.width - extent));
      this.#text += `${'\n'.repeat(row - this.#lines - 1)}${line}${padding}\n`;
      this.#lines = row;
      this.widest = Math.max(this.widest, extent);
    });
  }

  get offset(): number {
    return this.#sheet.offset;
  }

  get lines(): number {
    return this.#lines;
  }

  get position(): SheetPosition {
    const partial = Buffer.from(this.#partial).toString('base64');
    const rows = this.#parser.state;
    return { ...this.from, sheet: this.#sheet.position, rows, lines: this.#lines, partial };
  }

  async next(): Promise<Uint8Array | undefined> {
    this.#text = '';
    this.#parseSome();
    if (this.#text === '' && this.#parser.needsXml) {
      const chunk = await this.#sheet.next();
      const [xml, partial] = decodeOn(this.#partial, chunk);
      this.#partial = partial;
      if (chunk === undefined && xml === '') {
        this.#parser.end();
        return undefined;
      }
      this.#parser.add(xml);
      this.#parseSome();
    }
    return Buffer.from(this.#text);
  }

  #parseSome(): void {
    for (let read = 0; read < XML_A_CHUNK && this.#text.length < CHUNK_BYTES; ) {
      if (this.#parser.needsXml) return;
      read += this.#parser.step();
    }
  }

  close(): void {
    this.#sheet.close();
  }
}
