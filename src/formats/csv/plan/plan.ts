import { Buffer } from 'node:buffer';
import { LakegateError } from '../../../base/errors/error.ts';
import type { JsonSchema } from '../../schema-text.ts';
import { decodeText, utf8MarkLength } from '../../text.ts';
import type { ColumnType } from '../cells/convert.ts';
import type { Evidence } from '../cells/evidence.ts';
import type { CsvField } from '../cells/field.ts';
import type { Stated } from '../control-lines.ts';
import type { Dialect } from '../dialect.ts';
import { NULL_CELL } from '../escapes.ts';
import { skipLines } from '../lines.ts';
import type { ControlLine, CsvSettings, Notation } from '../settings.ts';
import { refuseUnnamedEscapes } from './backslashes.ts';
import { type CsvColumn, columnsOf, expectedColumns, MAX_COLUMNS } from './columns.ts';
import { findControlHeader, statedInHeader, summedColumn } from './control.ts';
import { LazyEvidence, resolvedEvidence, Witnesses } from './evidence.ts';
import { headlessDoubt } from './headless.ts';
import { findLayout, type Layout } from './layout.ts';
import { dialectDoubt, markupRefusal } from './lookalikes.ts';
import type { KnownNames } from './names.ts';
import { type Pin, readPin } from './pin.ts';
import { extentOf, type Head, headAfter, type SampleRow } from './sample.ts';
import { type Shape, shapeOf } from './shape.ts';
import { emptyTableDoubt } from './summary.ts';
import { unitRowsOf } from './units.ts';

export interface CsvOptions {
  readonly format: 'csv' | 'tsv' | 'xlsx';
  readonly settings?: CsvSettings | undefined;
  /** The schema of one record. Its properties name and type the columns. */
  readonly schema?: JsonSchema | undefined;
  /** Names and types columns as a schema's properties do, and wins over them. */
  readonly columnTypes?: Readonly<Record<string, ColumnType>> | undefined;
  /** Chooses the members of a record, where they are not simply the columns. */
  readonly fieldsOf?: ((columns: readonly CsvColumn[]) => readonly CsvField[]) | undefined;
}

/** All that is needed to read any later part of a file. It survives `JSON.stringify`. */
export interface CsvPlan {
  readonly format: 1;
  readonly dialect: Dialect;
  /** Cells in a row. Those past the columns follow a trailing delimiter, and must be empty. */
  readonly width: number;
  readonly columns: readonly CsvColumn[];
  /** The header's cells as sent; none when the file has no header. */
  readonly header: readonly string[];
  /** 0 when the file has no header. */
  readonly headerLine: number;
  /** The offset in the bytes, and the line, at which the rows begin. */
  readonly dataStart: number;
  readonly dataLine: number;
  readonly notation: Notation;
  /** By column. */
  readonly evidence: readonly Evidence[];
  /** The members of a record, where they are not simply the columns. */
  readonly fields?: readonly CsvField[] | undefined;
  /** The rows of units between `unitsStart` and `dataStart`, which follow a repeated header too. */
  readonly units?: readonly (readonly string[])[] | undefined;
  readonly unitsStart?: number | undefined;
  readonly shape?: Shape | undefined;
  readonly trailer?: CsvSettings['trailer'];
  readonly controlHeader?: (ControlLine & { readonly stated: Stated }) | undefined;
  /** The column whose sum a control line states. */
  readonly summed?: number | undefined;
  /** What a later table does to the file. Unset: none is looked for. */
  readonly otherTables?: 'refuse' | 'reject' | 'skip' | undefined;
  /** Set for rows that were taken out of a file, and so lack its trailer. */
  readonly isExcerpt?: boolean | undefined;
}

/** A plan depends on this many UTF-16 code units from the start of a file, and on no others. */
export const CSV_HEAD_LENGTH = 512 * 1024;
/** Holds those in any script, after a byte order mark and before a character that is cut off. */
export const CSV_HEAD_BYTES = 3 * CSV_HEAD_LENGTH + 8;

const SEP_LINE = /^"?sep=([\t !#-&(-/:-@[-`{-~])"?[,;\t]*(?:\r\n?|\n|$)/i;

/** `bytes` are the whole file in UTF-8, or at least its first `CSV_HEAD_BYTES`. */
export function planCsv(bytes: Uint8Array, options: CsvOptions): CsvPlan {
  const plan = lazyPlan(bytes, options);
  return { ...plan, evidence: plan.evidence.map(resolvedEvidence) };
}

/** A plan for use at once: it gathers evidence only when a cell needs it. */
export function lazyPlan(bytes: Uint8Array, options: CsvOptions): CsvPlan {
  const expected = expectedColumns(options.schema, options.columnTypes);
  const text = headText(bytes);
  const isSheet = options.format === 'xlsx' || readPin(text)?.isSheet;
  const given = isSheet ? sheetSettings(options.settings) : (options.settings ?? {});
  const { head: opened, settings, pin } = openHead(text, given);
  const { controlHeader } = settings;
  const { control, rest: head = opened } = controlHeader
    ? findControlHeader(opened, controlHeader)
    : {};
  const markup = markupRefusal(head);
  if (markup) throw new LakegateError('csv_invalid_header', markup, { line: head.line });
  const format = options.format === 'csv' ? 'csv' : 'tsv';
  const found = checked(findLayout(head, format, settings, expected.names), head, settings);
  const isExcerpt = readPin(head.text) !== undefined;
  const units = isExcerpt ? [] : unitRowsOf(found, settings.unitRows);
  const dialect: Dialect = isSheet ? { ...found.dialect, isSheet } : found.dialect;
  const layout = { ...found, dialect, rows: found.rows.slice(units.length) };
  const { header } = layout;
  const names = settings.columns ?? header?.cells ?? [];
  const width = header ? Math.max(pin?.width ?? layout.width, extentOf(header)) : names.length;
  const shape = pin?.shape ?? shapeOf(header?.cells ?? [], layout.rows, width);
  const doubt = !isExcerpt && headlessDoubt(layout, shape, settings, expected.names);
  if (doubt)
    throw new LakegateError('csv_ambiguous_layout', doubt, { line: header?.line ?? head.line });
  const columns = columnsOf(names.slice(0, width), expected, header?.line);
  const top = header ? headAfter(head, header) : head;
  const data = units.length > 0 ? headAfter(head, units.at(-1) as SampleRow) : top;
  const offsetOf = ({ start }: Head): number =>
    utf8MarkLength(bytes) + Buffer.byteLength(head.text.slice(0, start));
  refuseUnnamedEscapes(data, layout, columns, settings);
  const summed = summedColumn(settings, columns, header?.line ?? head.line);
  // Its amounts are read as numbers, whatever they land as.
  const asRead = columns.map((column, index) =>
    index === summed ? { ...column, types: [...column.types, 'number' as const] } : column
  );
  const witnesses = new Witnesses(head, layout, width, asRead);
  const { decimal, dateOrder, twoDigitYearsFrom, timeZone } = settings;
  const nullValues = dialect.escape
    ? [...(settings.nullValues ?? []), NULL_CELL]
    : settings.nullValues;
  return {
    format: 1,
    dialect,
    width,
    columns,
    fields: options.fieldsOf?.(columns),
    header: header?.cells ?? [],
    headerLine: header?.line ?? 0,
    dataStart: offsetOf(data),
    dataLine: data.line,
    notation: { decimal, dateOrder, twoDigitYearsFrom, timeZone, nullValues },
    evidence: columns.map((_, index) => pin?.evidence[index] ?? new LazyEvidence(witnesses, index)),
    units: units.length > 0 ? units.map(({ cells }) => cells) : undefined,
    unitsStart: units.length > 0 ? offsetOf(top) : undefined,
    shape,
    trailer: settings.trailer,
    ...(controlHeader &&
      control && {
        controlHeader: {
          ...controlHeader,
          stated: statedInHeader(controlHeader, control, dialect),
        },
      }),
    summed,
    otherTables: isExcerpt ? undefined : otherTablesOf(layout, settings, expected.names),
    isExcerpt,
  };
}

/** A stream may get CSV as well, whose delimiter and quotes say nothing of a worksheet's text. */
function sheetSettings(settings: CsvSettings = {}): CsvSettings {
  return {
    ...settings,
    delimiter: '\t',
    quote: false,
    escape: false,
    trim: settings.trim ?? false,
  };
}

/** Where the user has said which table is meant, another need not hold it back. */
function otherTablesOf(
  { header }: Layout,
  { otherTables, headerLine }: CsvSettings,
  known: KnownNames
): CsvPlan['otherTables'] {
  if (otherTables !== undefined) return otherTables === 'skip' ? 'skip' : undefined;
  const cells = header?.cells ?? [];
  const isNamed = known.countIn(cells) * 2 > Math.max(known.size, cells.length);
  return headerLine !== undefined || isNamed ? 'reject' : 'refuse';
}

export function headText(bytes: Uint8Array): string {
  const isWhole = bytes.length < CSV_HEAD_BYTES;
  return decodeText(isWhole ? bytes : wholeCharacters(bytes.subarray(0, CSV_HEAD_BYTES)), 'utf-8');
}

/** Leaves out a last character that is not ASCII, since it may lack its end. */
export function wholeCharacters(bytes: Uint8Array): Uint8Array {
  let end = bytes.length;
  while (end > bytes.length - 3 && ((bytes[end - 1] ?? 0) & 0xc0) === 0x80) end--;
  return (bytes[end - 1] ?? 0) >= 0xc0 ? bytes.subarray(0, end - 1) : bytes;
}

interface Opening {
  readonly head: Head;
  readonly settings: CsvSettings;
  readonly pin?: Pin | undefined;
}

/** Steps over a byte order mark, Excel's `sep=` line, and the lines above a header that is set. */
export function openHead(whole: string, given: CsvSettings): Opening {
  const text = whole.slice(0, CSV_HEAD_LENGTH);
  const pin = readPin(text);
  let start = pin ? skipLines(text, 0, 1) : 0;
  if (text[start] === '\ufeff') start++;
  const [sepLine = '', sep] = SEP_LINE.exec(text.slice(start)) ?? [];
  const delimiter = given.delimiter ?? pin?.delimiter ?? sep;
  const headerLine = given.headerLine ?? pin?.headerLine;
  const sepLines = sep === undefined ? 0 : 1;
  const line = Math.max(sepLines + 1, headerLine ?? 0);
  start = skipLines(text, start + sepLine.length, line - sepLines - 1);
  return {
    head: { text, isLast: whole.length < CSV_HEAD_LENGTH, start, line: pin ? line + 1 : line },
    settings:
      pin || sep ? { ...given, delimiter, headerLine, trim: given.trim ?? pin?.trim } : given,
    // Settings that have changed since may make it another table.
    pin: pin?.delimiter === delimiter && pin?.headerLine === headerLine ? pin : undefined,
  };
}

function checked(layout: Layout | undefined, head: Head, settings: CsvSettings): Layout {
  const { columns } = settings;
  const line = layout?.header?.line ?? head.line;
  const refusal = (message: string): LakegateError =>
    new LakegateError('csv_invalid_header', message, { line });
  if (layout === undefined) {
    const within = head.isLast ? '' : ` in its first ${CSV_HEAD_LENGTH} characters`;
    throw refusal(`The file has no header${within}${line > 1 ? ` from line ${line} on` : ''}`);
  }
  const { header, width } = layout;
  const isFound = settings.headerLine === undefined;
  const doubt =
    layout.doubt ??
    dialectDoubt(layout, settings) ??
    (isFound ? emptyTableDoubt(layout.header, layout.rows) : undefined);
  if (header?.problem) throw refusal(`The header on line ${line} ${header.problem.reason}`);
  if (doubt !== undefined) throw new LakegateError('csv_ambiguous_layout', doubt, { line });
  if (width > MAX_COLUMNS) throw refusal(`The file has more than ${MAX_COLUMNS} columns`);
  if (!header && !columns) throw refusal('csv.headerLine is 0, so csv.columns must give the names');
  if (header && columns && (columns.length < extentOf(header) || columns.length > width)) {
    throw refusal(`csv.columns has ${columns.length} names, but the header has ${width} cells`);
  }
  return layout;
}
