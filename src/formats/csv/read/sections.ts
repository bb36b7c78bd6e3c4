import type { Buffer } from 'node:buffer';
import { LakegateError } from '../../../base/errors/error.ts';
import {
  checkTotals,
  isControlLine,
  missingTrailer,
  rowAfterTrailer,
  type Spelling,
  statedBy,
  withAmount,
} from '../control-lines.ts';
import { isBlank } from '../dialect.ts';
import { areSame } from '../plan/columns.ts';
import type { CsvPlan } from '../plan/plan.ts';
import { filledCells } from '../plan/sample.ts';
import { firstFigureColumn, isLabelAndValue } from '../plan/shape.ts';
import { type Row, type RowPosition, rowAt } from '../rows.ts';
import { footerStart, isFooterRow, tailStart } from './footer.ts';
import { headsOtherTable, isOutOfShape, mayBeHeader } from './other-table.ts';
import type { RepeatedHeader } from './repeated-header.ts';

/** What the rows so far mean for the next. A batch stores it, and an earlier release stored none. */
export interface Section {
  /** Accepted and rejected, since the start or the last trailer. */
  rows: number;
  /** Of the column that a control line adds up, over the same rows. */
  sum?: string | undefined;
  /** How many empty rows came last. */
  gap: number;
  /** Whether empty rows have parted the table's own rows, so that one says less. */
  hasGroups?: boolean | undefined;
  /** What came last, if it was not a row of the table. */
  after?: 'header' | 'trailer' | 'other table' | undefined;
}

/** `wait`: only bytes that are still to come can tell. */
export type Role = 'row' | 'footer' | 'skip' | 'wait';

/** Another table's header may stand below so many titles and empty rows, and above as many. */
const LOOKAHEAD_ROWS = 8;

/** Tells the rows of a table from what is around them: units, trailers, footers and other tables. */
export class Sections {
  /** The rows from here on may be a footer. */
  readonly footerStart: number;

  constructor(
    private readonly plan: CsvPlan,
    private readonly header: RepeatedHeader,
    private readonly bytes: Buffer,
    private readonly isLast: boolean,
    private readonly state: Section,
    from: number
  ) {
    const find = isLast ? footerStart : tailStart;
    // A count tells better than any guess whether the last rows are data.
    const isKnown =
      plan.trailer === false || (plan.trailer?.count ?? plan.trailer?.sum) !== undefined;
    this.footerStart = isKnown ? bytes.length : find(plan, bytes, from);
  }

  /** Whether a regular row at this offset is data, so that the kernel may take it. */
  isPlainAt(offset: number): boolean {
    return offset < this.footerStart && this.state.after === undefined && !this.isSetOff;
  }

  addRows(count: number): void {
    this.state.rows += count;
    if (count > 0) this.state.gap = 0;
  }

  addRow({ cells }: Row, line: number): void {
    const { plan, state } = this;
    this.addRows(1);
    if (plan.summed !== undefined)
      state.sum = withAmount(state.sum, cells[plan.summed] ?? '', this.spelling, line);
  }

  roleOf(row: Row, position: RowPosition): Role {
    const { plan, state } = this;
    if (!this.isLast && position.offset >= this.footerStart) return 'wait';
    if (isEmpty(row)) {
      if (row.cells.length > 0) state.gap++;
      return 'skip';
    }
    const role = this.roleOfFilled(row, position);
    if (role === 'row' && this.isSetOff && state.rows > 0) state.hasGroups = true;
    if (role !== 'wait') state.gap = 0;
    if (role !== 'row') return role;
    state.after = undefined;
    return position.offset >= this.footerStart && isFooterRow(plan, row.cells) ? 'footer' : 'row';
  }

  /** Throws if the file may not end here. */
  end({ line }: RowPosition): void {
    const { trailer, isExcerpt } = this.plan;
    if (trailer && !isExcerpt && this.state.after !== 'trailer') throw missingTrailer(line - 1);
    if (!trailer) this.checkControlHeader();
  }

  private checkControlHeader(): void {
    const { controlHeader: control, isExcerpt } = this.plan;
    if (control && !isExcerpt)
      checkTotals('controlHeader', control, control.stated, this.state, this.spelling);
  }

  private get spelling(): Spelling {
    const { notation, evidence, summed = -1 } = this.plan;
    return { decimal: notation.decimal, evidence: evidence[summed] ?? {} };
  }

  private get isSetOff(): boolean {
    return this.state.gap > (this.plan.shape?.isDoubleSpaced ? 1 : 0);
  }

  private roleOfFilled(row: Row, position: RowPosition): Role {
    const { plan, state } = this;
    const { cells } = row;
    const { line, offset } = position;
    if (!row.problem && this.header.compare(cells) === 'same' && this.isHeader(row, line)) {
      state.after = 'header';
      return 'skip';
    }
    if (state.after === 'header' && plan.units?.some((units) => areSame(units, cells)))
      return 'skip';
    if (state.after === 'trailer' && !plan.isExcerpt) throw rowAfterTrailer(line);
    if (plan.trailer && isControlLine(plan.trailer, cells)) {
      const text = this.bytes.toString('utf8', offset, row.next);
      if (!plan.isExcerpt) {
        const stated = statedBy('trailer', plan.trailer, { cells, text, line });
        checkTotals('trailer', plan.trailer, stated, state, this.spelling);
        this.checkControlHeader();
      }
      Object.assign(state, { rows: 0, sum: undefined, after: 'trailer' });
      return 'skip';
    }
    if (state.after === 'other table') return 'skip';
    return plan.otherTables === undefined ? 'row' : this.roleAmongTables(row, position);
  }

  /** Whether a row that holds the header's names is the header again. */
  private isHeader({ cells }: Row, line: number): boolean {
    const { header, otherTables, shape } = this.plan;
    if (!this.header.isLone) return true;
    if (otherTables === undefined || !areSame(cells, header)) return false;
    if (otherTables === 'skip' || firstFigureColumn(shape) >= 0) return true;
    const message =
      `Line ${line} repeats the name of the only column. Set csv.otherTables to skip if it is ` +
      'the header again, or to keep if it is data';
    throw new LakegateError('csv_several_tables', message, { line });
  }

  private roleAmongTables(first: Row, position: RowPosition): Role {
    const { plan, isSetOff } = this;
    const isTitle = (row: Row): boolean => plan.width > 1 && filledCells(row).length === 1;
    const mayBeTitle = isTitle(first) && (isSetOff || first.cells.length === 1);
    const mayBeList = isSetOff && this.isListItem(first);
    if (!mayBeTitle && !mayBeList && !mayBeHeader(first)) return 'row';
    const rows = this.rowsFrom(first, position);
    if (rows === undefined) return 'wait';
    const index = rows.findIndex(({ row }) => !isTitle(row));
    const { row, line = 0 } = rows[index] ?? {};
    if (!row || this.header.compare(row.cells)) return 'row';
    const next = rows[index + 1]?.row;
    const isHeader = mayBeHeader(row) && headsOtherTable(plan, this.header, row, next, isSetOff);
    // A list of labels and values may have no header.
    const isList = isSetOff && this.isListItem(next) && (mayBeHeader(row) || this.isListItem(row));
    const isFooter = position.offset >= this.footerStart && isFooterRow(plan, next?.cells ?? []);
    if (!isHeader && (!isList || isFooter)) return 'row';
    if (plan.otherTables === 'skip') {
      this.state.after = 'other table';
      return 'skip';
    }
    // The rows of a table of another width are rejected one by one.
    if (plan.otherTables === 'reject' && row.cells.length !== plan.width) return 'row';
    const message =
      `Line ${line} looks like the start of another table. Set csv.headerLine to the header of ` +
      'the table to read and csv.otherTables to skip, or set csv.otherTables to keep if the line is data';
    throw new LakegateError('csv_several_tables', message, { line });
  }

  /** Whether a row may belong to a list of labels and values, padded to the table's width. */
  private isListItem(row: Row | undefined): boolean {
    if (row === undefined) return false;
    const { plan, state } = this;
    return isOutOfShape(plan, row) || (!state.hasGroups && isLabelAndValue(plan.shape, row.cells));
  }

  /** This row and the next few that are not empty. Undefined if some are still to come. */
  private rowsFrom(first: Row, { line }: RowPosition): { row: Row; line: number }[] | undefined {
    const rows = [{ row: first, line }];
    const position = { offset: first.next, line: line + first.lineCount };
    let wideRows = filledCells(first).length > 1 ? 1 : 0;
    for (let count = 0; count < LOOKAHEAD_ROWS && wideRows < 2; count++) {
      const row = rowAt(this.plan, this.bytes, this.isLast, position);
      if (row === undefined) return this.isLast ? rows : undefined;
      if (!isEmpty(row)) rows.push({ row, line: position.line });
      if (filledCells(row).length > 1) wideRows++;
      position.offset = row.next;
      position.line += row.lineCount;
    }
    return rows;
  }
}

const isEmpty = ({ cells, problem }: Row): boolean => !problem && cells.every(isBlank);
