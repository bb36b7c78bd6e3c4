import { linesOf } from '../../../canonical/bytes.ts';
import { canonicalizeLines } from '../../../canonical/index.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../../../canonical/walk.ts';
import { evidenceIn, type Table } from '../../../contracts/infer/table.ts';
import { cellConverter } from '../../../formats/csv/cells/convert.ts';
import type { Evidence } from '../../../formats/csv/cells/evidence.ts';
import { columnTypesOf } from '../../../formats/csv/cells/schema-types.ts';
import { KnownNames } from '../../../formats/csv/plan/names.ts';
import type { JsonSchema } from '../../../formats/schema-text.ts';

/** Gives a member's JSON under the new schema, or `undefined` to leave it out. */
type Retype = (value: Uint8Array) => string | undefined;

/** Stored rows do not tell their file's delimiter. Between commas, a point marks decimals. */
const USUAL_MARKS: Evidence = { decimal: '.', groups: true };

const decoder = new TextDecoder();

/**
 * Stored CSV rows as they would land under another contract, which names and types their cells. A
 * cell that is not of its type stays as it is, for the validator to refuse.
 */
export function retyped(records: Uint8Array, table: Table, schema: JsonSchema): Uint8Array {
  const types = columnTypesOf(schema);
  const known = new KnownNames([...types.keys()]);
  const columns = new Map<string, readonly [key: string, Retype]>();
  const taken = new Set<string>();

  const columnOf = (stored: string, row: object): readonly [string, Retype] => {
    const found = known.find(stored) ?? stored;
    const name = Object.hasOwn(row, found) || taken.has(found) ? stored : found;
    taken.add(name);
    const type = table.fixed.has(stored) ? undefined : types.get(name);
    if (type === undefined) return [JSON.stringify(name), (value) => decoder.decode(value)];
    const convert = cellConverter(type, table.notation);
    const evidence = evidenceIn(records, stored);
    const isText = type.types.join() === 'string';
    const retype: Retype = (value) => {
      const kind = kindAt(value);
      if (kind !== 'string' && kind !== 'null' && !isText) return decoder.decode(value);
      const cell = kind === 'null' ? '' : textOf(value);
      const first = convert(cell, evidence);
      const json = typeof first === 'object' ? convert(cell, USUAL_MARKS) : first;
      return typeof json === 'object' ? decoder.decode(value) : json;
    };
    return [JSON.stringify(name), retype];
  };

  const rows = linesOf(records).map((row) => {
    const members: string[] = [];
    let parsed: object | undefined;
    eachChild(row, 0, (start, keyEnd, valueStart) => {
      const end = endOfValue(row, valueStart);
      const stored = textOf(row.subarray(start, keyEnd));
      if (!columns.has(stored)) {
        parsed ??= JSON.parse(decoder.decode(row)) as object;
        columns.set(stored, columnOf(stored, parsed));
      }
      const [key, retype] = columns.get(stored) as readonly [string, Retype];
      const json = retype(row.subarray(valueStart, end));
      if (json !== undefined) members.push(`${key}:${json}`);
      return end;
    });
    return `{${members}}\n`;
  });
  const { records: typed, rejected } = canonicalizeLines(Buffer.from(rows.join('')));
  // Two spellings of one name in a row: each record must keep its place, so none is typed.
  return rejected.length === 0 ? typed : records;
}
