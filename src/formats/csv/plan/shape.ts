import * as z from 'zod';
import { isDate, isFigure } from '../cells/looks.ts';
import { isBlank } from '../dialect.ts';
import { filledCells, type SampleRow } from './sample.ts';

/** What the first rows of a table hold, by which a footer or another table stands out later. */
export const shapeSchema = z.object({
  kinds: z.array(z.enum(['date', 'number', 'text'])),
  /** By column: whether each row above the first empty one has a value there. */
  isFilled: z.array(z.boolean()),
  /** Whether each row starts with a record type such as `D`, as in a mainframe's extract. */
  hasRecordTypes: z.boolean(),
  /** Whether an empty row follows each row, so that one sets nothing off. */
  isDoubleSpaced: z.boolean(),
});

export type Shape = z.infer<typeof shapeSchema>;
export type ColumnKind = Shape['kinds'][number];

const SHAPE_ROWS = 5;

export const HEADER_TYPE = /^\s*(?:H|HD|HDR|HEAD|HEADER|BOF)\s*$/;
export const DETAIL_TYPE = /^\s*(?:D|DT|DTL|DET|DETAIL|DATA)\s*$/;
export const TRAILER_TYPE = /^\s*(?:T|TR|TRL|TRLR|TLR|TRAILER|EOF|F|Z)\s*$/;

export function shapeOf(
  header: readonly string[],
  rows: readonly SampleRow[],
  width: number
): Shape {
  const isDoubleSpaced = rows.length > 1 && rows.slice(0, 3).every((row) => row.afterBlank);
  const first: SampleRow[] = [];
  for (const row of rows) {
    const last = first.at(-1);
    // Another table may begin here.
    const isBreak = !row.cells.some(isFigure) && last?.cells.some(isFigure);
    if (first.length === SHAPE_ROWS || isBreak) break;
    if (last && row.afterBlank && !isDoubleSpaced) break;
    if (row.cells.length === width) first.push(row);
  }
  const [type = '', nextType = type] = first.map(({ cells }) => cells[0]);
  const isDetail = DETAIL_TYPE.test(type) && (nextType === type || TRAILER_TYPE.test(nextType));
  return {
    kinds: kindsOf(first, width),
    isFilled: filledColumns(rows, width),
    hasRecordTypes: isDetail || (HEADER_TYPE.test(header[0] ?? '') && TRAILER_TYPE.test(type)),
    isDoubleSpaced,
  };
}

function filledColumns(rows: readonly SampleRow[], width: number): boolean[] {
  const isFilled = new Array<boolean>(width).fill(true);
  // Last lines of one cell may be notes.
  const last = rows.findLastIndex((row) => filledCells(row).length > 1);
  for (let index = 0; index <= last; index++) {
    const { cells, afterBlank } = rows[index] as SampleRow;
    if (index > 0 && afterBlank) break;
    for (let column = 0; column < width; column++) if (!cells[column]) isFilled[column] = false;
  }
  return isFilled;
}

/** A column's first cell decides, if half of its cells agree: the last may be a footer already. */
export function kindsOf(rows: readonly SampleRow[], width: number): ColumnKind[] {
  const kinds: ColumnKind[] = [];
  for (let column = 0; column < width; column++) {
    let kind: ColumnKind | undefined;
    let lead = 0;
    for (let index = 0; index < rows.length && kind !== 'text'; index++) {
      const cell = rows[index]?.cells[column] ?? '';
      if (isBlank(cell)) continue;
      const fits = isFigure(cell);
      kind ??= fits ? (isDate(cell) ? 'date' : 'number') : 'text';
      lead += fits ? 1 : -1;
      if (lead >= rows.length - 1 - index) break;
    }
    kinds.push(kind !== undefined && lead >= 0 ? kind : 'text');
  }
  return kinds;
}

/** Whether a row holds no more than a label and a value, and lacks what the first rows all have. */
export function isLabelAndValue(shape: Shape | undefined, cells: readonly string[]): boolean {
  if (shape?.isFilled.length !== cells.length || cells.length < 3) return false;
  const [label, ...values] = cells.filter((cell) => !isBlank(cell));
  if (label === undefined || isFigure(label) || values.length > 1) return false;
  return cells.some((cell, column) => isBlank(cell) && shape.isFilled[column]);
}

/** The first column of numbers or dates, where a word hints at another header. -1 for none. */
export const firstFigureColumn = (shape: Shape | undefined): number =>
  shape?.kinds.findIndex((kind) => kind !== 'text') ?? -1;
