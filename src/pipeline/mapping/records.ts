import { LINE_FEED } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { eachChild, endOfValue, kindAt, valueAt } from '../../canonical/walk.ts';
import { quoteName } from '../../formats/csv/plan/columns.ts';
import type { Problem } from '../../formats/csv/problem.ts';
import type { ReadingSettings } from '../../operations/config/settings/batches.ts';
import { keyFields, keyReader } from '../../sources/batches/key.ts';
import { canonicalLines } from '../../sources/batches/readers/ndjson.ts';
import { type Piece, type RejectedRow, without } from '../../sources/batches/readers/piece.ts';
import { fieldsOf } from './fields.ts';
import { valueConverter } from './values.ts';

const NOT_AN_OBJECT: Problem = { code: 'unmappable_record', reason: 'is not an object' };

/** UTF-8 with a character for each byte, so that a record's offsets hold for its text too. */
const bytewise = (text: string): string =>
  /^[ -~]*$/.test(text) ? text : Buffer.from(text).toString('latin1');
const keyOf = (name: string): string => bytewise(JSON.stringify(name));

type MapRecord = (records: Uint8Array, text: string, start: number) => string | Problem;

/** Applies a stream's mapping and key to records that were JSON or Avro. */
export function recordMapper(
  settings: ReadingSettings,
  hasSecrets = false
): (piece: Piece) => Piece {
  const mapRecord = settings.mapping && compile(settings, hasSecrets);
  const readKey = keyReader(settings);
  const keyNames = keyFields(settings).map(quoteName).join(', ');
  return (given) => {
    const piece = mapRecord ? mapped(given, mapRecord) : given;
    if (readKey === undefined) return piece;
    const indexes: number[] = [];
    const rejected = [...piece.rejected];
    let start = 0;
    piece.lines.forEach((line, index) => {
      const end = piece.records.indexOf(LINE_FEED, start) + 1;
      if (readKey(piece.records.subarray(start, end)) === undefined) {
        indexes.push(index);
        const message = `The record lacks a text or number for its key, ${keyNames}`;
        rejected.push({ line, code: 'missing_key', message });
      }
      start = end;
    });
    return without({ ...piece, rejected }, indexes);
  };
}

function mapped({ records, lines, rejected: before }: Piece, mapRecord: MapRecord): Piece {
  const text = bufferOf(records).toString('latin1');
  const rejected: RejectedRow[] = [...before];
  let [out, start] = ['', 0];
  for (const line of lines) {
    const record = mapRecord(records, text, start);
    // The blank line of a rejected record keeps the others in their places.
    if (typeof record === 'string') out += record;
    else rejected.push({ line, code: record.code, message: `The record ${record.reason}` });
    out += '\n';
    start = text.indexOf('\n', start) + 1;
  }
  const result = canonicalLines(Buffer.from(out, 'latin1'), 0);
  const lineOf = (index: number): number => lines[index] as number;
  for (const { line, code } of result.rejected) {
    rejected.push({ line: lineOf(line), code, message: 'The mapped record has no canonical form' });
  }
  return { records: result.records, lines: result.lines.map(lineOf), rejected };
}

function compile(settings: ReadingSettings, hasSecrets: boolean): MapRecord {
  const { others, trim } = settings.mapping ?? {};
  const notation = settings.csv ?? {};
  const fields = fieldsOf(settings).map((field) => ({
    ...field,
    key: keyOf(field.name),
    source: keyOf(field.from),
    convert: valueConverter(field, notation, hasSecrets),
    isCopy: !field.type && !field.trim && field.default === undefined,
  }));
  const named = new Set(fields.flatMap(({ key, source }) => [key, source]));
  const kept = new Set(keyFields(settings).map(keyOf));
  const trimmed = valueConverter({ name: '', from: '', trim }, {});

  return (records, text, start) => {
    if (kindAt(records, start) !== 'object') return NOT_AN_OBJECT;
    const places = new Map<string, readonly [number, number]>();
    let members = '';
    const end = eachChild(records, start, (keyStart, keyEnd, from) => {
      const to = endOfValue(records, from);
      const key = text.slice(keyStart, keyEnd);
      if (named.has(key)) places.set(key, [from, to]);
      else if (others !== 'drop' || kept.has(key)) {
        const value = trim && bytewise(trimmed(records.subarray(from, to)) as string);
        members += `,${key}:${value || text.slice(from, to)}`;
      }
      return to;
    });
    for (const { from, key, source, convert, isCopy } of fields) {
      const place = places.get(source);
      if (place && isCopy) {
        members += `,${key}:${text.slice(...place)}`;
        continue;
      }
      const nested = from[0] === '/' ? valueAt(records.subarray(start, end), from) : undefined;
      const value = convert(place ? records.subarray(...place) : nested);
      if (typeof value === 'object') {
        return {
          code: 'unmappable_record',
          reason: `has ${quoteName(from)}, which ${value.reason}`,
        };
      }
      if (value !== undefined) members += `,${key}:${bytewise(value)}`;
    }
    return `{${members.slice(1)}}`;
  };
}
