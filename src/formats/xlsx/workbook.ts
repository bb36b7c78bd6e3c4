// Finds the sheet to read among the parts of a workbook (ECMA-376).

import { posix } from 'node:path';
import { LakegateError } from '../../base/errors/error.ts';
import { MIB } from '../../base/units.ts';
import type { ZipEntry } from '../compression/zip.ts';
import type { Ranges } from '../content/source.ts';
import { directoryOf, startOfEntry, type ZipPosition, ZipSource } from '../content/zip.ts';
import { CSV_HEAD_LENGTH } from '../csv/plan/plan.ts';
import { FIRST_ROWS_STATE, type Lookups } from './rows.ts';
import { lookupsOf, type SharedParts, type SheetPosition, SheetSource } from './source.ts';
import { type Attributes, broken, localName, parsePart, tooLarge } from './xml.ts';

interface Sheet {
  readonly name: string;
  readonly entry: ZipEntry;
}

interface Relationship {
  readonly id: string | undefined;
  /** The last word of its URI, which is the same in Transitional and Strict workbooks. */
  readonly type: string;
  readonly entry: ZipEntry | undefined;
}

/** The most XML in a list of sheets, in the styles, and in the shared strings. */
const MAX_XML_BYTES = { list: 8 * MIB, styles: 32 * MIB, strings: 256 * MIB };
/** Sheets are searched for their first rows in so many chunks of 32 KiB, taken together. */
const MAX_SEARCHED_CHUNKS = 8192;
/** The widest of so many rows gives the width of the table. */
const MEASURED_ROWS = 1000;
const LISTED_SHEETS = 30;

/** Enough to tell whether a cell has a value. */
const NO_LOOKUPS: Lookups = { strings: { at: () => '?' }, styles: [], is1904: false };

/** The start of the sheet of this name or, with none, of the only one that has data. */
export async function openSheet(file: Ranges, name?: string): Promise<SheetPosition> {
  const { sheets, shared } = await readWorkbook(file);
  let searched = 0;
  const measure = async (start: SheetPosition, lookups: Lookups, rows: number): Promise<number> => {
    const source = new SheetSource(file, start, lookups);
    try {
      for (let size = 0; source.lines < rows && size < CSV_HEAD_LENGTH; ) {
        if (++searched > MAX_SEARCHED_CHUNKS)
          throw tooLarge('too many cells that are only formatted');
        const chunk = await source.next();
        if (chunk === undefined) break;
        size += chunk.length;
      }
      return source.widest;
    } finally {
      source.close();
    }
  };
  const startOf = async ({ entry }: Sheet): Promise<SheetPosition> => {
    const sheet = await startOfPart(file, entry, Math.max(250 * entry.storedSize, 256 * MIB));
    const progress = { rows: FIRST_ROWS_STATE, lines: 0, partial: '' };
    return { kind: 'sheet', ...shared, sheet, width: 0, ...progress };
  };

  const candidates = name === undefined ? sheets : [sheetNamed(sheets, name)];
  const filled: Sheet[] = [];
  for (const sheet of candidates) {
    if (candidates.length === 1 || (await measure(await startOf(sheet), NO_LOOKUPS, 1))) {
      filled.push(sheet);
    }
  }
  if (filled.length > 1) throw noChoice('Several sheets of the workbook have data', filled);
  const start = filled[0] && (await startOf(filled[0]));
  const width = start && (await measure(start, await lookupsOf(file, shared), MEASURED_ROWS));
  if (start && width) return { ...start, width };
  throw new LakegateError('empty_body', `The ${name ? 'sheet' : 'workbook'} has no data.`);
}

/** Excel allows no two names that differ only in case. */
function sheetNamed(sheets: readonly Sheet[], name: string): Sheet {
  const folded = (text: string): string => text.normalize().trim().toLowerCase();
  const found =
    sheets.find((sheet) => sheet.name === name) ??
    sheets.find((sheet) => folded(sheet.name) === folded(name));
  if (found) return found;
  throw noChoice(`The workbook has no sheet ${JSON.stringify(name)}. It has`, sheets);
}

function noChoice(finding: string, sheets: readonly Sheet[]): LakegateError {
  const names = sheets.slice(0, LISTED_SHEETS).map(({ name }) => JSON.stringify(name.slice(0, 64)));
  const list = `${names.join(', ')}${sheets.length > names.length ? ' and more' : ''}`;
  const message = `${finding}: ${list}. Name one in xlsx.sheet, or with --sheet for a local file.`;
  return new LakegateError('xlsx_unknown_sheet', message);
}

async function readWorkbook(file: Ranges): Promise<{ sheets: Sheet[]; shared: SharedParts }> {
  const key = (path: string): string => posix.join('/', path.replaceAll('\\', '/')).toLowerCase();
  const entries = new Map((await directoryOf(file)).map((entry) => [key(entry.name), entry]));
  const elementsOf = async (path: string, ...names: string[]): Promise<Attributes[]> => {
    const entry = entries.get(key(path));
    if (!entry) throw broken('its list of sheets is missing');
    const found: Attributes[] = [];
    await parsePart(new ZipSource(file, await startOfPart(file, entry, MAX_XML_BYTES.list)), {
      open(name, attributes): void {
        if (names.includes(name)) found.push(attributes);
      },
    });
    return found;
  };
  const related = (await elementsOf('xl/_rels/workbook.xml.rels', 'Relationship')).map(
    ({ Id, Type = '', Target = '' }): Relationship => ({
      id: Id,
      type: posix.basename(Type),
      entry: entries.get(key(Target.startsWith('/') ? Target : `xl/${Target}`)),
    })
  );
  const byId = new Map(related.map((relationship) => [relationship.id, relationship]));
  const elements = await elementsOf('xl/workbook.xml', 'sheet', 'workbookPr');
  const sheets = elements.flatMap((attributes): Sheet[] => {
    const id = Object.keys(attributes).find((name) => localName(name) === 'id');
    if (id === undefined) return [];
    const { type = 'worksheet', entry } = byId.get(attributes[id]) ?? {};
    // Charts and macros have sheets of their own.
    if (type !== 'worksheet') return [];
    if (!entry) throw broken('a sheet is missing');
    return [{ name: attributes.name ?? '', entry }];
  });
  const partOf = async (type: string, maxBytes: number): Promise<ZipPosition | undefined> => {
    const entry = related.find((relationship) => relationship.type === type)?.entry;
    return entry && startOfPart(file, entry, maxBytes);
  };
  const shared = {
    strings: await partOf('sharedStrings', MAX_XML_BYTES.strings),
    styles: await partOf('styles', MAX_XML_BYTES.styles),
    is1904: elements.some(({ date1904 }) => date1904 === '1' || date1904 === 'true'),
  };
  return { sheets, shared };
}

function startOfPart(file: Ranges, entry: ZipEntry, maxBytes: number): Promise<ZipPosition> {
  if (entry.size > maxBytes) throw tooLarge(`a part of more than ${maxBytes} bytes of XML`);
  return startOfEntry(file, entry);
}
