// Files that would be read without a fault, and as something that their sender never meant.

import type { CsvSettings } from '../settings.ts';
import { NO_HEADER_REMEDY } from './header.ts';
import type { Layout } from './layout.ts';
import type { Head, SampleRow } from './sample.ts';

const MARKUP = /^\s*<(?:!doctype|\?xml|html|table[\s>])/i;
const FENCE = /^\s*```/;
/** Not before a space, as in `Last, first`. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Hive and others separate cells with these
const SEPARATOR = /[,;\t|^~\x01\x1f](?! )/;

/** A login page in place of a download, a web report called a spreadsheet, or pasted Markdown. */
export function markupRefusal({ text, start }: Head): string | undefined {
  const opening = text.slice(start, start + 256);
  if (MARKUP.test(opening)) {
    return 'The file is HTML or XML, and not CSV. Check the download, or save it as CSV';
  }
  return FENCE.test(opening) ? 'A Markdown code fence is not CSV. Remove the ``` lines' : undefined;
}

/** What to ask where the cells seem to be cut or quoted in a way that no setting names. */
export function dialectDoubt(
  { header, rows, width }: Layout,
  { delimiter, quote }: CsvSettings
): string | undefined {
  if (header === undefined) return undefined;
  if (quote === undefined && header.cells.every((cell) => /^'.+'$/.test(cell))) {
    return `The names on line ${header.line} are in single quotes. Set csv.quote to "'", or to '"' to keep them`;
  }
  if (delimiter !== undefined || width > 1) return undefined;
  const [sign] = SEPARATOR.exec(header.cells[0] ?? '') ?? [];
  const holding = sign ? rows.filter(({ cells }) => cells[0]?.includes(sign)) : [];
  if (holding.length * 2 <= rows.length) return framedDoubt(header, rows);
  return (
    `Each row is one cell that holds ${JSON.stringify(sign)}. Set csv.delimiter to that sign, or ` +
    'to another for a single column. If whole lines are in quotes, export the file again'
  );
}

/** Rows of several cells between lines of one, such as `BOF …` and `EOF …`, are no single column. */
function framedDoubt(header: SampleRow, rows: readonly SampleRow[]): string | undefined {
  const lines = rows.map(({ cells }) => cells.join());
  const first = lines.findIndex((line) => SEPARATOR.test(line));
  const [sign] = SEPARATOR.exec(lines[first] ?? '') ?? [];
  // A comma in a single cell was quoted, and any other has made its row ragged.
  if (sign === undefined || (sign === ',' && rows[first]?.cells.length === 1)) return undefined;
  const width = (lines[first] as string).split(sign).length;
  const table = lines.slice(first, lines.findLastIndex((line) => line.includes(sign)) + 1);
  const fitting = table.filter((line) => line.split(sign).length === width).length;
  const isStamped = /\d{4}/.test(header.cells[0] ?? '');
  const isFramed = first < 3 && lines.length - first - table.length < 3;
  const isTable =
    fitting * 2 > table.length && (isStamped || (width > 2 && fitting * 2 >= lines.length));
  if (!isFramed || !isTable) return undefined;
  return (
    `Line ${header.line} has one cell, but ${JSON.stringify(sign)} cuts the rows below it into ${width}. ` +
    `${NO_HEADER_REMEDY}, and skip other lines with csv.ignorePrefixes. For a single column, set csv.delimiter to another sign`
  );
}
