// Reads a batch's file as its batch does, and gives it again without the subjects' rows. CSV and
// NDJSON keep their bytes. Any other format becomes NDJSON, with each record on its ordinal's line.

import { sourceAt } from '../../../../formats/content/open.ts';
import { headOf, type Ranges } from '../../../../formats/content/source.ts';
import { wholePinOf } from '../../../../formats/csv/excerpt.ts';
import type { CsvPlan } from '../../../../formats/csv/plan/plan.ts';
import { type Checkpoint, type Cursor, RecordReader } from '../../../../formats/records/reader.ts';
import type { Window } from '../../../../formats/records/window.ts';
import { utf8MarkLength } from '../../../../formats/text.ts';
import { blanked, onTheirLines } from './lines.ts';
import { editsIn, type Matching, removedBy } from './matching.ts';
import { isQuotedIn, mayBeQuotedIn, type Task } from './task.ts';

export interface Piece {
  readonly kept: number;
  /** Whether it differs from what was read. A title or a comment counts, too. */
  readonly isChanged: boolean;
  /** Valid until the next piece. */
  bytes(): Uint8Array;
}

/** What comes before a table's rows. A pin keeps its layout and notation, whichever rows are left. */
export async function headPiece(task: Task, file: Ranges, first: Checkpoint): Promise<Piece> {
  const none = { kept: 0 };
  if (first.cursor.kind !== 'csv') return { ...none, isChanged: false, bytes: () => Buffer.of() };
  const { plan } = first.cursor;
  const content = await headOf(sourceAt(file, first.place), plan.dataStart);
  const unitsStart = plan.unitsStart ?? plan.dataStart;
  const sent = content.subarray(utf8MarkLength(content), unitsStart);
  const isTitle = (line: number): boolean =>
    (line < plan.headerLine || line === plan.controlHeader?.stated.line) &&
    !(plan.isExcerpt && line === 1);
  const head = blanked(sent, 1, (line, text) => isTitle(line) && isQuotedIn(task, text));
  // Under a pin, rows of units would be data.
  const units = blanked(content.subarray(unitsStart, plan.dataStart), 1, () => true);
  const pin = Buffer.from(plan.isExcerpt ? '' : wholePinOf(plan));
  return { ...none, isChanged: !head.equals(sent), bytes: () => Buffer.concat([pin, head, units]) };
}

export class FileEditor {
  readonly reader: RecordReader;

  constructor(
    private readonly task: Task,
    file: Ranges,
    from: Checkpoint,
    private readonly matching: Matching
  ) {
    const { findSchema } = task.runtime;
    this.reader = new RecordReader(file, from, { findSchema, maxBytes: MAX_CONTENT_BYTES });
  }

  /** Undefined when a bounded amount of work made none. */
  async next(): Promise<Piece | undefined> {
    const { reader, task } = this;
    const { line: first } = reader.cursor;
    const window = await reader.next();
    if (window === undefined) return undefined;
    const { cursor } = window;
    const plan = cursor.kind === 'csv' ? cursor.plan : undefined;
    const edits = editsIn(task, window, { ...this.matching, plan });
    const found = removedBy(edits);
    const count = window.lines.length + window.rejected.length;
    const piece = { kept: count - found.length, isChanged: edits.size > 0 };
    const erased = new Set(found);
    const sent = reader.consumed;
    if (cursor.kind === 'csv')
      return { ...piece, ...this.#rows(window, cursor.plan, first, erased) };
    if (cursor.kind === 'ndjson') {
      return { ...piece, bytes: () => blanked(sent, first, (line) => edits.get(line)) };
    }
    const isInComment =
      ['document', 'xml'].includes(cursor.kind) &&
      !mayBeQuotedIn(task, window.records) &&
      isQuotedIn(task, sent);
    return {
      ...piece,
      isChanged: piece.isChanged || isInComment,
      bytes: () => onTheirLines(window, edits, first, cursor.line),
    };
  }

  #rows(
    window: Window<Cursor>,
    plan: CsvPlan,
    first: number,
    erased: ReadonlySet<number>
  ): Pick<Piece, 'isChanged' | 'bytes'> {
    const { edit } = this.task;
    const sent = this.reader.consumed;
    // Under a pin, these would be read as rows.
    const dropsRest = plan.units !== undefined || plan.otherTables === 'skip';
    const hasRest = window.cursor.line - first > window.lines.length + window.rejected.length;
    const mayBeIn = hasRest && edit.mayBeIn(sent);
    if (erased.size === 0 && !mayBeIn && !dropsRest) return { isChanged: false, bytes: () => sent };
    const rows = rowsByLine(window);
    let isChanged = erased.size > 0;
    const bytes = blanked(sent, first, (line, text) => {
      const row = rows.get(line);
      if (row !== undefined) return erased.has(row);
      const isNamed = mayBeIn && isQuotedIn(this.task, text);
      isChanged ||= isNamed;
      return isNamed || dropsRest;
    });
    return { isChanged, bytes: () => bytes };
  }
}

/** No batch reads more. */
const MAX_CONTENT_BYTES = 64 * 2 ** 30;

/** The first line of the row that each line is part of. */
function rowsByLine(window: Window<Cursor>): Map<number, number> {
  const rows = new Map<number, number>();
  const add = (line: number, text = ''): void => {
    const breaks = text.replace(/(\r\n?|\n)$/, '').match(/\r\n?|\n/g)?.length ?? 0;
    for (let each = line; each <= line + breaks; each++) rows.set(each, line);
  };
  const lines = [...window.lines];
  for (const [at, text] of window.textsOn(lines).entries()) add(lines[at] as number, text);
  for (const { line, text } of window.rejected) add(line, text);
  return rows;
}
