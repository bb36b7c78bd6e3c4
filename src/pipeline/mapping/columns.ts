import { tokensOf } from '../../canonical/pointer.ts';
import { type ColumnType, TEXT_COLUMN } from '../../formats/csv/cells/convert.ts';
import type { CsvField } from '../../formats/csv/cells/field.ts';
import { columnTypesOf } from '../../formats/csv/cells/schema-types.ts';
import { quoteName } from '../../formats/csv/plan/columns.ts';
import { KnownNames } from '../../formats/csv/plan/names.ts';
import { type CsvPlan, planCsv } from '../../formats/csv/plan/plan.ts';
import type { JsonSchema } from '../../formats/schema-text.ts';
import type { ReadingSettings } from '../../operations/config/settings/batches.ts';
import { keyFields, pointerOfField } from '../../sources/batches/key.ts';
import { type Field, fallbackOf, fieldsOf, invalidMapping } from './fields.ts';

/** A plan that maps each row as it is read, so that mapping a CSV file costs no second pass. */
export function planMappedCsv(
  head: Uint8Array,
  format: 'csv' | 'tsv',
  settings: ReadingSettings,
  schema: JsonSchema | undefined
): CsvPlan {
  const { mapping, csv } = settings;
  const keys = keyFields(settings).map((key) => tokensOf(pointerOfField(key))[0] as string);
  if (!mapping && keys.length === 0) return planCsv(head, { format, settings: csv, schema });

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
  const plan = planCsv(head, { format, settings: csv, columnTypes });

  const mapped = named.map((field): CsvField => {
    const { name, from, trim } = field;
    const index = plan.columns.findIndex((column) => column.name === from);
    const fallback = fallbackOf(field, typeOf(field));
    if (index < 0 && fallback === undefined) throw noColumn(from, 'the mapping');
    return { ...typeOf(field), name, index: index < 0 ? undefined : index, trim, fallback };
  });
  const others = plan.columns
    .map((column, index): CsvField => ({ ...column, index, trim: mapping?.trim }))
    .filter((column) => mapping?.others !== 'drop' || keys.includes(column.name))
    .filter((column) => !named.some(({ name, from }) => [name, from].includes(column.name)));
  const fields = [...mapped, ...others].map((it) => ({ ...it, isKey: keys.includes(it.name) }));
  const absent = keys.find((key) => !fields.some(({ name }) => name === key));
  if (absent !== undefined) throw noColumn(absent, 'the key');
  return { ...plan, fields };
}

function noColumn(name: string, namer: string): Error {
  return invalidMapping(`The file has no column ${quoteName(name)}, which ${namer} names.`);
}
