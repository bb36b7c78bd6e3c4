import type { Draft } from './drafts.ts';
import type { FlatKeywords } from './flat-schema.ts';

type Draftable = Record<string, unknown>;

/** Respells one schema's own keywords as draft 2020-12 does. */
export function modernize(keywords: Draftable, draft: Draft): Draftable {
  const { additionalItems, dependencies, ...schema } = keywords;
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = additionalItems;
  }
  if (draft === 4) {
    foldExclusiveBound(schema, 'minimum', 'exclusiveMinimum');
    foldExclusiveBound(schema, 'maximum', 'exclusiveMaximum');
  }
  if (draft === 2019 && schema.contains !== undefined) {
    // Before 2020-12, `unevaluatedItems` does not see what `contains` matched; `not` hides it.
    const { contains, minContains, maxContains } = schema;
    conjoin(schema, { not: { not: { contains, minContains, maxContains } } });
    schema.contains = undefined;
  }
  if (dependencies) {
    const entries = Object.entries(dependencies);
    conjoin(schema, {
      dependentRequired: Object.fromEntries(entries.filter(([, need]) => Array.isArray(need))),
      dependentSchemas: Object.fromEntries(entries.filter(([, need]) => !Array.isArray(need))),
    });
  }
  return Object.fromEntries(Object.entries(schema).filter(([, value]) => value !== undefined));
}

export function conjoin(schema: Draftable, further: unknown): void {
  schema.allOf = [...((schema.allOf as unknown[] | undefined) ?? []), further];
}

function foldExclusiveBound(schema: Draftable, inclusive: string, exclusive: string): void {
  const isExclusive = schema[exclusive] === true;
  schema[exclusive] = isExclusive ? schema[inclusive] : undefined;
  if (isExclusive) schema[inclusive] = undefined;
}

/** Besides `type`, the keywords that can refuse null. */
const JUDGES_OF_NULL = ['$ref', 'enum', 'const', 'allOf', 'anyOf', 'oneOf', 'not', 'if'] as const;

/**
 * What `nullable: true` makes of a schema. OpenAPI 3.0.3 lets it widen `type` alone, but generators
 * also write it beside `enum`, `allOf` and `$ref`, and mean the same there.
 */
export function orNull(schema: FlatKeywords): FlatKeywords {
  if (JUDGES_OF_NULL.some((keyword) => keyword in schema)) {
    return { anyOf: [schema, { type: 'null' }] };
  }
  if (schema.type === undefined) return schema;
  return { ...schema, type: [...new Set([schema.type, 'null'].flat())] };
}
