import { tokensOf } from '../../canonical/pointer.ts';
import { type ColumnType, TEXT_COLUMN } from '../../formats/csv/cells/convert.ts';
import type { CsvField } from '../../formats/csv/cells/field.ts';
import { columnTypesOf } from '../../formats/csv/cells/schema-types.ts';
import { type CsvColumn, quoteName } from '../../formats/csv/plan/columns.ts';
import { KnownNames } from '../../formats/csv/plan/names.ts';
import type { MapColumns } from '../../formats/payload.ts';
import type { JsonSchema } from '../../formats/schema-text.ts';
import type { ReadingSettings } from '../../operations/config/settings/batches.ts';
import { keyFields, pointerOfField } from '../key.ts';
import { type Field, fallbackOf, fieldsOf, invalidMapping } from './fields.ts';

/** Has a table's reader map each row as it reads it, so that mapping costs no second pass. */
export function mappedColumns(
  settings: ReadingSettings,
  schema: JsonSchema | undefined
): ReturnType<MapColumns> {
  const { mapping } = settings;
  const keys = keyFields(settings).map((key) => tokensOf(pointerOfField(key))[0] as string);
  const contract = columnTypesOf(schema);
  const typeOf = ({ name, type }: Field): ColumnType => {
    const known = contract.get(name) ?? TEXT_COLUMN;
    if (type === undefined) return known;
    const empty = known.empty === 'text' && type !== 'string' ? 'omit' : known.empty;
    return { types: [type], empty };
  };
  const named = fieldsOf(settings);
  // One name may be expected in one spelling only, or a header could match neither.
  const taken = new KnownNames([...new Set(named.flatMap(({ name, from }) => [name, from]))]);
  const columnTypes = Object.fromEntries([
    ...[...keys, ...contract.keys()]
      .filter((name) => taken.find(name) === undefined && !named.some((it) => it.name === name))
      .map((name) => [name, contract.get(name) ?? TEXT_COLUMN] as const),
    ...named.map((field) => [field.from, typeOf(field)] as const),
  ]);

  const fieldsAmong = (columns: readonly CsvColumn[]): CsvField[] => {
    const mapped = named.map((field): CsvField => {
      const { name, from, trim } = field;
      const index = columns.findIndex((column) => column.name === from);
      const fallback = fallbackOf(field, typeOf(field));
      if (index < 0 && fallback === undefined) throw noColumn(from, 'the mapping');
      return { ...typeOf(field), name, index: index < 0 ? undefined : index, trim, fallback };
    });
    const others = columns
      .map((column, index): CsvField => ({ ...column, index, trim: mapping?.trim }))
      .filter((column) => mapping?.others !== 'drop' || keys.includes(column.name))
      .filter((column) => !named.some(({ name, from }) => [name, from].includes(column.name)));
    const fields = [...mapped, ...others].map((it) => ({ ...it, isKey: keys.includes(it.name) }));
    const absent = keys.find((key) => !fields.some(({ name }) => name === key));
    if (absent !== undefined) throw noColumn(absent, 'the key');
    return fields;
  };
  return { columnTypes, fieldsOf: fieldsAmong };
}

function noColumn(name: string, namer: string): Error {
  return invalidMapping(`The table has no column ${quoteName(name)}, which ${namer} names.`);
}
