import type { Dialect, JsonSchema, SchemaText } from '../../../formats/schema-text.ts';
import { isObject } from '../runtime/program.ts';
import { fragmentOf } from './addresses.ts';
import { readDocuments, type SchemaDocument } from './documents.ts';
import { type Keywords, refuseSchema, shapeOf } from './drafts.ts';
import { DEFINITIONS, type FlatKeywords, type FlatSchema, mapValues } from './flat-schema.ts';
import { conjoin, modernize, orNull } from './modernize.ts';
import { type Resource, Resources, type Subschema } from './resources.ts';

const MAX_SUBSCHEMAS = 50_000;

/** The outermost dynamic anchor of each name on the way to a schema. */
type Scope = ReadonlyMap<string, Subschema>;

/** Is shown each schema that a `$ref` finds outside the keywords of its document. */
type Inspect = (target: Subschema) => void;

/**
 * Turns documents of any draft into one list of definitions, the first of which is the schema.
 * A definition is repeated for each dynamic scope that reaches it, so no reference stays dynamic.
 */
export function flatten(documents: readonly SchemaDocument[], inspect?: Inspect): FlatSchema[] {
  return new Flattener(new Resources(documents), documents[0]?.dialect ?? 2, inspect).definitions();
}

/**
 * The schema and its references as one document, for readers of types such as CSV's. Most payloads
 * never look into it, so its definitions are made on demand and not held on to.
 */
export function selfContained(schema: SchemaText): JsonSchema {
  let made: WeakRef<object> | undefined;
  return {
    $ref: `${DEFINITIONS}0`,
    get $defs(): object {
      const definitions = made?.deref() ?? { ...flatten(readDocuments(schema)) };
      made = new WeakRef(definitions);
      return definitions;
    },
  };
}

class Flattener {
  readonly #resources: Resources;
  readonly #dialect: Dialect;
  readonly #inspect: Inspect | undefined;
  readonly #targets: [Subschema, Scope][] = [];
  readonly #indexes = new Map<string, number>();
  readonly #serials = new Map<unknown, number>();
  #subschemas = 0;

  constructor(resources: Resources, dialect: Dialect, inspect: Inspect | undefined) {
    this.#resources = resources;
    this.#dialect = dialect;
    this.#inspect = inspect;
  }

  definitions(): FlatSchema[] {
    this.#refer(this.#resources.root, new Map());
    const definitions: FlatSchema[] = [];
    for (const [target, scope] of this.#targets) definitions.push(this.#convert(target, scope));
    return definitions;
  }

  #refer(target: Subschema, outer: Scope): string {
    const scope = enter(target.resource, outer);
    const key = [target, ...scope.values()].map(({ schema }) => this.#serial(schema)).join();
    if (!this.#indexes.has(key)) {
      if (this.#resources.isUncharted(target.schema)) this.#inspect?.(target);
      this.#indexes.set(key, this.#targets.push([target, scope]) - 1);
    }
    return `${DEFINITIONS}${this.#indexes.get(key)}`;
  }

  #serial(schema: unknown): number {
    if (!this.#serials.has(schema)) this.#serials.set(schema, this.#serials.size);
    return this.#serials.get(schema) as number;
  }

  #convert({ schema, resource }: Subschema, outer: Scope): FlatSchema {
    if (!isObject(schema)) return schema as FlatSchema;
    if (++this.#subschemas > MAX_SUBSCHEMAS) {
      refuseSchema(`The schema has more than ${MAX_SUBSCHEMAS} subschemas`);
    }
    const flat = this.#keywordsOf(schema, resource, enter(resource, outer));
    return schema.nullable === true && this.#dialect === 2 ? orNull(flat) : flat;
  }

  #keywordsOf(schema: Keywords, resource: Resource, scope: Scope): FlatKeywords {
    const $ref =
      typeof schema.$ref === 'string'
        ? this.#refer(this.#resources.resolve(schema.$ref, resource), scope)
        : undefined;
    // Drafts up to 7 ignore what stands beside `$ref`. Who names no draft has not asked for that.
    const ignoresSiblings = resource.draft <= 7 && (resource.declaresDraft || this.#dialect === 1);
    if ($ref && ignoresSiblings) return { $ref };

    const convert = (value: unknown): unknown =>
      Array.isArray(value)
        ? value.map(convert)
        : this.#convert(this.#resources.subschemaOf(value, resource), scope);
    const flat: Record<string, unknown> = { $ref };
    for (const [keyword, value] of Object.entries(schema)) {
      const shape = shapeOf(keyword, resource.draft);
      if (!shape || keyword === '$defs' || keyword === 'definitions') continue;
      if (shape === 'value') flat[keyword] = value;
      else if (shape === 'schemas') flat[keyword] = convert(value);
      else flat[keyword] = mapValues(value as Keywords, convert);
    }
    const dynamic = this.#dynamicTarget(schema, resource, scope);
    if (dynamic) conjoin(flat, { $ref: this.#refer(dynamic, scope) });
    return modernize(flat, resource.draft);
  }

  #dynamicTarget(schema: Keywords, resource: Resource, scope: Scope): Subschema | undefined {
    const reference = resource.draft === 2020 ? schema.$dynamicRef : schema.$recursiveRef;
    if (resource.draft < 2019 || typeof reference !== 'string') return undefined;
    const target = this.#resources.resolve(reference, resource);
    const name = fragmentOf(reference);
    return (target.resource.dynamicAnchors.has(name) && scope.get(name)) || target;
  }
}

function enter(resource: Resource, outer: Scope): Scope {
  const added = [...resource.dynamicAnchors].filter(([name]) => !outer.has(name));
  if (added.length === 0) return outer;
  return new Map([
    ...outer,
    ...added.map(([name, schema]) => [name, { schema, resource }] as const),
  ]);
}

/** Whether the dialects read a schema differently. Most schemas mean the same in both. */
export function dependsOnDialect(schema: SchemaText): boolean {
  const meaning = (dialect: Dialect): string =>
    JSON.stringify(flatten(readDocuments({ ...schema, dialect })));
  try {
    return meaning(1) !== meaning(2);
  } catch {
    // It is malformed, if only in what dialect 1 ignores. Compiling it says how.
    return true;
  }
}
