import type { Cover } from '../runtime/program.ts';
import { refuseSchema } from '../schema/drafts.ts';
import { type FlatKeywords, type FlatSchema, targetOf } from '../schema/flat-schema.ts';
import { type AjvSchema, lower } from './lower.ts';

const REST_KEYWORDS = [
  'items',
  'additionalProperties',
  'unevaluatedItems',
  'unevaluatedProperties',
];

export interface LoweredUnit {
  readonly schema: AjvSchema;
  readonly calls: readonly number[];
  readonly cover: Cover | undefined;
}

/**
 * Splits a schema into units. Every branch becomes one, so that within a unit any fault means
 * failure, and Ajv's code can stop when it has found enough.
 */
export function splitIntoUnits(definitions: readonly FlatSchema[]): {
  units: LoweredUnit[];
  patterns: Set<string>;
} {
  refuseEndlessLoops(definitions);
  const indexes = new Map<FlatSchema, number>();
  const covers = new Map<number, Cover | undefined>();
  const patterns = new Set<string>();

  const resolved = (schema: FlatSchema): FlatSchema =>
    typeof schema === 'object' && schema.$ref && Object.keys(schema).length === 1
      ? resolved(targetOf(schema.$ref, definitions))
      : schema;

  function unitOf(schema: FlatSchema): number {
    const target = resolved(schema);
    if (!indexes.has(target)) indexes.set(target, indexes.size);
    return indexes.get(target) as number;
  }

  function coveredUnitOf(schema: FlatSchema): number {
    const target = resolved(schema);
    const unit = unitOf(target);
    if (!covers.has(unit)) covers.set(unit, coverOf(typeof target === 'object' ? target : {}));
    return unit;
  }

  function coverOf(schema: FlatKeywords): Cover {
    const { $ref, allOf = [], anyOf = [], oneOf = [], dependentSchemas = {} } = schema;
    const sources = Object.keys(schema.patternProperties ?? {});
    for (const source of sources) patterns.add(source);
    const clauses = [schema.if ?? true, schema.then ?? true, schema.else ?? true];
    return {
      names: Object.keys(schema.properties ?? {}),
      patterns: sources,
      prefix: schema.prefixItems?.length ?? 0,
      contains: schema.contains === undefined ? undefined : unitOf(schema.contains),
      rest: REST_KEYWORDS.filter((keyword) => keyword in schema),
      always: [...allOf, ...($ref ? [{ $ref }] : [])].map(coveredUnitOf),
      branches: [...anyOf, ...oneOf].map(coveredUnitOf),
      condition:
        'if' in schema ? (clauses.map(coveredUnitOf) as [number, number, number]) : undefined,
      dependents: Object.entries(dependentSchemas).map(([name, part]) => [
        name,
        coveredUnitOf(part),
      ]),
    };
  }

  unitOf(definitions[0] as FlatSchema);
  const lowered: Omit<LoweredUnit, 'cover'>[] = [];
  for (const flat of indexes.keys()) {
    const calls: number[] = [];
    const schema = lower(flat, {
      call: (part) => calls.push(unitOf(part)) - 1,
      callCovered: (part) => calls.push(coveredUnitOf(part)) - 1,
      usePattern: (source) => patterns.add(source),
    });
    lowered.push({ schema, calls });
  }
  return { units: lowered.map((unit, index) => ({ ...unit, cover: covers.get(index) })), patterns };
}

function refuseEndlessLoops(definitions: readonly FlatSchema[]): void {
  const isFinished = new Map<FlatSchema, boolean>();
  function visit(schema: FlatSchema | undefined): void {
    if (typeof schema !== 'object' || isFinished.get(schema)) return;
    if (isFinished.has(schema)) {
      refuseSchema('A "$ref" leads back to itself without descending into the value');
    }
    isFinished.set(schema, false);
    const { $ref, allOf = [], anyOf = [], oneOf = [], dependentSchemas = {} } = schema;
    const clauses = 'if' in schema ? [schema.if, schema.then, schema.else] : [];
    const parts = [allOf, anyOf, oneOf, clauses, schema.not, Object.values(dependentSchemas)];
    for (const part of parts.flat()) visit(part);
    if ($ref) visit(targetOf($ref, definitions));
    isFinished.set(schema, true);
  }
  for (const definition of definitions) visit(definition);
}
