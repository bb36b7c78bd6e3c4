// A schema as the Delta log holds it. What Delta's types cannot say is in each field's metadata.

import { isDeepStrictEqual } from 'node:util';
import { LakegateError } from '../../../base/errors/error.ts';
import { type DataType, DECIMAL, type Field, ownColumnsOf, type Schema } from './schema.ts';

type DeltaType =
  | string
  | { type: 'struct'; fields: DeltaField[] }
  | { type: 'array'; elementType: DeltaType; containsNull: boolean }
  | { type: 'map'; keyType: DeltaType; valueType: DeltaType; valueContainsNull: boolean };

interface DeltaField {
  readonly name: string;
  readonly type: DeltaType;
  readonly nullable: boolean;
  readonly metadata: Readonly<Record<string, unknown>>;
}

/** A JSON array. Every derived field has it, which tells it from one that another engine added. */
const KEYS = 'lakegate.keys';
/** `json` or `undecided`: what the text is that the field, or its lists and maps, hold. */
const TEXT = 'lakegate.text';
/** On the first column: `nested` or `flat`. */
const LAYOUT = 'lakegate.layout';

/** On the first column of a keyed table: the settings that tell versions, as JSON. */
const KEYED = 'lakegate.keyed';

const DECIMAL_TYPE = `decimal(${DECIMAL.precision},${DECIMAL.scale})`;
const PLAIN_TYPES = ['string', 'boolean', 'long', 'double', 'timestamp', 'date'] as const;

export function toDelta({ fields, isFlat, keyed }: Schema): string {
  const first = { [LAYOUT]: isFlat ? 'flat' : 'nested', [KEYED]: keyed && JSON.stringify(keyed) };
  const own = ownColumnsOf({ keyed }).map(({ name, type }, index) => ({
    name,
    type: deltaTypeOf(type),
    nullable: true,
    metadata: index === 0 ? first : {},
  }));
  return JSON.stringify({ type: 'struct', fields: [...own, ...fields.map(deltaFieldOf)] });
}

function deltaFieldOf({ name, type, keys }: Field): DeltaField {
  let leaf = type;
  while (leaf.kind === 'list' || leaf.kind === 'map') {
    leaf = leaf.kind === 'list' ? leaf.element : leaf.value;
  }
  const text = leaf.kind === 'json' && { [TEXT]: leaf.isUndecided ? 'undecided' : 'json' };
  const metadata = { [KEYS]: JSON.stringify(keys), ...text };
  return { name, type: deltaTypeOf(type), nullable: true, metadata };
}

function deltaTypeOf(type: DataType): DeltaType {
  switch (type.kind) {
    case 'struct':
      return { type: 'struct', fields: type.fields.map(deltaFieldOf) };
    case 'list':
      return { type: 'array', elementType: deltaTypeOf(type.element), containsNull: true };
    case 'map': {
      const valueType = deltaTypeOf(type.value);
      return { type: 'map', keyType: 'string', valueType, valueContainsNull: true };
    }
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    default:
      return type.kind === 'json' ? 'string' : type.kind;
  }
}

/** Throws `table_changed` for a schema that Lakegate did not write, or that has been altered. */
export function fromDelta(schemaString: string): Schema {
  const { fields } = JSON.parse(schemaString) as { fields: DeltaField[] };
  const noted = fields[0]?.metadata?.[KEYED];
  const keyed: Schema['keyed'] = typeof noted === 'string' ? JSON.parse(noted) : undefined;
  const own = ownColumnsOf({ keyed });
  for (const [index, { name, type }] of own.entries()) {
    const { name: found, type: foundType, nullable } = fields[index] ?? {};
    if (!isDeepStrictEqual([found, foundType, nullable], [name, deltaTypeOf(type), true])) {
      throw changed(name);
    }
  }
  const isFlat = fields[0]?.metadata[LAYOUT] === 'flat';
  return {
    fields: fields.slice(own.length).map(fieldOf),
    ...(isFlat && { isFlat }),
    ...(keyed && { keyed }),
  };
}

function fieldOf({ name, type, nullable, metadata }: DeltaField): Field {
  const keys = metadata[KEYS];
  if (typeof keys !== 'string' || !nullable || 'delta.invariants' in metadata) throw changed(name);
  const typeOf = (delta: DeltaType): DataType => {
    if (typeof delta === 'object') {
      if (delta.type === 'struct') return { kind: 'struct', fields: delta.fields.map(fieldOf) };
      if (delta.type === 'array') return { kind: 'list', element: typeOf(delta.elementType) };
      if (delta.keyType === 'string') return { kind: 'map', value: typeOf(delta.valueType) };
    }
    if (delta === 'string' && metadata[TEXT] !== undefined) {
      return { kind: 'json', ...(metadata[TEXT] === 'undecided' && { isUndecided: true }) };
    }
    if (delta === DECIMAL_TYPE) return DECIMAL;
    const kind = PLAIN_TYPES.find((each) => each === delta);
    if (kind === undefined) throw changed(name);
    return { kind };
  };
  return { name, type: typeOf(type), keys: JSON.parse(keys) };
}

function changed(name: string): LakegateError {
  return new LakegateError(
    'table_changed',
    `Another program has added or changed the column ${name}. Undo that, or rebuild the table.`
  );
}
