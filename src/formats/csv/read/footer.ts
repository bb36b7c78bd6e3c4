import type { Buffer } from 'node:buffer';
import { CARRIAGE_RETURN, LINE_FEED, QUOTE, SPACE } from '../../../canonical/ascii.ts';
import { isFigure, isPlaceholder } from '../cells/looks.ts';
import { isBlank, rowSplitter } from '../dialect.ts';
import type { CsvPlan } from '../plan/plan.ts';
import { isLabelAndValue, TRAILER_TYPE } from '../plan/shape.ts';
import type { Problem } from '../problem.ts';
import { isIgnored } from '../rows.ts';
import { isTotalsRow } from './totals.ts';

/** A footer is looked for in so many lines and bytes at the end of a file. */
const TAIL = { lines: 8, bytes: 64 * 1024 };
const CTRL_Z = 0x1a;

const LABEL = new RegExp(
  `^[\\s*#=(<[-]*(?:${[
    '(?:trailer|trlr?|tlr|footer|eof)(?:[\\s_-]*(?:record|row|line))?[\\s\\d:*#=>\\]-]*$',
    '(?:eof|trailer|trl) .*\\d{4}',
    'end[ _]of[ _](?:file|report|data|extract|export|statement|list)\\b',
    '(?:record|row|line)s?[ _]?count\\b',
    '(?:total|number of|no\\. of) (?:records|rows|lines|transactions)\\b',
    '(?:records|rows): ?\\d',
    '\\d+ (?:row|record)(?:s|\\(s\\))?(?: affected| selected| exported| returned)?[.)]?\\s*$',
    '(?:report )?(?:generated|exported|printed)(?::| (?:on|at|by)\\b)',
    'page \\d+ of \\d',
    'no (?:transactions|records|rows|data|results)(?: found| for | in |\\.?\\s*$)',
    '(?:opening|beginning|closing|ending) balance\\b',
  ].join('|')})`,
  'i'
);
/** Words that are labels only where the other rows have a number. */
const LABEL_AMONG_NUMBERS = /^\s*(?:end|count|rows|records|average|mean|checksum|T)\s*:?\s*$/i;
/** Words that are labels only in a row of one amount and gaps. */
const LABEL_OF_AMOUNT =
  /^\s*(?:total (?:amount|(?:debit|credit|deposit|withdrawal|payment|charge|fee)s?|(?:paid )?(?:in|out)|due)|(?:\p{L}+ )?balance|\p{L}*saldo|net(?: change| amount)?|(?:amount|balance) due)\s*:?\s*$/iu;
/** Unlike a name, a note starts with a sign, has a colon, or runs to five words. */
const NOTE = /^\s*[*©]|\p{L}: |^\s*(?:\S+\s+){4}\S/u;

export const FOOTER: Problem = {
  code: 'csv_trailer_row',
  reason:
    'looks like a trailer or a footer. Name it in csv.trailer or csv.ignorePrefixes, or set ' +
    'csv.trailer to false if it is data',
};

export const RAGGED_FOOTER: Problem = {
  code: 'csv_ragged_row',
  reason: 'looks like a trailer or a footer. Name it in csv.trailer or csv.ignorePrefixes',
};

/** A label and then only figures and gaps. Only the end of a file makes such a row a footer. */
export function isFooterRow({ shape, width }: CsvPlan, cells: readonly string[]): boolean {
  const column = cells.findIndex((cell) => !isBlank(cell));
  const label = cells[column];
  if (label === undefined || isFigure(label) || isTotalsRow(cells)) return false;
  const kind = shape?.kinds[column] ?? 'text';
  const isTyped = column === 0 && shape?.hasRecordTypes === true && TRAILER_TYPE.test(label);
  const isLabel = LABEL.test(label);
  const rest = cells.slice(column + 1).filter((cell) => !isBlank(cell));
  if (cells.length === width && width > 2) {
    if (rest.length === 1 && isFigure(rest[0]) && LABEL_OF_AMOUNT.test(label)) return true;
    if (rest.length === 0 && NOTE.test(label) && isLabelAndValue(shape, cells)) return true;
  }
  if (!isTyped && !isLabel && (kind === 'text' || column > 0)) return false;
  if (cells.length !== width) return isLabel || isTyped;
  if (isLabel && kind !== 'text') return true;
  if (!rest.every(isFigure)) return false;
  if (isTyped || isLabel || LABEL_AMONG_NUMBERS.test(label)) return true;
  if (isPlaceholder(label) || /^\S*\d\S*$/.test(label) || width < 2) return false;
  return kind === 'date' || (rest.length < width - 1 && /\S[\s:]/.test(label));
}

/** Where the lines begin that may be a footer, if the file ends with these bytes. */
export function tailStart(plan: CsvPlan, bytes: Buffer, from: number): number {
  let start = bytes.length;
  for (let count = 0; count < TAIL.lines; count++) {
    const line = filledLineBefore(plan, bytes, from, start);
    if (line === undefined) return Math.max(from, bytes.length - TAIL.bytes);
    [start] = line;
  }
  return start;
}

/** Where the lines begin, at the end of a file, below which there is no row of data. */
export function footerStart(plan: CsvPlan, bytes: Buffer, from: number): number {
  const { dialect, width, shape } = plan;
  let [start, footer] = [bytes.length, bytes.length];
  for (let count = 0; count < TAIL.lines; count++) {
    const line = filledLineBefore(plan, bytes, from, start);
    if (line === undefined) break;
    [start] = line;
    const text = bytes.toString('utf8', ...line);
    if (isIgnored(dialect, text, 0)) continue;
    const { cells } = rowSplitter(dialect)(text);
    if (isFooterRow(plan, cells)) footer = start;
    else if (cells.length === width && !isTotalsRow(cells) && !isLabelAndValue(shape, cells)) break;
  }
  return footer;
}

/** The last line before `end` that has more than spaces, quotes and delimiters, if it is in the tail. */
function filledLineBefore(
  { dialect }: CsvPlan,
  bytes: Buffer,
  from: number,
  end: number
): [start: number, stop: number] | undefined {
  const delimiter = dialect.delimiter.charCodeAt(0);
  const limit = bytes.length - TAIL.bytes;
  let [stop, isFilled] = [end, false];
  for (let at = end; at >= from && at >= limit; at--) {
    const byte = at === from ? LINE_FEED : (bytes[at - 1] as number);
    if (byte === LINE_FEED || byte === CARRIAGE_RETURN) {
      if (isFilled) return [at, stop];
      stop = at - 1;
    } else isFilled ||= byte !== delimiter && byte !== SPACE && byte !== QUOTE && byte !== CTRL_Z;
  }
  return undefined;
}
