import { isDate, isDateName, isFigure, isName } from '../cells/looks.ts';
import { isBlank } from '../dialect.ts';
import type { CsvPlan } from '../plan/plan.ts';
import { filledCells, isSpaced } from '../plan/sample.ts';
import { firstFigureColumn } from '../plan/shape.ts';
import type { Row } from '../rows.ts';
import { isFooterRow } from './footer.ts';
import type { RepeatedHeader } from './repeated-header.ts';
import { isTotalsRow } from './totals.ts';

/** A row as wide as the table is a header on so many signs. One or two are common in data. */
const ENOUGH_SIGNS = 3;

/** Whether a cell starts as the kernel takes a word to, and has none of a code's digits. */
export const isWord = (cell = ''): boolean => /^[A-Za-z\x80-\uffff]\D*$/.test(cell) && isName(cell);

/** Whether a row holds nothing but different names. */
export function mayBeHeader(row: Row): boolean {
  if (row.problem || row.cells.some(isFigure)) return false;
  const names = filledCells(row);
  return names.length > 1 && names.every(isName) && new Set(names).size === names.length;
}

/** Whether a row has a word where the table has its dates, or figures only where it has its text. */
export function isOutOfShape({ shape, width }: CsvPlan, row: Row | undefined): boolean {
  if (shape === undefined || row?.cells.length !== width) return false;
  const { kinds } = shape;
  const { cells } = row;
  if (isWord(cells[kinds.indexOf('date')])) return true;
  const hasGaps = kinds.every((kind, column) => kind === 'text' || isBlank(cells[column] ?? ''));
  return hasGaps && firstFigureColumn(shape) >= 0 && cells.some(isFigure);
}

/** Whether a row of names heads another table. `next` is the row below it, if there is one. */
export function headsOtherTable(
  plan: CsvPlan,
  header: RepeatedHeader,
  row: Row,
  next: Row | undefined,
  isSetOff: boolean
): boolean {
  const { cells } = row;
  const kinds = plan.shape?.kinds ?? [];
  // A table may have no rows, and only a note or its totals in their place.
  const isEmpty =
    !next ||
    filledCells(next).length < 2 ||
    isTotalsRow(next.cells) ||
    isFooterRow(plan, next.cells);
  const below = next?.cells ?? [];
  const count = (test: (cell: string, column: number) => boolean): number =>
    cells.filter((cell, column) => !isBlank(cell) && test(cell, column)).length;
  const overFigures = count((_, column) => isFigure(below[column]));
  const isDated =
    count((cell, column) => isDateName(cell) && (isEmpty || isDate(below[column]))) > 0;
  const figureColumn = firstFigureColumn(plan.shape);

  if (cells.length !== plan.width) {
    if (isSpaced(row)) return false;
    if (isEmpty) return count(() => true) > 2 ? isSetOff || isDated : isSetOff && isDated;
    if (below.length === plan.width) return isSetOff && isDated;
    return isSetOff || isDated || overFigures > (figureColumn < 0 ? 1 : 0);
  }
  // The kernel hands over no other row.
  if (!isSetOff && !isWord(cells[figureColumn])) return false;
  const shared = count((cell) => header.isName(cell));
  if (!isEmpty && overFigures === 0 && shared === 0) return false;
  const underFigures = count(
    (cell, column) => kinds[column] !== 'text' && isWord(cell.trim()) && !/^[A-Z]{1,2}$/.test(cell)
  );
  const changed = count((_, column) =>
    kinds[column] === 'text' ? isFigure(below[column]) : isWord(below[column])
  );
  const signs =
    (isSetOff ? 2 : 0) +
    Math.min(underFigures, 2) +
    Math.min(shared, 2) +
    Number(isDated || (kinds[figureColumn] === 'date' && isWord(below[figureColumn]))) +
    Number(changed > (underFigures > 0 ? 0 : 1));
  return signs >= ENOUGH_SIGNS;
}
