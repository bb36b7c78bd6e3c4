import { hasCode } from '../../base/errors/error.ts';
import { findLayout } from './plan/layout.ts';
import { KnownNames } from './plan/names.ts';
import { openHead } from './plan/plan.ts';

const JSON_OR_MARKUP = /^\s*(?:[[{<]|\/[/*]|---|%YAML)/;
/** A list item, a comment, a key with its value, or a line inside a block. */
const YAML_LINE = /^(?:\s*[-#] |.*:(?: |$)|\s{2})/;

/** Whether text that may be cut short is a table: a header of several names, and rows that fit. */
export function looksLikeCsv(text: string): boolean {
  if (JSON_OR_MARKUP.test(text)) return false;
  const { head, settings } = openHead(text, {});
  if (settings.delimiter !== undefined) return true;
  try {
    const layout = findLayout(head, 'csv', { trim: false }, new KnownNames([]));
    if (!layout?.header || layout.width < 2 || layout.header.problem) return false;
    const { header, rows, width } = layout;
    const fitting = rows.filter((row) => row.cells.length === width).length;
    const isYaml =
      YAML_LINE.test(header.cells[0] ?? '') &&
      (layout.hasTitles || rows.every((row) => YAML_LINE.test(row.cells[0] ?? '')));
    return !isYaml && fitting > 0 && fitting * 2 >= rows.length;
  } catch (error) {
    // Two delimiters fit: it is a table either way, and decoding will ask which.
    if (hasCode(error, 'csv_ambiguous_layout')) return true;
    throw error;
  }
}
