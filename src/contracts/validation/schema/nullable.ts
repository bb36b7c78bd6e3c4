import type { FlatKeywords } from './flat-schema.ts';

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
