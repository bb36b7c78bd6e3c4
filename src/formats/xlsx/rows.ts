import type { SaxesParser } from 'saxes';
import { LakegateError } from '../../base/errors/error.ts';
import { withoutMidnight } from '../csv/cells/date-time.ts';
import { NO_RESULT, TYPED, textCell } from '../csv/cells/sheet.ts';
import { MAX_COLUMNS } from '../csv/plan/columns.ts';
import { MAX_ROW_LENGTH } from '../csv/rows.ts';
import { numberCell, type Style } from './numbers.ts';
import {
  type Attributes,
  broken,
  MAX_HELD_LENGTH,
  PLAIN_TEXT,
  parserOf,
  tooLarge,
  unescaped,
  upToEndOf,
} from './xml.ts';

/** What the cells of a workbook refer to. */
export interface Lookups {
  readonly strings: { at(index: number): string };
  readonly styles: readonly Style[];
  readonly is1904: boolean;
}

/** A place between two rows of a sheet's XML, as plain JSON. */
export interface RowsState {
  /** The elements that are open there. */
  readonly open: readonly string[];
  /** The number of the row before. */
  readonly row: number;
  /** The XML that follows, as far as it is known. */
  readonly held: string;
}

export const FIRST_ROWS_STATE: RowsState = { open: [], row: 0, held: '' };

/** Four times what Excel allows, since other writers go past that. */
const MAX_ROWS = 2 ** 22;
/** A few bytes of XML can name a long shared string, so little is parsed at a time. */
const SLICE_LENGTH = 4096;

// Nearly all rows are spelled in one way, which these read several times faster than the parser.
const ROW_START = /<row r="(\d+)"(?: [\w:]+="[^"<&]*")*>/y;
const CELL = new RegExp(
  '<c r="([A-Z]+)\\d+"(?: s="(\\d+)")?(?: t="(\\w+)")?(?:/>|>(<f>[^<]*</f>)?' +
    `(?:<v>(${PLAIN_TEXT})</v>|<is><t(?: xml:space="preserve")?>(${PLAIN_TEXT})</t></is>)</c>)`,
  'y'
);

/** Turns a sheet's XML into rows. `onRow` gets each that has a value, with its cells between tabs. */
export class RowParser {
  readonly #parser: SaxesParser;
  readonly #open: string[] = [];
  #row: number;
  /** The XML from `#start` on. These places count from the parser's start. */
  #xml: string;
  #start: number;
  #written: number;
  /** The last place that lies in no row. */
  #between = 0;
  /** How much has been read past the parser. */
  #bypassed = 0;

  /** Of the row that is being read, or else 0. */
  #number = 0;
  #line = '';
  #column = 0;
  #extent = 0;
  #reference: string | undefined;
  #style: string | undefined;
  #type: string | undefined;
  #value = '';
  #hasValue = false;
  #isFormula = false;
  #isText = false;
  #isPhonetic = false;

  constructor(
    { open, row, held }: RowsState,
    private readonly lookups: Lookups,
    private readonly onRow: (row: number, line: string, extent: number) => void
  ) {
    this.#parser = parserOf({
      open: (name, attributes, qualifiedName) => this.#opened(name, attributes, qualifiedName),
      close: (name) => this.#closed(name),
      text: (text) => {
        if (this.#isText) this.#value += text;
      },
    });
    const opening = open.map((name) => `<${name}>`).join('');
    this.#parser.write(opening);
    this.#start = this.#written = opening.length;
    this.#row = row;
    this.#xml = held;
  }

  get state(): RowsState {
    const held = this.#xml.slice(this.#between - this.#start);
    return { open: [...this.#open], row: this.#row, held };
  }

  get needsXml(): boolean {
    return this.#written === this.#start + this.#xml.length;
  }

  add(xml: string): void {
    const kept = this.#xml.slice(this.#between - this.#start);
    if (kept.length > MAX_HELD_LENGTH) throw tooLarge('a row of more than 4 MiB of XML');
    this.#xml = kept + xml;
    this.#start = this.#between;
  }

  /** Reads a row, or less, of what was added. Gives the length of that. */
  step(): number {
    const from = this.#written - this.#start;
    const isBetweenRows = this.#written === this.#between && this.#open.length === 2;
    const length = isBetweenRows ? this.#readUsualRow(from) : 0;
    if (length > 0) {
      this.#bypassed += length;
      this.#between = this.#written += length;
      return length;
    }
    const slice = upToEndOf('</row>', this.#xml.slice(from, from + SLICE_LENGTH));
    this.#written += slice.length;
    this.#parser.write(slice);
    return slice.length;
  }

  /** Gives its length, or 0 to leave the row to the parser. */
  #readUsualRow(from: number): number {
    const xml = this.#xml;
    ROW_START.lastIndex = from;
    const start = ROW_START.exec(xml);
    if (start === null) return 0;
    this.#openRow(start[1]);
    for (let at = ROW_START.lastIndex; ; at = CELL.lastIndex) {
      CELL.lastIndex = at;
      const cell = CELL.exec(xml);
      if (cell === null) {
        const isWhole = xml.startsWith('</row>', at);
        if (isWhole) this.#closeRow();
        this.#number = 0;
        return isWhole ? at + '</row>'.length - from : 0;
      }
      this.#reference = cell[1];
      this.#style = cell[2];
      this.#type = cell[3];
      this.#isFormula = cell[4] !== undefined;
      this.#value = cell[5] ?? cell[6] ?? '';
      this.#hasValue = true;
      this.#closeCell();
    }
  }

  end(): void {
    if (this.#open.length > 0) throw broken('a sheet is cut short');
  }

  #opened(name: string, attributes: Attributes, qualifiedName: string): void {
    if (this.#number === 0) {
      if (name === 'row' && this.#open.length === 2) this.#openRow(attributes.r);
      else {
        this.#open.push(qualifiedName);
        this.#between = this.#parser.position + this.#bypassed;
      }
    } else if (name === 'c') {
      this.#reference = attributes.r;
      this.#style = attributes.s;
      this.#type = attributes.t;
      this.#value = '';
      this.#hasValue = this.#isFormula = false;
    } else if (name === 'v' || (name === 't' && !this.#isPhonetic)) {
      this.#isText = this.#hasValue = true;
    } else if (name === 'f') this.#isFormula = true;
    // A cell may have its text both in <v> and in <is>.
    else if (name === 'is') this.#value = '';
    else if (name === 'rPh') this.#isPhonetic = true;
  }

  #openRow(given: string | undefined): void {
    const number = given === undefined ? this.#row + 1 : Number(given);
    if (!Number.isInteger(number) || number <= this.#row) throw broken('its rows are out of order');
    if (number > MAX_ROWS) throw tooLarge(`more than ${MAX_ROWS} rows`);
    this.#number = number;
    this.#line = '';
    this.#column = this.#extent = 0;
  }

  #closed(name: string): void {
    this.#isText = false;
    if (this.#number === 0) this.#open.pop();
    else if (name === 'row') this.#closeRow();
    else {
      if (name === 'c') this.#closeCell();
      else if (name === 'rPh') this.#isPhonetic = false;
      return;
    }
    this.#between = this.#parser.position + this.#bypassed;
  }

  #closeRow(): void {
    if (this.#extent > 0) this.onRow(this.#number, this.#line, this.#extent);
    this.#row = this.#number;
    this.#number = 0;
  }

  #closeCell(): void {
    const r = this.#reference;
    const column = r === undefined ? this.#column + 1 : columnOf(r);
    if (column <= this.#column || column > MAX_COLUMNS) throw broken('its cells are out of order');
    this.#column = column;
    const text = this.#cellText();
    if (text === '') return;
    const tabs = column - Math.max(this.#extent, 1);
    this.#line += (tabs === 1 ? '\t' : '\t'.repeat(tabs)) + text;
    this.#extent = column;
    if (this.#line.length <= MAX_ROW_LENGTH) return;
    const message = `Row ${this.#number} is longer than ${MAX_ROW_LENGTH} characters`;
    throw new LakegateError('csv_row_too_long', message, { line: this.#number });
  }

  #cellText(): string {
    const type = this.#type ?? 'n';
    const styleId = this.#style ?? 0;
    const { strings, styles, is1904 } = this.lookups;
    const value = this.#value;
    if (value === '') {
      const isEmptyText = this.#hasValue && (type === 'str' || type === 'inlineStr');
      return this.#isFormula && !isEmptyText ? NO_RESULT + TYPED : '';
    }
    switch (type) {
      case 'n':
        return numberCell(value, styles[Number(styleId)], is1904, this.#isFormula);
      case 's':
        return strings.at(Number(value));
      case 'str':
      case 'inlineStr':
        return textCell(unescaped(value));
      case 'b':
        return (/^\s*(?:0|false)\s*$/i.test(value) ? 'FALSE' : 'TRUE') + TYPED;
      case 'd':
        return textCell(styles[Number(styleId)] === 'date' ? withoutMidnight(value) : value);
      case 'e':
        return (/^#[\w/!?]+$/.test(value) ? value : '#VALUE!') + TYPED;
      default:
        throw broken('a cell has an unknown type');
    }
  }
}

/** `AB12` is in column 28. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 0x41; at++) {
    column = 26 * column + (reference.charCodeAt(at) & 0x1f);
  }
  return column;
}
