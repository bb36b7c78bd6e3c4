import { Buffer } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { type Dialect, rowSplitter, type SplitRow } from './dialect.ts';
import { END_OF_DATA, isInCell } from './escapes.ts';
import { type Line, lineAt } from './lines.ts';
import type { Problem } from './problem.ts';

/** In UTF-16 code units. It bounds how far an open quote is followed, too. */
export const MAX_ROW_LENGTH = 1024 * 1024;

export interface Row {
  /** None for a line that the settings ignore. */
  readonly cells: readonly string[];
  /** Where the next row begins. */
  readonly next: number;
  readonly lineCount: number;
  readonly problem?: Problem;
}

/** Where a row begins: its offset in the bytes, and its physical line. */
export interface RowPosition {
  offset: number;
  line: number;
}

const badQuote = (reason: string): Problem => ({ code: 'csv_bad_quote', reason });
const UNCLOSED = badQuote(
  'opens a quote that is not closed. If quotes are ordinary text, set csv.quote to false'
);
const BROKEN = badQuote(
  'has text after a closing quote. Double a quote inside a quoted cell, or set csv.quote to false'
);
const SWALLOWS: Problem = {
  code: 'csv_ambiguous_quote',
  reason:
    'has a quoted cell whose lines look like rows. Set csv.multiline to true if they are one ' +
    'cell, or to false if the quote is a stray',
};

/** Finds where rows end. A bad quote costs its own line, and the next line is read afresh. */
export class RowReader {
  private readonly split: SplitRow;

  constructor(
    private readonly dialect: Dialect,
    private readonly text: string,
    private readonly isLast: boolean,
    /** The number of cells in a row, once that is known. */
    private readonly width?: number
  ) {
    this.split = rowSplitter(dialect);
  }

  /** Undefined when only text that is still to come can tell. */
  read(start: number, line: number): Row | undefined {
    const { text, dialect } = this;
    const first = this.lineFrom(start);
    if (this.isTooLong(start, first)) {
      const message = `Line ${line} is longer than ${MAX_ROW_LENGTH} characters`;
      throw new LakegateError('csv_row_too_long', message, { line });
    }
    if (first === undefined) return undefined;
    const { stop, next, lineCount } = first;
    const isEndMark = dialect.escape && text.slice(start, stop) === END_OF_DATA;
    if (isEndMark || isIgnored(dialect, text, start)) return { cells: [], next, lineCount };
    const { cells, quotes } = this.split(text.slice(start, stop));
    if (quotes === 'closed') return { cells, next, lineCount };
    const alone = { cells, next, lineCount, problem: quotes === 'open' ? UNCLOSED : BROKEN };
    return quotes === 'open' && dialect.multiline !== false ? this.follow(start, alone) : alone;
  }

  /** With the lines that escaped line ends join to it. */
  private lineFrom(start: number): (Line & { lineCount: number }) | undefined {
    const { text, isLast } = this;
    for (let [at, lineCount] = [start, 1]; ; lineCount++) {
      const line = lineAt(text, at, isLast);
      if (line === undefined) return undefined;
      const goesOn = this.dialect.escape && isInCell(text, at, line);
      if (!goesOn || this.isTooLong(start, line))
        return { stop: line.stop, next: line.next, lineCount };
      at = line.next;
    }
  }

  /** Follows an open quote through the lines below it. Gives `alone` when it leads nowhere. */
  private follow(start: number, alone: Row): Row | undefined {
    const { text, isLast } = this;
    const quote = this.dialect.quote as string;
    let at = alone.next;
    for (let { lineCount } = alone; at < text.length || !isLast; ) {
      const line = this.lineFrom(at);
      if (this.isTooLong(start, line)) break;
      if (line === undefined) return undefined;
      const rest = text.slice(at, line.stop);
      const quotes = rest.includes(quote) ? this.split(quote + rest).quotes : 'open';
      if (quotes === 'broken') break;
      at = line.next;
      lineCount += line.lineCount;
      if (quotes === 'open') continue;
      const { cells } = this.split(text.slice(start, line.stop));
      return this.judge({ cells, next: at, lineCount }, alone);
    }
    return alone;
  }

  private judge(row: Row, alone: Row): Row {
    const { dialect, text, width } = this;
    if (dialect.multiline) return row;
    if (swallowsRows(row.cells, dialect.delimiter)) return { ...row, problem: SWALLOWS };
    if (width === undefined || row.cells.length === width) return row;
    // Ragged as one row. If the second line is a whole row by itself, the quote was a stray.
    const second = this.split(text.slice(alone.next, lineAt(text, alone.next, true)?.stop));
    return second.quotes === 'closed' && second.cells.length === width ? alone : row;
  }

  private isTooLong(start: number, line: Line | undefined): boolean {
    // An unfinished line may have the first half of its CRLF already.
    return (line?.stop ?? this.text.length - 1) - start > MAX_ROW_LENGTH;
  }
}

/** The row at this position, with `next` in bytes. Only as much is decoded as the row needs. */
export function rowAt(
  { dialect, width }: { readonly dialect: Dialect; readonly width: number },
  bytes: Buffer,
  isLast: boolean,
  { offset, line }: RowPosition
): Row | undefined {
  for (let size = 256, end = offset; end < bytes.length; size *= 4) {
    end = Math.min(offset + size, bytes.length);
    const text = bytes.toString('utf8', offset, end);
    const row = new RowReader(dialect, text, isLast && end === bytes.length, width).read(0, line);
    if (row) return { ...row, next: offset + Buffer.byteLength(text.slice(0, row.next)) };
  }
  return undefined;
}

export function isIgnored({ ignorePrefixes }: Dialect, text: string, start: number): boolean {
  return ignorePrefixes?.some((prefix) => text.startsWith(prefix, start)) ?? false;
}

/**
 * Two stray quotes make one valid cell of all the rows between them. Such a cell gives itself away:
 * cut at its line breaks, it falls into rows as wide as the one that holds it.
 */
function swallowsRows(cells: readonly string[], delimiter: string): boolean {
  return cells.some((cell, index) => {
    if (!cell.includes(delimiter) || !/[\r\n]/.test(cell)) return false;
    const [first = '', ...middle] = cell.split(/[\r\n]+/);
    const last = middle.pop() ?? '';
    // In an address or a sentence, a space follows the comma.
    const isProse = (line: string): boolean => line.includes(`${delimiter} `);
    const fits = (line: string, delimiters: number): boolean =>
      !isProse(line) && line.split(delimiter).length === delimiters + 1;
    const wholeRows = middle.filter((line) => fits(line, cells.length - 1)).length;
    if (wholeRows * 2 < middle.length || cells.length < 2) return false;
    if (!fits(first, cells.length - 1 - index) || !fits(last, index)) return false;
    // One delimiter is too little to go by, unless both lines start with a number, as ids do.
    return cells.length > 2 || wholeRows > 0 || (/^\d/.test(cells[0] ?? '') && /^\d/.test(last));
  });
}
