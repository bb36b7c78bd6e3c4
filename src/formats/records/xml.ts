import { LakegateError } from '../../base/errors/error.ts';
import { wholeCharacters } from '../csv/plan/plan.ts';
import type { RejectedRecord } from '../decoded.ts';
import { contentStart } from '../text.ts';
import { planXml, type XmlContext } from '../xml/plan.ts';
import type { XmlPlan } from '../xml/record.ts';
import { type Place, START, scan, type XmlRecord } from '../xml/scan.ts';
import { refuseOtherText } from './csv.ts';
import { canonicalLines } from './ndjson.ts';
import { MAX_RECORD_BYTES, recordTooLarge, type Window } from './window.ts';

export interface XmlCursor {
  readonly kind: 'xml';
  readonly plan: XmlPlan;
  readonly place: Place;
  /** The ordinal of the next record. A whole file may be one line. */
  readonly line: number;
}

export interface XmlWindow extends Window<XmlCursor> {
  readonly sent: readonly XmlRecord[];
}

/** White space before the declaration is a fault that templates often make, and is passed over. */
export function startOfXml(
  head: Uint8Array,
  context: XmlContext
): { start: number; cursor: XmlCursor } {
  const start = contentStart(head);
  const line = new TextDecoder().decode(head.subarray(0, start)).split(/\r\n?|\n/).length;
  const plan = planXml(head.subarray(start), context);
  return { start, cursor: { kind: 'xml', plan, place: { ...START, line }, line: 1 } };
}

export function readXml(cursor: XmlCursor, given: Buffer, isEnd: boolean): XmlWindow {
  const { plan, place: from, line } = cursor;
  const isLast = isEnd && given.length <= MAX_RECORD_BYTES;
  const bytes = isLast ? given : wholeCharacters(given.subarray(0, MAX_RECORD_BYTES));
  refuseOtherText(bytes, from.line);
  const text = given.toString('utf8', 0, bytes.length);
  const { records: sent, place } = scan(plan, from, text, isLast);
  const consumed = Buffer.byteLength(text.slice(0, place.read - from.read));
  if (consumed === 0 && given.length > MAX_RECORD_BYTES) {
    throw recordTooLarge(from.line, 'Set xml.records to the element that repeats.');
  }
  if (place.open?.length === 0 && line + sent.length === 1 && place.other) {
    const message = `The XML has no element at ${plan.records}, but has ${place.other}. Check xml.records.`;
    throw new LakegateError('xml_records_not_found', message);
  }

  // A blank line keeps each later record on the line of its ordinal.
  const json = sent.map((record) => (record.fault ? '' : record.json)).join('\n');
  const { records, lines, rejected: unfit } = canonicalLines(Buffer.from(json), line);
  const textOn = (ordinal: number): string => (sent[ordinal - line] as XmlRecord).text;
  const rejected = unfit.map(
    ({ line, code, message }): RejectedRecord => ({ line, code, message, text: textOn(line) })
  );
  for (const [index, { fault, text, line: at }] of sent.entries()) {
    if (!fault) continue;
    const message = `The record at line ${at} of the XML ${fault}.`;
    rejected.push({ line: line + index, code: 'xml_ambiguous_name', message, text });
  }
  return {
    records,
    lines,
    rejected: rejected.sort((a, b) => a.line - b.line),
    consumed,
    cursor: { ...cursor, place, line: line + sent.length },
    textsOn: (wanted) => wanted.map(textOn),
    sent,
  };
}
