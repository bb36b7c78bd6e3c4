import type { CellType } from '../cells/convert.ts';
import { dateEvidence } from '../cells/date.ts';
import {
  type DayOrder,
  type DecimalMark,
  ENOUGH_PROOFS,
  EVIDENCE_ROWS,
  type Evidence,
  sole,
} from '../cells/evidence.ts';
import { numberEvidence } from '../cells/number.ts';
import { isTyped } from '../cells/sheet.ts';
import type { CsvColumn } from './columns.ts';
import type { Layout } from './layout.ts';
import { type Head, headAfter, type SampleRow, sampleRows } from './sample.ts';

const ROWS_AT_A_TIME = 50;

/** The first rows of a file, read only as far as a question needs. Most files raise none. */
export class Witnesses {
  private readonly rows: SampleRow[];
  private readonly numbers: Evidence[][] = [];
  private isExhausted = false;

  constructor(
    private readonly head: Head,
    private readonly layout: Layout,
    private readonly width: number,
    private readonly columns: readonly CsvColumn[]
  ) {
    this.rows = [...layout.rows];
  }

  orderOf(column: number): DayOrder | undefined {
    return sole(this.proofs(column, ['date', 'date-time'], dateEvidence));
  }

  marksOf(column: number): Evidence {
    const own = this.numberProofs(column);
    const borrows = own.length === 0 && this.columns[column]?.types.includes('number');
    const proofs = borrows ? this.columns.flatMap((_, index) => this.numberProofs(index)) : own;
    // Commas between cells go with points in numbers, unless the file shows otherwise.
    const isUsual = borrows && proofs.length === 0 && this.layout.dialect.delimiter === ',';
    const decimal = isUsual ? '.' : sole(proofs.map((proof) => proof.decimal));
    return { decimal, groups: own.some((proof) => proof.groups) };
  }

  private numberProofs(column: number): Evidence[] {
    this.numbers[column] ??= this.proofs(column, ['number', 'integer'], numberEvidence);
    return this.numbers[column];
  }

  private proofs<T>(column: number, of: CellType[], prove: (cell: string) => T | undefined): T[] {
    const proofs: T[] = [];
    if (!this.columns[column]?.types.some((type) => of.includes(type))) return proofs;
    for (let index = 0; index < EVIDENCE_ROWS && proofs.length < ENOUGH_PROOFS; index++) {
      const row = this.rows[index] ?? this.readMore();
      if (row === undefined) break;
      if (row.problem || row.cells.length !== this.width) continue;
      const cell = row.cells[column] as string;
      // A worksheet's own numbers say nothing of how those in its text are spelled.
      const proof = this.layout.dialect.isSheet && isTyped(cell) ? undefined : prove(cell.trim());
      if (proof !== undefined) proofs.push(proof);
    }
    return proofs;
  }

  private readMore(): SampleRow | undefined {
    const last = this.rows.at(-1);
    if (last === undefined || this.isExhausted) return undefined;
    const more = sampleRows(headAfter(this.head, last), this.layout.dialect, ROWS_AT_A_TIME);
    this.isExhausted = more.length < ROWS_AT_A_TIME;
    this.rows.push(...more);
    return more[0];
  }
}

/** Asks the witnesses when first read. */
export class LazyEvidence implements Evidence {
  private marks: Evidence | undefined;
  private days: Evidence | undefined;

  constructor(
    private readonly witnesses: Witnesses,
    private readonly column: number
  ) {}

  get decimal(): DecimalMark | undefined {
    this.marks ??= this.witnesses.marksOf(this.column);
    return this.marks.decimal;
  }

  get groups(): boolean | undefined {
    return this.decimal && this.marks?.groups;
  }

  get order(): DayOrder | undefined {
    this.days ??= { order: this.witnesses.orderOf(this.column) };
    return this.days.order;
  }
}

/** As plain data, which can be stored. */
export const resolvedEvidence = ({ decimal, groups, order }: Evidence): Evidence => ({
  decimal,
  groups,
  order,
});
