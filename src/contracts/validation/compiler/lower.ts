import { formats } from '../runtime/formats.ts';
import type { KeywordUse } from '../runtime/keywords/index.ts';
import { BOUNDS, INTEGER_FORMAT } from '../runtime/keywords/numbers.ts';
import { type FlatKeywords, type FlatSchema, mapValues } from '../schema/flat-schema.ts';
import { weightOf } from './weight.ts';

const MAX_INLINE_PROPERTIES = 6;

/** A schema in the keywords that code.ts gives Ajv. */
export type AjvSchema = Record<string, unknown>;

/** What lowering needs from the unit that it is working on. */
export interface UnitContext {
  /** The number by which this unit calls that schema's unit. */
  call(schema: FlatSchema): number;
  /** The same, for a schema whose evaluated members must be known. */
  callCovered(schema: FlatSchema): number;
  usePattern(source: string): void;
}

export function lower(schema: FlatSchema, unit: UnitContext, parent = 'false'): AjvSchema {
  if (typeof schema === 'boolean') return schema ? {} : { forbidden: parent };
  const { type, pattern, required, dependentRequired, minItems, maxItems } = schema;
  if (pattern !== undefined) unit.usePattern(pattern);
  const checks = [...valueChecks(schema), ...unitChecks(schema, unit)];
  const lowered = {
    ...{ type, pattern, required, dependentRequired, minItems, maxItems },
    ...lowerMembers(schema, unit),
    allOf: schema.allOf?.map((part) => lower(part, unit)),
    dependentSchemas:
      schema.dependentSchemas &&
      mapValues(schema.dependentSchemas, (part) => lower(part, unit, 'dependentSchemas')),
    checks: checks.length > 0 ? checks : undefined,
  };
  return Object.fromEntries(Object.entries(lowered).filter(([, value]) => value !== undefined));
}

function lowerMembers(schema: FlatKeywords, unit: UnitContext): AjvSchema {
  const looped = (member: FlatSchema | undefined, keyword: string): AjvSchema | undefined => {
    if (member === undefined) return undefined;
    const lowered = lower(member, unit, keyword);
    return released(lowered, { guard: weightOf(lowered) });
  };
  const named = Object.entries(schema.properties ?? {});
  // Ajv skips a property or a pattern called `__proto__`, so both are spelled as other patterns.
  const patterned = [
    ...Object.entries(schema.patternProperties ?? {}).map(
      ([source, member]) => [source === '__proto__' ? '_[_]proto__' : source, member] as const
    ),
    ...named.flatMap(([name, member]) =>
      name === '__proto__' ? [['^_[_]proto__$', member] as const] : []
    ),
  ];
  for (const [source] of patterned) unit.usePattern(source);
  const properties = named
    .filter(([name]) => name !== '__proto__')
    // With its tag first, the wrong branch of a union fails before it descends.
    .sort(([, a], [, b]) => Number(isTag(b)) - Number(isTag(a)))
    .map(([name, member]) => [name, released(lowerProperty(member, unit))]);
  const patterns = patterned.map(([source, part]) => [source, looped(part, 'patternProperties')]);
  return {
    properties: properties.length > 0 ? Object.fromEntries(properties) : undefined,
    patternProperties: patterns.length > 0 ? Object.fromEntries(patterns) : undefined,
    additionalProperties: looped(schema.additionalProperties, 'additionalProperties'),
    prefixItems: schema.prefixItems?.map((item) => released(lower(item, unit, 'prefixItems'))),
    items: looped(schema.items, 'items'),
  };
}

/** A member's schema. An empty one stays so, since Ajv then does not read the member. */
function released(lowered: AjvSchema, more?: AjvSchema): AjvSchema {
  return Object.keys(lowered).length > 0 ? { ...lowered, ...more, release: true } : lowered;
}

/** V8 does not optimize very long functions, so a large object is checked by one of its own. */
function lowerProperty(schema: FlatSchema, unit: UnitContext): AjvSchema {
  const size = typeof schema === 'object' ? Object.keys(schema.properties ?? {}).length : 0;
  if (size <= MAX_INLINE_PROPERTIES) return lower(schema, unit, 'properties');
  return { checks: [['unit', unit.call(schema)]] };
}

function isTag(schema: FlatSchema): boolean {
  return typeof schema === 'object' && ('const' in schema || 'enum' in schema);
}

/** The keywords that need no other schema. */
export function* valueChecks(schema: FlatKeywords): Generator<KeywordUse> {
  const { format = '', minLength, maxLength, minProperties, maxProperties } = schema;
  if ('const' in schema) yield ['among', { keyword: 'const', values: [schema.const] }];
  if (schema.enum) yield ['among', { keyword: 'enum', values: schema.enum }];
  for (const keyword of Object.keys(BOUNDS) as (keyof typeof BOUNDS)[]) {
    const limit = schema[keyword];
    if (limit !== undefined) yield ['bound', { keyword, limit }];
  }
  if (schema.multipleOf !== undefined) yield ['multipleOf', schema.multipleOf];
  if (minLength || maxLength !== undefined)
    yield ['length', { min: minLength ?? 0, max: maxLength }];
  if (minProperties || maxProperties !== undefined) {
    yield ['propertyCount', { min: minProperties ?? 0, max: maxProperties }];
  }
  if (formats.has(format)) yield ['format', format];
  if (INTEGER_FORMAT.test(format)) yield ['integerFormat', format];
  if (schema.uniqueItems) yield ['uniqueItems', true];
}

function* unitChecks(schema: FlatKeywords, unit: UnitContext): Generator<KeywordUse> {
  const call = (part: FlatSchema): number => unit.call(part);
  if (schema.$ref) yield ['unit', call({ $ref: schema.$ref })];
  for (const keyword of ['anyOf', 'oneOf'] as const) {
    const branches = schema[keyword];
    const values = branches && literalsOf(branches);
    if (values) yield ['among', { keyword: 'enum', values }];
    else if (branches) yield [keyword, branches.map(call)];
  }
  if (schema.not !== undefined) yield ['not', call(schema.not)];
  if (schema.if !== undefined) {
    yield ['conditional', [schema.if, schema.then ?? true, schema.else ?? true].map(call)];
  }
  if (schema.contains !== undefined) {
    const { minContains: min = 1, maxContains: max } = schema;
    yield ['contains', { call: call(schema.contains), min, max }];
  }
  if (schema.propertyNames !== undefined) yield ['propertyNames', call(schema.propertyNames)];
  for (const keyword of ['unevaluatedProperties', 'unevaluatedItems'] as const) {
    const rest = schema[keyword] ?? true;
    if (rest === true) continue;
    yield [keyword, { holder: unit.callCovered(schema), call: rest ? call(rest) : undefined }];
  }
}

/** TypeBox's unions of literals, and enums with a title for each value, are one look-up. */
function literalsOf(branches: readonly FlatSchema[]): unknown[] | undefined {
  const values = branches.flatMap((branch) => {
    if (typeof branch !== 'object') return [];
    const { const: value, type = typeof value, ...others } = branch;
    const isLiteral = type === typeof value && type !== 'object' && type !== 'undefined';
    return isLiteral && Object.keys(others).length === 0 ? [value] : [];
  });
  return new Set(values).size === branches.length ? values : undefined;
}
