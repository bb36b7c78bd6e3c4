import { LakegateError } from '../../base/errors/error.ts';
import { tokensOf } from '../../canonical/pointer.ts';
import { type ColumnType, cellConverter } from '../../formats/csv/cells/convert.ts';
import { quoteName } from '../../formats/csv/plan/columns.ts';
import type { FieldSettings, ReadingSettings } from '../../operations/config/settings/batches.ts';
import { pointerOfField } from '../key.ts';
import type { RecordKind, Redactor } from '../redaction/redactor.ts';

export interface Field extends FieldSettings {
  readonly name: string;
  readonly from: string;
}

export function fieldsOf({ mapping }: ReadingSettings): Field[] {
  return Object.entries(mapping?.fields ?? {}).map(([name, given]) => {
    const rules: FieldSettings = typeof given === 'string' ? { from: given } : given;
    return { ...rules, name, from: rules.from ?? name, trim: rules.trim ?? mapping?.trim };
  });
}

/** The default as JSON. Text is converted as a cell is, so "0.1000000000000000055" stays exact. */
export function fallbackOf(field: Field, type: ColumnType): string | undefined {
  if (field.default === undefined) return undefined;
  if (typeof field.default !== 'string' || field.default === '')
    return JSON.stringify(field.default);
  const value = cellConverter(type, { decimal: '.' })(field.default);
  if (typeof value !== 'object') return value;
  throw invalidMapping(`The default of ${quoteName(field.name)} ${value.reason}.`);
}

/** Sensitive fields are looked for after the mapping, so a new name would let one through. */
export function refuseRenamedSecrets(
  settings: ReadingSettings,
  redactor: Redactor,
  within: RecordKind
): void {
  const field = fieldsOf(settings).find(({ from, name }) =>
    redactor.losesByMoving(
      within === 'row' ? [from] : tokensOf(pointerOfField(from)),
      [name],
      within
    )
  );
  if (field === undefined) return;
  const [from, name] = [quoteName(field.from), quoteName(field.name)];
  throw invalidMapping(
    `${from} is sensitive, or holds a field that is, and is mapped to ${name}. List it as sensitive there too.`
  );
}

export const invalidMapping = (message: string): LakegateError =>
  new LakegateError('invalid_mapping', message);
