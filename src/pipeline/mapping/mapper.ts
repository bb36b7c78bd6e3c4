import { LakegateError } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { canonicalize } from '../../canonical/index.ts';
import { eachChild, endOfValue, kindAt, textOf, valueAt } from '../../canonical/walk.ts';
import { type Chunk, itemsOf, without } from '../../formats/chunk.ts';
import { type ColumnType, TEXT_COLUMN } from '../../formats/csv/cells/convert.ts';
import { fieldConverter } from '../../formats/csv/cells/field.ts';
import { isWhole } from '../../formats/csv/cells/number.ts';
import { quoteName } from '../../formats/csv/plan/columns.ts';
import type { Problem } from '../../formats/csv/problem.ts';
import type { Notation } from '../../formats/csv/settings.ts';
import type { RejectedRecord } from '../../formats/decoded.ts';
import type { MapColumns } from '../../formats/payload.ts';
import { canonicalLines } from '../../formats/records/ndjson.ts';
import type { ReadingSettings } from '../../operations/config/settings/batches.ts';
import { changeIn, changesNoRow, TRUNCATE } from '../debezium.ts';
import { type KeyOf, keyFields, keyReader } from '../key.ts';
import type { Redactor } from '../redaction/index.ts';
import { mappedColumns } from './columns.ts';
import { type Field, fallbackOf, fieldsOf, refuseRenamedSecrets } from './fields.ts';

/** Defaults can make many bytes of a tiny record, and so can a rejection. */
const MAX_MAPPED_BYTES = 16 * MIB;
const REJECTION_BYTES = 128;
/** The records as text, the mapped text as it grows and as bytes, and the kernel's copies. */
const WORKING_FACTOR = 8;

const NOT_AN_OBJECT: Problem = { code: 'unmappable_record', reason: 'is not an object' };

/** UTF-8 with a character for each byte, so that a record's offsets hold for its text too. */
const bytewise = (text: string): string =>
  /^[ -~]*$/.test(text) ? text : Buffer.from(text).toString('latin1');
const keyOf = (name: string): string => bytewise(JSON.stringify(name));

type MapRecord = (records: Uint8Array, text: string, start: number) => string | Problem;

/** Applies a stream's mapping, and rejects the records that lack its key. */
export class Mapper {
  #mapRecord: MapRecord | undefined;
  readonly #readKey: KeyOf | undefined;

  constructor(
    private readonly settings: ReadingSettings,
    private readonly redactor: Redactor | undefined
  ) {
    this.#readKey = keyReader(settings);
  }

  readonly mapColumns: MapColumns = (schema) => mappedColumns(this.settings, schema);

  async map(chunk: Chunk): Promise<Chunk> {
    const { settings, redactor } = this;
    if (redactor) refuseRenamedSecrets(settings, redactor, chunk.isTable ? 'row' : 'object');
    // A table's reader has done both, by `mapColumns`.
    if (chunk.isTable) return chunk;
    return withClaim(WORKING_FACTOR * chunk.records.length, () =>
      chunk.isDocument ? this.#document(chunk) : this.#records(chunk)
    );
  }

  /** An array is mapped item by item, as in a file, and stays an array. */
  #document(chunk: Chunk): Chunk {
    const isArray = kindAt(chunk.records) === 'array';
    if (isArray && this.redactor) refuseRenamedSecrets(this.settings, this.redactor, 'item');
    const { records, rejected } = this.#records(itemsOf(chunk.records));
    const [first] = rejected.toSorted((a, b) => a.line - b.line);
    if (first) {
      const message = isArray
        ? first.message.replace(/^The (mapped )?record/, `Item ${first.line}`)
        : first.message;
      return without({ ...chunk, rejected: [{ ...first, line: 1, message }] }, [0]);
    }
    if (!isArray) return { ...chunk, records: canonicalize(records) };
    const items = bufferOf(records).toString('latin1').slice(0, -1).replaceAll('\n', ',');
    return { ...chunk, records: canonicalize(Buffer.from(`[${items}]`, 'latin1')) };
  }

  #records(given: Chunk): Chunk {
    const { settings, redactor } = this;
    this.#mapRecord ??= settings.mapping && compile(settings, redactor !== undefined);
    const chunk = this.#mapRecord ? mapped(given, this.#mapRecord) : given;
    const readKey = this.#readKey;
    if (readKey === undefined) return chunk;
    const names = keyFields(settings).map(quoteName).join(', ');
    const message = `The record lacks a text or number for its key, ${names}`;
    const indexes: number[] = [];
    const rejected = [...chunk.rejected];
    let start = 0;
    chunk.lines.forEach((line, index) => {
      const end = chunk.records.indexOf(LINE_FEED, start) + 1;
      const record = chunk.records.subarray(start, end);
      if (readKey(record) === undefined && !changesNoRow(record)) {
        indexes.push(index);
        const reason = changeIn(record)?.op === 't' ? TRUNCATE : message;
        refuseGrowth(0, rejected.push({ line, code: 'missing_key', message: reason }));
      }
      start = end;
    });
    return without({ ...chunk, rejected }, indexes);
  }
}

function refuseGrowth(bytes: number, rejections: number): void {
  if (bytes + REJECTION_BYTES * rejections <= MAX_MAPPED_BYTES) return;
  const message = `The mapped records and the reasons for rejecting others pass ${MAX_MAPPED_BYTES} bytes. Send fewer at a time.`;
  throw new LakegateError('output_too_large', message);
}

function mapped({ records, lines, rejected: before }: Chunk, mapRecord: MapRecord): Chunk {
  const text = bufferOf(records).toString('latin1');
  const rejected: RejectedRecord[] = [...before];
  let [out, start] = ['', 0];
  for (const line of lines) {
    const record = mapRecord(records, text, start);
    // The blank line of a rejected record keeps the others in their places.
    if (typeof record === 'string') out += record;
    else rejected.push({ line, code: record.code, message: `The record ${record.reason}` });
    out += '\n';
    refuseGrowth(out.length, rejected.length);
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
    const spans = new Map<string, readonly [number, number]>();
    let members = '';
    const end = eachChild(records, start, (keyStart, keyEnd, from) => {
      const to = endOfValue(records, from);
      const key = text.slice(keyStart, keyEnd);
      if (named.has(key)) spans.set(key, [from, to]);
      else if (others !== 'drop' || kept.has(key)) {
        const value = trim && bytewise(trimmed(records.subarray(from, to)) as string);
        members += `,${key}:${value || text.slice(from, to)}`;
      }
      return to;
    });
    for (const { from, key, source, convert, isCopy } of fields) {
      const span = spans.get(source);
      if (span && isCopy) {
        members += `,${key}:${text.slice(...span)}`;
        continue;
      }
      const nested = from[0] === '/' ? valueAt(records.subarray(start, end), from) : undefined;
      const value = convert(span ? records.subarray(...span) : nested);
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

/** From canonical JSON to JSON text. Undefined leaves the member out. */
type ConvertValue = (json: Uint8Array | undefined) => string | Problem | undefined;

/** Text is read as a CSV cell is. A number never passes through a double. */
function valueConverter(field: Field, notation: Notation, hasSecrets = false): ConvertValue {
  const { type = 'string', trim } = field;
  const column: ColumnType = type === 'string' ? TEXT_COLUMN : { types: [type], empty: 'omit' };
  const fallback = fallbackOf(field, column);
  const fromText = fieldConverter({ ...column, trim, fallback }, notation);
  const misfit: Problem = { code: 'unmappable_record', reason: `cannot become a ${type} value` };
  return (json) => {
    if (json === undefined) return fallback;
    const [kind, text] = [kindAt(json), textOf(json)];
    if (kind === 'string') return fromText(text);
    if (kind === 'null') return fallback ?? text;
    if (field.type === undefined || type === kind || type === 'json') return text;
    // Inside a string, nothing would find a sensitive member.
    if (hasSecrets && (kind === 'object' || kind === 'array')) return misfit;
    if (type === 'string') return JSON.stringify(text);
    if (type === 'integer' && kind === 'number' && isWhole(text)) return text;
    return type === 'boolean' && (text === '0' || text === '1') ? fromText(text) : misfit;
  };
}
