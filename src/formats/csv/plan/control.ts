import { isControlLine, mismatch, type Stated, statedBy } from '../control-lines.ts';
import { type Dialect, rowSplitter } from '../dialect.ts';
import { lineAt } from '../lines.ts';
import type { ControlLine, CsvSettings } from '../settings.ts';
import type { CsvColumn } from './columns.ts';
import { readPin } from './pin.ts';
import type { Head } from './sample.ts';

/** The first line that starts with the control header's label, above the rows. */
export interface ControlHeader {
  readonly text: string;
  readonly line: number;
}

/** Takes the control header out of the way of the search for the columns' header. */
export function findControlHeader(
  head: Head,
  { label }: ControlLine
): { control?: ControlHeader; rest: Head } {
  // It is among the lines that `headerLine` has passed over, or else the first of the others.
  for (let [start, line] = [0, 1]; start < head.text.length; line++) {
    const { stop, next } = lineAt(head.text, start, true) ?? { stop: 0, next: Infinity };
    const text = head.text.slice(start, stop).replace(/^\ufeff/, '');
    const isAbove = next <= head.start;
    if (text.replace(/^\s*["']?/, '').startsWith(label)) {
      const rest = isAbove ? head : { ...head, start: next, line: line + 1 };
      return { control: { text, line }, rest };
    }
    if (!isAbove && text.trim() !== '') break;
    start = next;
  }
  // Under a pin nothing is checked, and an erasure may have emptied the line.
  if (readPin(head.text)) return { rest: head };
  throw missingControlHeader();
}

export function statedInHeader(
  setting: ControlLine,
  control: ControlHeader,
  dialect: Dialect
): Stated {
  const { cells } = rowSplitter(dialect)(control.text);
  if (!isControlLine(setting, cells)) throw missingControlHeader();
  return statedBy('controlHeader', setting, { ...control, cells });
}

const missingControlHeader = (): Error =>
  mismatch('The file does not start with the line that csv.controlHeader names', 1);

/** The index of the column that a control line adds up, if one does. */
export function summedColumn(
  { controlHeader, trailer }: CsvSettings,
  columns: readonly CsvColumn[],
  line: number
): number | undefined {
  const name = controlHeader?.sum?.of ?? (trailer ? trailer.sum?.of : undefined);
  if (name === undefined) return undefined;
  if (trailer && (trailer.sum?.of ?? name) !== name) {
    throw mismatch('csv.controlHeader and csv.trailer must add up the same column', line);
  }
  const index = columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
  if (index >= 0) return index;
  throw mismatch(
    `The file has no column ${JSON.stringify(name)}, whose sum is to be checked`,
    line
  );
}
