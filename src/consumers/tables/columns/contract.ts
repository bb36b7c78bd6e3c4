import type { Background } from '../../../base/invocation.ts';
import {
  type Keywords,
  keywordsOf,
  schemaReader,
} from '../../../formats/csv/cells/schema-types.ts';
import type { JsonSchema } from '../../../formats/schema-text.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { VersionSettings } from '../../../operations/config/schema.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyFields, pointerOfField } from '../../../pipeline/key.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import type { DataType, Schema } from './schema.ts';

/** What a contract says of one place in the records. Those below are read on demand: it may recurse. */
export interface Declared {
  /** Undefined where it leaves the type to the data. */
  readonly type: DataType['kind'] | undefined;
  /** The same object wherever the contract reuses this definition. */
  readonly source: object;
  readonly members: ReadonlyMap<string, () => Declared>;
  /** A list's elements or a map's values. */
  readonly children?: (() => Declared) | undefined;
}

export interface Hints {
  readonly declared?: Declared | undefined;
  readonly isFlat?: boolean | undefined;
  readonly keyed?: VersionSettings | undefined;
  /** The schema that a rewrite replaces. Its names stay, or `name` and `Name` could trade columns. */
  readonly former?: Schema | undefined;
}

/** By the kinds of value that a place may have. Any other mix is JSON. */
const TYPES: Readonly<Record<string, DataType['kind']>> = {
  string: 'string',
  integer: 'long',
  number: 'decimal',
  boolean: 'boolean',
  date: 'date',
  'date-time': 'timestamp',
  // Avro's moments, which land as a number when they lie outside the calendar.
  'integer date': 'date',
  'integer date-time': 'timestamp',
};

export async function hintsOf(
  { config, contracts }: Pick<Pipeline, 'config' | 'contracts'>,
  stream: Stream,
  background: Background
): Promise<Hints> {
  const settings = settingsOf(config, stream);
  const contract = await contracts.of(stream, settings.contract, { background });
  return {
    declared: contract && declaredBy(contract.schema),
    isFlat: settings.query?.nested === 'flatten',
    keyed: keyedBy(settings),
  };
}

/** In one spelling, so that only a change of meaning rewrites a table. */
export function keyedBy(settings: VersionSettings): VersionSettings | undefined {
  const { newestBy, deletedWhen = {} } = settings;
  const key = keyFields(settings).map(pointerOfField);
  if (key.length === 0) return undefined;
  const marks = Object.entries(deletedWhen).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    key,
    ...(newestBy && { newestBy: pointerOfField(newestBy) }),
    ...(marks.length > 0 && { deletedWhen: Object.fromEntries(marks) }),
  };
}

export function declaredBy(schema: JsonSchema): Declared {
  const root = keywordsOf(schema);
  const { typeOf, partsOf } = schemaReader(root);

  /** The schemas that apply to a place, or may. */
  const allParts = (schemas: readonly Keywords[]): Keywords[] => {
    const parts = new Set(schemas);
    for (const part of parts) for (const each of partsOf(part).flat(2)) parts.add(each);
    return [...parts];
  };

  const describe = (schemas: readonly Keywords[]): Declared => {
    const parts = allParts(schemas);
    const under = (keyword: string): Keywords[] =>
      parts.flatMap(({ [keyword]: value }) => (isSchema(value) ? [value] : []));
    const byKey = new Map<string, Keywords[]>();
    for (const [key, value] of under('properties').flatMap(Object.entries)) {
      byKey.set(key, [...(byKey.get(key) ?? []), keywordsOf(value)]);
    }
    const typed = schemas.filter((each) => typeOf(each) !== undefined);
    const kinds = typed.length > 0 ? typeOf({ anyOf: typed })?.types.join(' ') : undefined;
    const values = under('additionalProperties').filter((each) => typeOf(each) !== undefined);
    const type =
      kinds === 'json'
        ? containerOf(parts, byKey.size === 0 && values.length > 0)
        : kinds && scalarOf(kinds, parts);
    const isTuple = parts.some(({ items, prefixItems }) => prefixItems || Array.isArray(items));
    const children = type === 'map' ? values : isTuple ? [] : under('items');
    return {
      type: type || undefined,
      source: parts.find(({ properties, items }) => properties || items) ?? {},
      members: new Map([...byKey].map(([key, each]) => [key, () => describe(each)])),
      children: children.length > 0 ? () => describe(children) : undefined,
    };
  };
  return describe([root]);
}

const isSchema = (value: unknown): value is Keywords =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function containerOf(parts: readonly Keywords[], isMap: boolean): DataType['kind'] {
  const [isObject, isList] = ['object', 'array'].map((name) =>
    parts.some(({ type }) => [type].flat().includes(name))
  );
  if (isObject === isList) return 'json';
  return isList ? 'list' : isMap ? 'map' : 'struct';
}

function scalarOf(kinds: string, parts: readonly Keywords[]): DataType['kind'] {
  const type = TYPES[kinds] ?? 'json';
  const isFloat = ({ format }: Keywords): boolean => format === 'float' || format === 'double';
  const isPast64Bits = ({ format, maximum, exclusiveMaximum }: Keywords): boolean =>
    format === 'uint64' || Number(maximum ?? exclusiveMaximum) > 2 ** 63;
  if (type === 'decimal' && parts.some(isFloat)) return 'double';
  return type === 'long' && parts.some(isPast64Bits) ? 'decimal' : type;
}
