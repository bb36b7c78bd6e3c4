import { tokensOf } from '../../../canonical/pointer.ts';
import type { JsonSchema } from '../../schema-text.ts';
import {
  type CellType,
  type ColumnType,
  cellTypes,
  PLAIN_NUMBER_FORMAT,
  TEXT_COLUMN,
} from './convert.ts';

export type Keywords = Exclude<JsonSchema, boolean>;

/** `padded` is a number that is written like a code, such as `007`. */
type Kind = CellType | 'null' | 'empty' | 'padded';

/** What a schema lets a cell be. Undefined stands for anything. */
type Allowed = ReadonlySet<Kind> | undefined;

type Visit<T> = (schema: Keywords) => T;

const TEXT = ['string', 'empty', 'date', 'date-time'] as const;
const BY_TYPE: Readonly<Record<string, readonly Kind[]>> = {
  string: TEXT,
  number: ['number', 'integer', 'padded'],
  integer: ['integer', 'padded'],
  boolean: ['boolean'],
  object: ['json'],
  array: ['json'],
  null: ['null'],
};
const NOT_TEXT = ['number', 'integer', 'boolean', 'json', 'null'] as const;

/** The type of each property that a record's schema names. References must point into it. */
export function columnTypesOf(schema: JsonSchema | undefined): Map<string, ColumnType> {
  const properties = [...schemaReader(keywordsOf(schema)).properties()];
  return new Map(properties.map(([name, allowed]) => [name, columnTypeOf(allowed)]));
}

export const keywordsOf = (value: unknown): Keywords =>
  typeof value === 'object' && value !== null ? (value as Keywords) : {};

function resolve(root: Keywords, pointer: string): Keywords {
  const keys = tokensOf(decodeURIComponent(pointer));
  return keys.reduce((schema, key) => keywordsOf(schema[key]), root);
}

function columnTypeOf(allowed: Allowed): ColumnType {
  if (allowed === undefined) return TEXT_COLUMN;
  // A pattern or a format with no type limits text, and says nothing of the rest.
  if (NOT_TEXT.every((type) => allowed.has(type))) return TEXT_COLUMN;
  const isText = allowed.has('string');
  const types = cellTypes.filter(
    (type) =>
      allowed.has(type) &&
      !(isText && type.startsWith('date')) &&
      !(type === 'integer' && allowed.has('number'))
  );
  const empty = allowed.has('null') ? 'null' : allowed.has('empty') ? 'text' : 'omit';
  const rejectsCodes = allowed.has('integer') && !allowed.has('padded');
  return {
    types: types.length > 0 ? types : ['string'],
    empty,
    ...(rejectsCodes && { rejectsCodes }),
  };
}

interface SchemaReader {
  /** The schemas that all apply, and the groups of which one applies. */
  partsOf(schema: Keywords): [all: Keywords[], choices: Keywords[][]];
  /** Undefined where a subschema allows anything, or nothing but null. */
  typeOf(schema: Keywords): ColumnType | undefined;
  properties(): Map<string, Allowed>;
}

export function schemaReader(root: Keywords): SchemaReader {
  const partsOf: SchemaReader['partsOf'] = (schema) => {
    const list = (value: unknown): Keywords[] =>
      Array.isArray(value) ? value.map(keywordsOf) : [];
    const target = typeof schema.$ref === 'string' && resolve(root, schema.$ref);
    return [
      [...list(schema.allOf), ...(target ? [target] : [])],
      [list(schema.anyOf), list(schema.oneOf)].filter((group) => group.length > 0),
    ];
  };

  const allowedBy: Visit<Allowed> = once(undefined, (value) => {
    const [all, choices] = partsOf(value);
    const parts = [...all.map(allowedBy), ...choices.map((c) => c.map(allowedBy).reduce(either))];
    const allowed = [...parts, ...ownLimits(value)].reduce(both, undefined);
    return value.nullable === true ? either(allowed, new Set(['null'])) : allowed;
  });

  const membersOf: Visit<Map<string, Allowed>> = once(new Map(), (object) => {
    const [all, choices] = partsOf(object);
    const own = Object.entries(object.properties ?? {}).map(
      ([name, value]) => [name, allowedBy(keywordsOf(value))] as const
    );
    const chosen = choices.map((group) => merge(group.map(membersOf), either));
    return merge([new Map(own), ...all.map(membersOf), ...chosen], both);
  });

  const typeOf: SchemaReader['typeOf'] = (schema) => {
    const allowed = allowedBy(schema);
    const type = columnTypeOf(allowed);
    const isNull = [...(allowed ?? [])].every((kind) => kind === 'null');
    return type === TEXT_COLUMN || isNull ? undefined : type;
  };
  return { partsOf, typeOf, properties: () => membersOf(root) };
}

function ownLimits(schema: Keywords): Allowed[] {
  const { type, format, pattern, minLength } = schema;
  const limits: Allowed[] = [];
  if (type) limits.push(new Set([type].flat().flatMap((name) => BY_TYPE[String(name)] ?? [])));
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values)) limits.push(new Set(values.flatMap(typesOfValue)));
  const text = format === 'date' || format === 'date-time' ? format : 'string';
  if (format === PLAIN_NUMBER_FORMAT) limits.push(new Set([...NOT_TEXT, ...TEXT]));
  else if (format || pattern || minLength) limits.push(new Set([...NOT_TEXT, 'padded', text]));
  return limits;
}

function typesOfValue(value: unknown): readonly Kind[] {
  if (typeof value === 'string') return value ? ['string', 'date', 'date-time'] : TEXT;
  return BY_TYPE[value === null ? 'null' : typeof value] ?? [];
}

const both = (a: Allowed, b: Allowed): Allowed =>
  a && b ? new Set([...a].filter((type) => b.has(type))) : (a ?? b);
const either = (a: Allowed, b: Allowed): Allowed => a && b && new Set([...a, ...b]);

function merge(maps: Map<string, Allowed>[], combine: typeof both): Map<string, Allowed> {
  const merged = new Map<string, Allowed>();
  for (const [name, allowed] of maps.flatMap((map) => [...map])) {
    merged.set(name, merged.has(name) ? combine(merged.get(name), allowed) : allowed);
  }
  return merged;
}

/** Visits each subschema once, so that cycles end and shared definitions cost no more. */
function once<T>(whileOpen: T, visit: Visit<T>): Visit<T> {
  const results = new Map<object, T>();
  return (value) => {
    if (!results.has(value)) {
      results.set(value, whileOpen);
      results.set(value, visit(value));
    }
    return results.get(value) as T;
  };
}
