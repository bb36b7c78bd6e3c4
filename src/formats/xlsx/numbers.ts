// A workbook stores dates, times and padded codes as numbers. Only a cell's format tells them apart.

import { format, getFormatDateInfo, isDateFormat } from 'numfmt';
import type { Chunks } from '../content/source.ts';
import { NO_DATE, TYPED, textCell } from '../csv/cells/sheet.ts';
import { parsePart, tooLarge } from './xml.ts';

/** Undefined for a plain number. */
export type Style =
  'date' | 'date-time' | 'time' | 'duration' | { readonly code: string } | undefined;

const DAY_MS = 86_400_000;
/** The serial number of 1 January 1970, in each date system. */
const UNIX_EPOCH = { 1900: 25_569, 1904: 24_107 };
const YEAR_10000_MS = Date.UTC(10_000, 0);
/** Excel allows 65,490 styles, and formats of 255 characters. */
const MAX_STYLES = 2 ** 18;
const MAX_FORMATS = 2 ** 14;
const MAX_FORMAT_LENGTH = 1024;

/** `00000` or `000\-00\-0000`, as for postal codes and account numbers. */
const PADDED = /^0(?:\\?[- ]|"[- ]")?0(?:0|\\?[- ]0|"[- ]"0)*$/;
const DECIMAL = /^\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*$/;
/** With up to 15 digits, such a fraction is as short as it can be. */
const SHORT = /^-?(?:0|[1-9]\d*)\.\d*[1-9]$/;
const INTEGER = /^(?:0|-?[1-9]\d*)$/;

/** ECMA-376, 18.8.30, with the formats of Chinese, Japanese, Korean and Thai. */
function builtIn(id: number): Style {
  const isIn = (first: number, last: number): boolean => id >= first && id <= last;
  if (id === 22 || id === 77) return 'date-time';
  if (id === 46 || id === 79) return 'duration';
  if (isIn(18, 21) || isIn(32, 33) || isIn(45, 47) || isIn(75, 80)) return 'time';
  return isIn(14, 17) || isIn(27, 36) || isIn(50, 58) || isIn(71, 81) ? 'date' : undefined;
}

function styleOf(code: string): Style {
  if (code.length > MAX_FORMAT_LENGTH) return undefined;
  if (PADDED.test(code)) return { code };
  if (!isDateFormat(code)) return undefined;
  if (/\[(?:h+|m+|s+)\]/i.test(code)) return 'duration';
  const { year, month, day, hours, minutes, seconds } = getFormatDateInfo(code);
  if (!hours && !minutes && !seconds) return 'date';
  return year || month || day ? 'date-time' : 'time';
}

/** By the number that a cell has in `s`. */
export async function readStyles(part: Chunks): Promise<Style[]> {
  const custom = new Map<number, Style>();
  const ids: number[] = [];
  let list = '';
  await parsePart(part, {
    open(name, { numFmtId, formatCode = '' }): void {
      if (name === 'numFmts' || name === 'cellXfs') list = name;
      if (name === 'numFmt' && list === 'numFmts')
        custom.set(Number(numFmtId), styleOf(formatCode));
      if (name === 'xf' && list === 'cellXfs') ids.push(Number(numFmtId ?? 0));
      if (ids.length > MAX_STYLES || custom.size > MAX_FORMATS) throw tooLarge('too many styles');
    },
    close(name): void {
      if (name === list) list = '';
    },
  });
  return ids.map((id) => (custom.has(id) ? custom.get(id) : builtIn(id)));
}

/** A number as the cell of a row. `isResult` is set for what a formula gave. */
export function numberCell(text: string, style: Style, is1904: boolean, isResult: boolean): string {
  // A program may have written more digits than a double holds.
  if (style === undefined && INTEGER.test(text)) return text + TYPED;
  if (style === undefined && !isResult && SHORT.test(text) && text.length <= 16)
    return text + TYPED;
  const number = Number(text);
  if (!DECIMAL.test(text) || !Number.isFinite(number)) return `#NUM!${TYPED}`;
  if (typeof style === 'string') return momentOf(number, style, is1904) ?? NO_DATE + TYPED;
  if (style && Number.isSafeInteger(number) && number >= 0)
    return textCell(format(style.code, number));
  if (INTEGER.test(text)) return text + TYPED;
  // Excel shows 15 digits, and the rest of a result is the noise of binary arithmetic.
  return (isResult ? Number(number.toPrecision(15)) : number) + TYPED;
}

/** In ISO 8601, to the millisecond. A time or a day that the format hides is kept. */
function momentOf(serial: number, style: Style & string, is1904: boolean): string | undefined {
  const ms = Math.round(serial * DAY_MS);
  if (style === 'duration' || (style === 'time' && ms < DAY_MS)) {
    if (!Number.isSafeInteger(ms)) return undefined;
    const hours = String(Math.floor(Math.abs(ms) / 3_600_000)).padStart(2, '0');
    return `${ms < 0 ? '-' : ''}${hours}${isoOf(Math.abs(ms) % 3_600_000).slice(13)}`;
  }
  const day = Math.floor(ms / DAY_MS);
  // Excel counts a 29 February 1900, which never was.
  if (is1904 ? day < 0 : day < 1 || day === 60) return undefined;
  const epoch = is1904 ? UNIX_EPOCH[1904] : UNIX_EPOCH[1900] - Number(day < 60);
  const time = ms - epoch * DAY_MS;
  if (time >= YEAR_10000_MS) return undefined;
  return style === 'date' && ms % DAY_MS === 0 ? dayOf(time) : isoOf(time);
}

/** A sheet has few days and many rows, and spelling a day is slow. */
const days = new Map<number, string>();

function dayOf(ms: number): string {
  if (days.size > 4096) days.clear();
  if (!days.has(ms)) days.set(ms, isoOf(ms).slice(0, 10));
  return days.get(ms) as string;
}

const isoOf = (ms: number): string => new Date(ms).toISOString().slice(0, ms % 1000 ? -1 : -5);
