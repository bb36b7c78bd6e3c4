import Papa from 'papaparse';
import { splitEscaped } from './escapes.ts';

export interface Dialect {
  readonly delimiter: string;
  readonly quote: '"' | "'" | false;
  readonly escape?: '\\' | undefined;
  /** Whether spaces around a cell, outside its quotes, are dropped. */
  readonly trim: boolean;
  /** Unset: a quoted cell may span lines unless those lines look like rows. */
  readonly multiline?: boolean | undefined;
  readonly ignorePrefixes?: readonly string[] | undefined;
  /** Unset: a row of totals is rejected. */
  readonly totals?: 'skip' | 'keep' | undefined;
  /** Set for the text of a worksheet: see cells/sheet.ts. */
  readonly isSheet?: true | undefined;
}

export interface Split {
  readonly cells: string[];
  /** `open`: the last cell's quote is not closed. `broken`: text follows a closing quote. */
  readonly quotes: 'closed' | 'open' | 'broken';
}

/** Splits one row, given without its line end. */
export type SplitRow = (row: string) => Split;

const splitters = new Map<string, SplitRow>();

export function rowSplitter(dialect: Dialect): SplitRow {
  const { delimiter, quote, trim } = dialect;
  const key = `${delimiter}${quote}${trim}`;
  const splitter = splitters.get(key) ?? newSplitter(delimiter, quote, trim);
  splitters.set(key, splitter);
  return dialect.escape ? (row) => splitEscaped(row, splitter) : splitter;
}

function newSplitter(delimiter: string, quote: Dialect['quote'], trim: boolean): SplitRow {
  // In its fast mode, the parser takes quotes for ordinary text.
  const quoting = quote ? { quoteChar: quote } : { fastMode: true };
  const parser = new Papa.Parser({ delimiter, newline: '\n', ...quoting });
  const padding = trim ? paddingPattern(delimiter, quote) : undefined;
  return (padded) => {
    const row = padding ? padded.replace(padding, '$1$2') : padded;
    const { data, errors }: Papa.ParseResult<string[]> = parser.parse(`${row}\n`, 0, false);
    const error = errors[0]?.code;
    const quotes = error === undefined ? 'closed' : error === 'MissingQuotes' ? 'open' : 'broken';
    return { cells: data[0] ?? [''], quotes };
  };
}

/** Matches the spaces around a delimiter, and steps over a quoted cell that follows it. */
function paddingPattern(delimiter: string, quote: Dialect['quote']): RegExp {
  const mark = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, '0')}`;
  const quotedCell = quote ? `(?:${quote}[^${quote}]*${quote}?)*` : '';
  return new RegExp(`(?:^ +|(?:(?<! ) +)?(${mark}|$) *|^(?=${quote || '$'}))(${quotedCell})`, 'g');
}

// Old Windows tools end a file with Ctrl-Z.
export const isBlank = (cell: string): boolean => cell.trim() === '' || cell === '\x1a';
