// Files that people send by mistake, known by their first bytes whatever they are called.

import { LakegateError } from '../base/errors/error.ts';
import { bufferOf } from '../canonical/bytes.ts';
import { hasMark } from './compression/signature.ts';

const COMPOUND_FILE = '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1';
const SAVE_AS = 'In Excel, choose File > Save As, and then Excel Workbook (.xlsx) or CSV UTF-8.';
const REMOVE_PASSWORD =
  'In Excel, choose File > Info > Protect Workbook > Encrypt with Password, clear it, and save.';

const NO_DATA: readonly (readonly [mark: string, name: string])[] = [
  ['%PDF-', 'a PDF document'],
  ['\x89PNG\r\n', 'a PNG image'],
  ['\xff\xd8\xff', 'a JPEG image'],
  ['GIF87a', 'a GIF image'],
  ['GIF89a', 'a GIF image'],
  ['{\\rtf1', 'an RTF document'],
  ['SQLite format 3\0', 'an SQLite database'],
];

export function refuseUnreadable(head: Uint8Array): void {
  const message = hasMark(head, COMPOUND_FILE) ? compoundFileAdvice(head) : noDataAdvice(head);
  if (message) throw new LakegateError('unknown_format', message);
}

function noDataAdvice(head: Uint8Array): string | undefined {
  const name = NO_DATA.find(([mark]) => hasMark(head, mark))?.[1];
  return name && `This is ${name}, which Lakegate does not read. Export the data as CSV or .xlsx.`;
}

/** Both kinds come in one container, whose directory may lie past the head. */
function compoundFileAdvice(head: Uint8Array): string {
  const has = (stream: string): boolean => bufferOf(head).includes(`${stream}\0`, 0, 'utf16le');
  if (has('EncryptedPackage')) return `The workbook has a password. ${REMOVE_PASSWORD}`;
  if (has('Workbook')) return `This is an .xls workbook, which Lakegate does not read. ${SAVE_AS}`;
  return `This is an .xls workbook, a workbook with a password, or another old Office file. ${SAVE_AS} Set no password.`;
}
