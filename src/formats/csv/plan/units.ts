import { LakegateError } from '../../../base/errors/error.ts';
import { isFigure, isPlaceholder } from '../cells/looks.ts';
import { isBlank } from '../dialect.ts';
import type { Layout } from './layout.ts';
import { filledCells, type SampleRow } from './sample.ts';
import { kindsOf } from './shape.ts';

const SYMBOL =
  '(?:[pnuµμmcdhkMG]?(?:m|g|s|A|V|W|Wh|VA|Ah|J|N|Pa|Hz|bar|[lL]|mol|S|Ω|[oO]hm|B)|°? ?[CFK]|°|%|‰|' +
  'h|d|t|in|ft|mi|lbs?|oz|gal|psi|atm|mb|mmHg|inHg|pp[mbt]|rpm|bpm|mph|kph|kn|dB[Am]?|lu?x|rad|' +
  'Nm|pH|NTU|PSU|RH|pcs|[$€£]|USD|EUR|GBP|CHF)(?:\\^?-[123]|(?:\\^|(?<=[a-z]))[23]|[²³])?';
const SYMBOLS = new RegExp(`^(?:1/)?${SYMBOL}(?:[ /*·.](?:${SYMBOL}|min|hr)){0,3}$`);
/** Units in words, the patterns of dates, and how a logger has processed its readings. */
const UNIT_WORD =
  /^(?:units?:?|deg(?:rees?)?[ _]?(?:[cfk]|north|east)?|celsius|kelvin|percent|volts?|amps?|watts?|met(?:er|re)s?|sec(?:ond)?s?|min(?:ute)?s?|hours?|hrs?|days?|years?|knots|utc|ts|rn|avg|smp|max|tot|std|(?:(?:yy|yyyy|mm|dd|hh|ss)[-/.: T]?){2,6})$/i;
/** Units that are as likely a grade, a size or a setting. */
const EVERYDAY_WORD = /^(?:[a-z]|m(?:ax|in)|avg|in|days?|hours?|years?)$/i;
const BRACKETED = /^(?:\[([^[\]"]{0,24})\]|\(([^()]{0,24})\))$/;
/** As database consoles draw below the names. */
const RULE = /^(?:-{2,}|={2,})$/;

const MAX_UNIT_ROWS = 3;

type Verdict = 'units' | 'data' | 'either';

/** The rows below the header that describe its columns. Throws where one may as well be data. */
export function unitRowsOf({ header, rows, width }: Layout, setting?: number): SampleRow[] {
  const units: SampleRow[] = [];
  const most = setting ?? (header ? MAX_UNIT_ROWS : 0);
  for (const row of rows) {
    if (units.length === most || row.problem) break;
    const verdict = setting === undefined ? judge(row, rows, width) : judgeExpected(row);
    if (verdict === 'data') break;
    if (verdict === 'either') {
      const message =
        `Line ${row.line} may hold units or other notes on the columns, or data. Set csv.unitRows ` +
        `to ${units.length + 1} to skip it, or to ${units.length} to read it`;
      throw new LakegateError('csv_ambiguous_layout', message, { line: row.line });
    }
    units.push(row);
  }
  return units;
}

/** A file that lacks the row that the setting expects must not lose its first record. */
function judgeExpected({ cells }: SampleRow): Verdict {
  // A quantity without a dimension has the unit 1.
  const figures = cells.filter((cell) => isFigure(cell));
  const isData = figures.some((cell) => cell.trim() !== '1') || !cells.some(isUnit);
  return figures.length > 0 && isData ? 'data' : 'units';
}

function judge(row: SampleRow, rows: readonly SampleRow[], width: number): Verdict {
  if (row.cells.length > width || row.cells.some(isFigure)) return 'data';
  const marks = filledCells(row).map((cell) => cell.trim());
  // Two dashes also stand for a missing value.
  if (width > 1 && marks.every((cell) => RULE.test(cell)))
    return marks.some(({ length }) => length > 2) ? 'units' : 'either';
  const below = rows.slice(rows.indexOf(row) + 1).filter(({ cells }) => cells.length === width);
  const start = below.slice(0, MAX_UNIT_ROWS).findIndex(({ cells }) => cells.some(isFigure));
  const data = start < 0 ? [] : below.slice(start).filter(({ cells }) => cells.some(isFigure));
  const kinds = kindsOf(data, width);
  const filled = row.cells
    .map((cell, column) => ({ cell: cell.trim(), column }))
    .filter(({ cell }) => !isBlank(cell) && cell !== '-');
  if (filled.some(({ cell }) => isPlaceholder(cell))) return 'data';
  if (data.length === 0) return below.length < MAX_UNIT_ROWS ? judgeAlone(filled) : 'data';

  // Words above the figures of another table, or above another row of plain words, say nothing.
  if (below.slice(0, start).some(({ cells }) => !cells.some(isUnit)) && !row.cells.some(isUnit))
    return 'data';

  // A dash marks a column without a unit, and a missing value too.
  if (filled.length === 0) return width > 1 ? 'either' : 'data';
  const overFigures = filled.filter(({ column }) => kinds[column] !== 'text');
  // A word that comes again in its column is one of the column's values.
  const recurs = overFigures.some(({ cell, column }) =>
    data.some(({ cells }) => cells[column]?.trim() === cell)
  );
  if (recurs) return 'data';
  const units = overFigures.filter(({ cell }) => isUnit(cell));
  // A lone letter may be a size or a grade.
  const isTelling = units.length > 1 || units.some(({ cell }) => !/^[a-z]$/i.test(cell));
  const words = filled.filter(({ cell }) => !isUnit(cell) && !BRACKETED.test(cell));
  const isNamed = words.some(({ column }) => kinds[column] === 'text');
  const isPlain = row !== rows[0] || filled.some(({ cell }) => !EVERYDAY_WORD.test(cell));
  if (isTelling && isPlain && !isNamed && words.length <= units.length) return 'units';
  if (isTelling || (!isNamed && overFigures.length > 0 && words.length === 0)) return 'either';
  // A second row of names, or of types, has a word above each column of figures.
  const figureColumns = kinds.filter((kind) => kind !== 'text').length;
  const distinct = new Set(overFigures.map(({ cell }) => cell)).size;
  const isSecondHeader = !row.afterBlank && distinct > 1 && overFigures.length === figureColumns;
  return isSecondHeader ? 'either' : 'data';
}

/** With no figures below, as in a day without readings, only the cells themselves can tell. */
function judgeAlone(filled: readonly { cell: string }[]): Verdict {
  const cells = filled.map(({ cell }) => cell);
  const units = cells.filter(isUnit);
  if (cells.some((cell) => !isUnit(cell) && !BRACKETED.test(cell))) return 'data';
  if (units.some((cell) => BRACKETED.test(cell) && cell.length > 3)) return 'units';
  // Letters and currencies are common values of a table of text.
  const isTelling = units.some((cell) => !/^(?:.|USD|EUR|GBP|CHF)$/.test(cell));
  return isTelling && cells.length > 1 ? 'either' : 'data';
}

function isUnit(cell: string): boolean {
  const [, square, round] = BRACKETED.exec(cell.trim()) ?? [];
  const text = (square ?? round ?? cell).trim();
  return text.length <= 24 && (SYMBOLS.test(text) || UNIT_WORD.test(text));
}
