import { LakegateError } from '../../../base/errors/error.ts';
import type { JsonSchema } from '../../schema-text.ts';
import { type ColumnType, TEXT_COLUMN } from '../cells/convert.ts';
import { columnTypesOf } from '../cells/schema-types.ts';
import { KnownNames, tidyName } from './names.ts';

export interface CsvColumn extends ColumnType {
  /** The member that the column becomes. */
  readonly name: string;
}

/** The columns that a file is expected to have. */
export interface Expected {
  readonly types: ReadonlyMap<string, ColumnType>;
  readonly names: KnownNames;
  /** A stream sends the same header again and again. */
  last?: { readonly header: readonly string[]; readonly columns: readonly CsvColumn[] };
}

/** As many as a spreadsheet has. */
export const MAX_COLUMNS = 16_384;

const UNNAMED: ColumnType = { types: ['string'], empty: 'omit', isUntyped: true };
const NOTHING: Expected = { types: new Map(), names: new KnownNames([]) };

const bySchema = new WeakMap<object, Expected>();

export function expectedColumns(
  schema: JsonSchema | undefined,
  overrides?: Readonly<Record<string, ColumnType>>
): Expected {
  if (overrides)
    return expecting(new Map([...columnTypesOf(schema), ...Object.entries(overrides)]));
  if (typeof schema !== 'object') return NOTHING;
  if (!bySchema.has(schema)) bySchema.set(schema, expecting(columnTypesOf(schema)));
  return bySchema.get(schema) as Expected;
}

function expecting(types: Expected['types']): Expected {
  return { types, names: new KnownNames([...types.keys()]) };
}

export function columnsOf(
  header: readonly string[],
  expected: Expected,
  line: number | undefined
): readonly CsvColumn[] {
  if (expected.last === undefined || !areSame(expected.last.header, header)) {
    // Copied, because a slice of a text keeps all of that text alive.
    const own = structuredClone(header);
    expected.last = { header: own, columns: nameColumns(own, expected, line) };
  }
  return expected.last.columns;
}

export const areSame = (a: readonly string[], b: readonly string[]): boolean =>
  a.length === b.length && a.every((cell, index) => cell === b[index]);

/** A column without a name gets one from its place, and is left out wherever it is empty. */
function nameColumns(
  header: readonly string[],
  expected: Expected,
  line: number | undefined
): CsvColumn[] {
  const places = new Map<string, number>();
  return header.map((cell, index) => {
    const given = tidyName(cell);
    const found = expected.names.find(cell);
    // Beside a column that has the contract's very spelling, another spelling is another column.
    const isTaken = found !== undefined && found !== given && header.includes(found);
    const name = (isTaken ? given : (found ?? given)) || `column_${index + 1}`;
    const earlier = places.get(name);
    if (earlier !== undefined) {
      const message =
        `Columns ${earlier + 1} and ${index + 1} are both named ${quoteName(name)}. ` +
        'Rename one, or give all names in csv.columns';
      throw new LakegateError('csv_invalid_header', message, { line });
    }
    places.set(name, index);
    return { ...(expected.types.get(name) ?? (given ? TEXT_COLUMN : UNNAMED)), name };
  });
}

/** Cut short, since a message may be repeated for thousands of rows. */
export const quoteName = (name: string): string =>
  JSON.stringify(name.length > 80 ? `${name.slice(0, 80)}…` : name);
