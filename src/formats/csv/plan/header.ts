import { isDateName, isName, isValue } from '../cells/looks.ts';
import { isBlank } from '../dialect.ts';
import type { KnownNames } from './names.ts';
import { commonWidth, extentOf, filledCells, isSpaced, type SampleRow } from './sample.ts';
import { isSummaryOf, mayBeSummarized } from './summary.ts';

export interface HeaderChoice {
  readonly index: number;
  /** Set when the file could as well be read another way; says which. */
  readonly doubt?: string;
}

type Rows = readonly [SampleRow, ...SampleRow[]];

const PERIOD = /^\s*(?:(?:19|20)\d\d|\d{4}-\d\d(?:-\d\d)?|\d\d?[-/.]\d\d?[-/.]\d{4})\s*$/;

/** More lines of a label and its value than this are taken for a table of two columns. */
const MAX_PREAMBLE_LINES = 20;
/** The same, where they are all amounts or dates under a line of words, as a bank's balances are. */
const MAX_SUMMARY_LINES = 4;

export const NO_HEADER_REMEDY =
  "Set csv.headerLine to the header's line, or to 0 with the names in csv.columns if there is none";

export const notAHeader = ({ line }: SampleRow): string =>
  `Line ${line} does not look like a header. ${NO_HEADER_REMEDY}`;

/** Picks the header among the first rows. Lines above it are skipped only on evidence. */
export function findHeader(rows: Rows, known: KnownNames): HeaderChoice {
  const named = namedRow(rows, known);
  if (named !== undefined) return named;
  const belowSummary = rowBelowSummary(rows);
  const index = belowSummary ?? firstFullRow(rows);
  const [first] = rows;
  const candidate = rows[index];
  if (candidate === undefined || index === 0 || !holdsNames(candidate)) return firstRow(rows);
  const titles = rows.slice(0, index);
  const isSetOff = candidate.afterBlank && !rows[index + 1]?.afterBlank;
  if (isSetOff || belowSummary !== undefined || headsValues(rows, index)) {
    const rival = tableAbove(rows, index);
    return rival ? { index, doubt: twoHeaders(rival, candidate) } : { index };
  }
  if (index === rows.length - 1 && first.cells.length === 1 && candidate.cells.length === 2) {
    return firstRow(rows);
  }
  if (titles.every(isTitle) && !isSpaced(candidate)) return { index };
  const isPlain = first.cells.length > 1 && first.cells.length !== candidate.cells.length;
  return isPlain ? firstRow(rows) : { index, doubt: twoHeaders(first, candidate) };
}

/** The first row of what may be a table above this row. Skipped as titles, its rows would be lost. */
function tableAbove(rows: Rows, index: number): SampleRow | undefined {
  const candidate = rows[index] as SampleRow;
  const lines = rows.slice(0, index).filter((row) => !isTitle(row));
  const wide = lines.filter((row) => filledCells(row).length > 2);
  if (wide.length <= 2 && isSummaryOf(lines, rows.slice(index))) return undefined;
  const below = rows.slice(index + 1);
  const extents = below.map(extentOf).sort((a, b) => a - b);
  const usual = extents[extents.length >> 1] ?? extentOf(candidate);
  // A note beside a table pads every row, and only its own then spans them all.
  const padded = lines.find((row) => {
    const filled = filledCells(row).length;
    const spans = extentOf(row) >= usual || (filled > 2 && filled * 2 > extentOf(candidate));
    return spans && row.cells.length === candidate.cells.length && holdsNames(row);
  });
  if (padded) return padded;
  if (wide.length > 2) return wide[0];
  const [top, ...body] = lines;
  if (mayBeSummarized(lines, rows.slice(index))) return top;
  const hasValues = (row: SampleRow): boolean => row.cells.some(isValue);
  const isList = top !== undefined && !hasValues(top) && body.length > 1 && body.every(hasValues);
  const mostLines = isList ? Math.min(MAX_SUMMARY_LINES, below.length) : MAX_PREAMBLE_LINES;
  return body.length > mostLines ? top : undefined;
}

/** Whether a row could name columns: words, or a run of years, dates or numbers after a word. */
export function holdsNames(row: SampleRow): boolean {
  const values = row.cells.filter(isValue);
  if (values.length === 0 || values.every((cell) => /^\s*(?:19|20)\d\d\s*$/.test(cell)))
    return true;
  if (values.length < 2 || isValue(row.cells[0])) return false;
  const counts = values.every((cell, i) => Number(cell) === Number(values[0]) + i);
  return counts || values.every((cell) => PERIOD.test(cell));
}

/** The first of the rows that hold the most names of the contract. */
function namedRow(rows: Rows, known: KnownNames): HeaderChoice | undefined {
  const [first] = rows;
  if (known.size === 0) return undefined;
  if (first.cells.length > 1 && known.areAllIn(first.cells)) return { index: 0 };
  const counts = rows.map((row) => known.countIn(row.cells));
  const most = Math.max(...counts);
  const index = counts.indexOf(most);
  const header = rows[index] as SampleRow;
  const isNamed = (row: SampleRow, count: number): boolean =>
    count * 2 > Math.min(known.size, filledCells(row).length);
  const isAlone = most === 1 && commonWidth(rows) > 1 && extentOf(header) === 1;
  if (!isNamed(header, most) || isAlone) return undefined;
  // Files that are joined end to end may have gained a column on the way.
  const rival = rows.find((row, at) => {
    const count = counts[at] as number;
    return at < index - 1 && count > 1 && isNamed(row, count) && holdsNames(row);
  });
  return rival ? { index, doubt: twoHeaders(rival, header) } : { index };
}

/** The header below a statement's summary, however few rows it has. */
function rowBelowSummary(rows: Rows): number | undefined {
  const index = rows.findIndex((row, at) => {
    const isSetOff =
      row.afterBlank || (rows[at - 1]?.afterBlank && extentOf(rows[at - 1] as SampleRow) === 1);
    if (at === 0 || !isSetOff || row.problem) return false;
    const names = filledCells(row);
    const isHeader = names.length > 2 && names.every(isName) && names.some(isDateName);
    return isHeader && isSummaryOf(rows.slice(0, at), rows.slice(at));
  });
  return index < 0 ? undefined : index;
}

/** The first row that spans the table, provided that most rows below it do too. */
function firstFullRow(rows: Rows): number {
  // A preamble of labels and values may have more lines than a short table, which an empty row sets off.
  const wide = rows.filter((row) => row.cells.length > 2);
  const setOff = wide.findIndex((row) => row.afterBlank && holdsNames(row));
  const short = setOff < 0 ? [] : wide.slice(setOff);
  const usual = commonWidth(rows.filter((row) => row.cells.length > 1));
  const width = usual === 2 && short.length > 1 ? commonWidth(short) : usual;
  const table = rows.filter((row) => row.cells.length === width);
  const extent = Math.max(...table.map(extentOf));
  const margin = Math.min(...table.map((row) => row.cells.findIndex((cell) => !isBlank(cell))));
  const index = rows.findIndex((row) => {
    const own = extentOf(row);
    return own >= extent && own <= width && filledCells(row).length * 2 > extent - margin;
  });
  const below = rows.slice(index);
  const fitting = below.filter((row) => row.cells.length > 1).length;
  return width > 1 && fitting * 2 >= below.length ? index : -1;
}

/** Takes the first row, unless it looks like data, or like a title as wide as the table. */
function firstRow(rows: Rows): HeaderChoice {
  const [first, second] = rows;
  if (second === undefined) return { index: 0 };
  const isWords = !first.cells.some((cell) => isBlank(cell) || isValue(cell));
  if (isWords && second.cells.some(isValue)) return { index: 0 };
  const isSetOff = second.afterBlank && !rows[2]?.afterBlank;
  const isProse = isSpaced(first) && !isSpaced(second);
  const hasGaps = filledCells(first).length < filledCells(second).length;
  const isOdd = isSetOff || isProse || hasGaps || isLabel(first) || !holdsNames(first);
  if (isOdd && first.cells.length > 1 && !second.cells.some(isValue)) {
    const isDated = isProse && (isSetOff || /\b(?:19|20)\d\d\b/.test(first.cells.join()));
    const isSure = isLabel(first) || isDated;
    if (headsValues(rows, 1) && isSure) return { index: 1 };
    if (headsValues(rows, 1) || isSure) return { index: 0, doubt: twoHeaders(first, second) };
  }
  const isLikeSecond = first.cells.every((c, i) => !isValue(c) || isValue(second.cells[i]));
  const isPaddedTitle = first.cells.length > 2 && extentOf(first) === 1 && extentOf(second) > 2;
  if (!isPaddedTitle && (holdsNames(first) || !isLikeSecond)) return { index: 0 };
  return { index: 0, doubt: notAHeader(first) };
}

/** Whether a word in this row stands above a column of numbers or dates. */
function headsValues(rows: Rows, index: number): boolean {
  const { cells } = rows[index] as SampleRow;
  const below = rows.slice(index + 1).filter((row) => row.cells.length >= cells.length);
  return cells.some((cell, column) => {
    if (isBlank(cell) || isValue(cell)) return false;
    const filled = below.map((row) => row.cells[column] ?? '').filter((c) => !isBlank(c));
    return filled.filter(isValue).length * 2 > filled.length;
  });
}

/** A label has its value beside it. Where each cell ends with a colon, they are names. */
function isLabel({ cells }: SampleRow): boolean {
  const areNames = cells.length > 1 && cells.every((cell) => cell.endsWith(':'));
  return !areNames && /^# |:\s*$|: /.test(cells[0] ?? '');
}

const isTitle = (row: SampleRow): boolean =>
  !row.problem && (filledCells(row).length === 1 || isLabel(row) || isSpaced(row));

const twoHeaders = (a: SampleRow, b: SampleRow): string =>
  `The header may be line ${a.line} or line ${b.line}. Set csv.headerLine`;
