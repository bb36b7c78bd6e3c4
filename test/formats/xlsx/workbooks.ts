import ExcelJS from 'exceljs';
import { zip } from '../archives.ts';

export const XLSX = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';

type Edit = (sheet: ExcelJS.Worksheet, book: ExcelJS.Workbook) => unknown;

export async function workbookOf(rows: unknown[][], edit?: Edit, useSharedStrings = true) {
  const book = new ExcelJS.Workbook();
  const sheet = book.addWorksheet('Orders');
  sheet.addRows(rows);
  edit?.(sheet, book);
  return Buffer.from(await book.xlsx.writeBuffer({ useSharedStrings }));
}

/** A workbook with XML that no library at hand writes. */
export function handWritten(rows: string, { strings = '', prolog = '', x = '' } = {}) {
  const link = (id: string, type: string) =>
    `<Relationship Id="${id}" Type="/${type}" Target="${id}.xml"/>`;
  return zip({
    'xl/workbook.xml': '<workbook><sheets><sheet name="A" r:id="a"/></sheets></workbook>',
    'xl/_rels/workbook.xml.rels': `<Relationships>${link('a', 'worksheet')}${link('s', 'sharedStrings')}</Relationships>`,
    'xl/s.xml': `<sst>${strings}</sst>`,
    'xl/a.xml': `${prolog}<${x}worksheet><${x}sheetData>${rows}</${x}sheetData></${x}worksheet>`,
  });
}
