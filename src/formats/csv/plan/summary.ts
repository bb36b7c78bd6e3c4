// A statement has a summary beside its transactions. Which is which must not follow from their
// lengths, since a quiet month has fewer transactions than the summary has lines.

import { isDate, isDateName, isFigure, isName } from '../cells/looks.ts';
import { filledCells, type SampleRow } from './sample.ts';

/** A header and its rows. */
type Table = readonly SampleRow[];

const BALANCE = /\b(?:opening|closing|beginning|ending|summary|balance|solde)\b|saldo|kontostand/i;
const TOTAL = /\b(?:totals?|sum|count|summe)\b/i;
/** A table with more rows is no summary. */
const MAX_SUMMARY_ROWS = 20;

const cellsWith = (rows: Table, ...words: RegExp[]): number =>
  rows.flatMap(({ cells }) => cells.filter((cell) => words.some((word) => word.test(cell)))).length;

const summaryWords = (rows: Table): number => cellsWith(rows, BALANCE, TOTAL);

const isWide = ([header]: Table): boolean => header !== undefined && filledCells(header).length > 2;

function isDated(table: Table): boolean {
  const [header, first] = table;
  if (header?.cells.some(isDateName)) return true;
  return isWide(table) && (first?.cells.some(isDate) ?? false);
}

const isListed = (table: Table): boolean => table.some(({ cells }) => isDate(cells[0]));

/** Any table may have one column of balances. */
const isOfBalances = (above: Table, below: Table): boolean =>
  !isListed(above) && cellsWith(above, BALANCE) > Math.max(1, summaryWords(below.slice(0, 1)));

/** Whether lines of balances and totals stand above a table of dated rows. */
export function isSummaryOf(above: Table, below: Table): boolean {
  return above.length <= MAX_SUMMARY_ROWS && isOfBalances(above, below) && isDated(below);
}

/** Whether the lines above may be the few rows that matter, and the table below their summary. */
export function mayBeSummarized(above: Table, below: Table): boolean {
  const [header, ...rows] = above;
  const [other] = below;
  if (!header || !other || !filledCells(header).every(isName)) return false;
  if (!rows.every(({ cells }) => cells.some(isFigure))) return false;
  const isShort = below.length <= MAX_SUMMARY_ROWS;
  const isSummary = summaryWords(below) > summaryWords(above);
  if (rows.length === 0) {
    if (isDated(above)) return isShort && (isWide(above) || isSummary || !isDated(below));
    const isWider = filledCells(header).length > filledCells(other).length;
    return (
      isShort && isWide(above) && !isListed(below) && (isSummary || (isWider && other.afterBlank))
    );
  }
  if (isListed(above) || (isDated(above) && isWide(above))) {
    return isShort || (!isDated(below) && !isOfBalances(above, below));
  }
  return isShort && !isDated(below) && (isWide(above) || isSummary);
}

/** What to ask where a header of dated rows has none, but an empty row and then lines of words. */
export function emptyTableDoubt(
  header: SampleRow | undefined,
  [first, second]: Table
): string | undefined {
  if (!header || !first?.afterBlank || second?.afterBlank !== false) return undefined;
  const column = header.cells.findIndex(isDateName);
  if (![first, second].every(({ cells }) => /^\D{4,}$/.test(cells[column] ?? ''))) return undefined;
  return `Line ${first.line} may begin another table, below one without rows. Set csv.headerLine`;
}
