import { LakegateError } from '../../../base/errors/error.ts';
import { type Dialect, isBlank } from '../dialect.ts';
import type { CsvSettings } from '../settings.ts';
import { findHeader, holdsNames } from './header.ts';
import type { KnownNames } from './names.ts';
import {
  commonWidth,
  extentOf,
  type Head,
  isSpaced,
  type SampleRow,
  sampleRows,
} from './sample.ts';

/** One way to read the start of a file as a table. */
export interface Layout {
  readonly dialect: Dialect;
  /** Undefined when the file has none. */
  readonly header: SampleRow | undefined;
  readonly rows: readonly SampleRow[];
  /** Cells in a row, empty ones after a trailing delimiter included. */
  readonly width: number;
  readonly hasTitles: boolean;
  readonly doubt: string | undefined;
}

const DELIMITERS = [',', ';', '\t', '|'];
const GLANCE_ROWS = 6;
const SAMPLE_ROWS = 100;

/** Undefined for a file with no row at all. */
export function findLayout(
  head: Head,
  format: 'csv' | 'tsv',
  settings: CsvSettings,
  known: KnownNames
): Layout | undefined {
  const usual = settings.delimiter ?? (format === 'tsv' ? '\t' : ',');
  const candidates = settings.delimiter ? [usual] : DELIMITERS;
  const firstLine = /.*/.exec(head.text.slice(head.start))?.[0] ?? '';
  const [only, other] = candidates.filter((delimiter) => firstLine.includes(delimiter));
  const glance =
    only &&
    !other &&
    (format === 'csv' || only === usual) &&
    layoutWith(head, only, settings, known, GLANCE_ROWS);
  if (glance && isClean(glance)) return glance;

  const tryOut = (delimiter: string): Layout | undefined =>
    layoutWith(head, delimiter, settings, known, SAMPLE_ROWS);
  const layouts = candidates
    .filter((delimiter) => head.text.includes(delimiter, head.start))
    .flatMap((delimiter) => tryOut(delimiter) ?? [])
    .filter((layout) => layout.width > 1);
  if (format === 'tsv') {
    const tabbed = layouts.find((layout) => layout.dialect.delimiter === usual);
    return tabbed ?? best(layouts.filter(isClean), known) ?? tryOut(usual);
  }
  return best(layouts, known) ?? tryOut(usual);
}

function layoutWith(
  head: Head,
  delimiter: string,
  settings: CsvSettings,
  known: KnownNames,
  count: number
): Layout | undefined {
  const { trim = false, multiline, ignorePrefixes, totals, headerLine } = settings;
  // With tabs and backslashes, MySQL and PostgreSQL quote nothing.
  const { quote = settings.escape && delimiter === '\t' ? false : '"' } = settings;
  const dialect: Dialect = {
    ...{ delimiter, quote, trim, multiline, ignorePrefixes, totals },
    ...(settings.escape && settings.escape !== delimiter && { escape: settings.escape }),
  };
  const [first, ...rest] = sampleRows(head, dialect, count);
  if (first === undefined) return undefined;
  const sample = [first, ...rest] as const;
  const { index, doubt } =
    headerLine === undefined ? findHeader(sample, known) : { index: 0, doubt: undefined };
  const header = headerLine === 0 ? undefined : sample[index];
  const rows = sample.slice(header ? index + 1 : 0);
  if (settings.trim === undefined && isTypedWithSpaces(sample.slice(index), delimiter)) {
    const trimmed = layoutWith(head, delimiter, { ...settings, trim: true }, known, count);
    return trimmed && { ...trimmed, doubt: doubt ?? trimmed.doubt };
  }
  const width = header ? widthUnder(header, rows) : commonWidth(rows);
  return { dialect, header, rows, width, hasTitles: index > 0, doubt };
}

/** `a, b` in the header and in the rows. Spaces in the rows alone are data. */
function isTypedWithSpaces(table: readonly SampleRow[], delimiter: string): boolean {
  const [header, ...rows] = table as [SampleRow, ...SampleRow[]];
  // Most readers take no space before a quote, so a cell that needs quotes may have none.
  const tells = (cell: string, index: number): boolean =>
    index === 0 || cell[0] === ' ' || !(cell.includes(delimiter) || /["\r\n]/.test(cell));
  const isSpacedRow = (row: SampleRow): boolean =>
    isSpaced({ ...row, cells: row.cells.filter(tells) });
  return isSpaced(header) && rows.filter(isSpacedRow).length * 2 > rows.length;
}

/** Some programs end the header with a delimiter, some the rows, and some both. */
function widthUnder(header: SampleRow, rows: readonly SampleRow[]): number {
  const own = header.cells.length;
  const width = commonWidth(rows);
  if (width < extentOf(header) || width === own) return own;
  const ofWidth = rows.filter((row) => row.cells.length === width);
  const isPadding = ofWidth.filter((row) => extentOf(row) > own).length * 10 < ofWidth.length;
  return isPadding && ofWidth.length * 2 > rows.length ? width : own;
}

/** A header of words on top, and nothing below it that a longer look could explain better. */
function isClean({ header, rows, width, hasTitles, doubt }: Layout): boolean {
  if (header === undefined || hasTitles || doubt !== undefined || width < 2) return false;
  if (header.problem || header.cells.some(isBlank) || !holdsNames(header)) return false;
  return rows.every((row) => row.cells.length === width && !row.afterBlank);
}

function best(layouts: readonly Layout[], known: KnownNames): Layout | undefined {
  const ranked = layouts
    .map((layout) => ({ layout, merits: meritsOf(layout, known) }))
    .sort((a, b) => compare(b.merits, a.merits));
  const [winner, runnerUp] = ranked;
  if (winner && runnerUp && compare(winner.merits, runnerUp.merits) === 0) {
    const [a, b] = ranked.map(({ layout }) => JSON.stringify(layout.dialect.delimiter));
    const message = `The cells may be separated by ${a} or by ${b}. Set csv.delimiter`;
    throw new LakegateError('csv_ambiguous_layout', message, { line: winner.layout.header?.line });
  }
  return winner?.layout;
}

/** What speaks for a layout, weightiest first. */
function meritsOf({ header, rows, width, dialect }: Layout, known: KnownNames): number[] {
  const fitting = rows.filter((row) => !row.problem && row.cells.length === width).length;
  const cutsBrackets = header?.cells.some((cell) => cell.includes('(') !== cell.includes(')'));
  // As a comma does to a bank's `Balance;1.234,56`, and then to each row as evenly.
  const cutsAmount = dialect.delimiter === ',' && /[;\t|]-?[\d. ]*\d,\d/.test(`${header?.cells}`);
  return [
    known.countIn(header?.cells ?? []),
    header?.problem || cutsAmount ? 0 : 1,
    2 * fitting - rows.length,
    header && (isSpaced(header) || dialect.trim || cutsBrackets) ? 0 : 1,
    -(header?.line ?? 0),
    // Nobody types a tab into a name.
    dialect.delimiter === '\t' ? 1 : 0,
  ];
}

const compare = (a: number[], b: number[]): number =>
  a.map((merit, i) => merit - (b[i] as number)).find((difference) => difference !== 0) ?? 0;
