import { LakegateError } from '../../../base/errors/error.ts';
import { isObject } from '../runtime/program.ts';

/** Ordered by age, so that `draft >= 2019` reads as it should. */
export type Draft = 4 | 6 | 7 | 2019 | 2020;

export type Keywords = { readonly [keyword: string]: unknown };

export const META_SCHEMA_URIS: Readonly<Record<Draft, string>> = {
  4: 'http://json-schema.org/draft-04/schema',
  6: 'http://json-schema.org/draft-06/schema',
  7: 'http://json-schema.org/draft-07/schema',
  2019: 'https://json-schema.org/draft/2019-09/schema',
  2020: 'https://json-schema.org/draft/2020-12/schema',
};

/** Snowplow's self-describing schemas are draft 4, with their name under `self`. */
const IGLU = 'iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0';

type Shape = 'value' | 'schemas' | 'named schemas';

const FIRST_DRAFTS: readonly (readonly [Draft, Shape, string])[] = [
  [4, 'value', 'type enum format multipleOf minimum maximum exclusiveMinimum exclusiveMaximum'],
  [4, 'value', 'minLength maxLength pattern minItems maxItems uniqueItems'],
  [4, 'value', 'required minProperties maxProperties'],
  [4, 'schemas', 'allOf anyOf oneOf not items additionalItems additionalProperties'],
  [4, 'named schemas', 'properties patternProperties dependencies definitions $defs'],
  // Draft 6 brought it, but schemas that still declare draft 4 tell their branches apart by it.
  [4, 'value', 'const'],
  [6, 'schemas', 'contains propertyNames'],
  [7, 'schemas', 'if then else'],
  [2019, 'value', 'dependentRequired minContains maxContains'],
  [2019, 'schemas', 'unevaluatedItems unevaluatedProperties'],
  [2019, 'named schemas', 'dependentSchemas'],
  [2020, 'schemas', 'prefixItems'],
];

const KEYWORDS = new Map(
  FIRST_DRAFTS.flatMap(([since, shape, names]) =>
    names.split(' ').map((name) => [name, { since, shape }] as const)
  )
);

export const KEYWORD_NAMES: readonly string[] = [...KEYWORDS.keys()];

export function firstDraftOf(keyword: string): Draft | undefined {
  return KEYWORDS.get(keyword)?.since;
}

export function draftName(draft: Draft): string {
  return draft === 2019 ? '2019-09' : draft === 2020 ? '2020-12' : String(draft);
}

/** What a keyword holds, or `undefined` if it asserts nothing in this draft. */
export function shapeOf(keyword: string, draft: Draft): Shape | undefined {
  const known = KEYWORDS.get(keyword);
  return known && known.since <= draft ? known.shape : undefined;
}

export function subschemasOf(schema: Keywords, draft: Draft): Keywords[] {
  return Object.entries(schema)
    .flatMap(([keyword, value]) => {
      const shape = shapeOf(keyword, draft);
      if (shape === 'named schemas') return Object.values(value ?? {});
      return shape === 'schemas' ? value : [];
    })
    .filter(isObject);
}

export function declaredDraft(schema: unknown): Draft | undefined {
  if (!isObject(schema) || typeof schema.$schema !== 'string') return undefined;
  const address = (uri: string): string => uri.replace(/^https?:\/\/|#$/g, '');
  const declared = address(schema.$schema);
  if (declared === 'json-schema.org/schema') return undefined;
  if (declared === IGLU) return 4;
  const found = Object.entries(META_SCHEMA_URIS).find(([, uri]) => address(uri) === declared);
  if (found) return Number(found[0]) as Draft;
  return refuseSchema(
    `"$schema" is ${schema.$schema}, which is not draft 4, 6, 7, 2019-09 or 2020-12`
  );
}

/** Pydantic writes 2020-12 and TypeBox draft 7, and neither says so: their keywords tell. */
export function inferredDraft(documents: readonly unknown[]): Draft {
  const schemas = documents.filter(isObject);
  for (const schema of schemas) for (const sub of subschemasOf(schema, 2020)) schemas.push(sub);
  const uses = (test: (schema: Keywords) => boolean): boolean => schemas.some(test);
  const isRecent = (keyword: string): boolean =>
    /^\$(defs|anchor|dynamicRef|recursiveRef)$/.test(keyword) ||
    (KEYWORDS.get(keyword)?.since ?? 0) >= 2019;

  if (uses((s) => [s.exclusiveMinimum, s.exclusiveMaximum].some((v) => typeof v === 'boolean'))) {
    return 4;
  }
  if (!uses((schema) => Object.keys(schema).some(isRecent))) return 7;
  return uses((schema) => Array.isArray(schema.items) || '$recursiveRef' in schema) ? 2019 : 2020;
}

export function refuseSchema(reason: string): never {
  throw new LakegateError('invalid_schema', reason);
}
