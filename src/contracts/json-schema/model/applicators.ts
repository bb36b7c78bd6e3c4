import type { FlatKeywords, FlatSchema } from '../../validation/schema/flat-schema.ts';
import type { Budget } from './budget.ts';
import { ANYTHING, draft, enumShape, NOTHING, type Term, typeShape } from './term.ts';

/** The terms of the schema that is being read. */
export interface TermSource {
  readonly budget: Budget;
  /** A subschema's term. It gets its parts later, which is what lets a schema refer to itself. */
  term(schema?: FlatSchema): Term;
  /** The subschemas that always apply to the same value. */
  conjuncts(schema: FlatKeywords): readonly FlatSchema[];
  count(limit: number): number;
}

/** The keywords of a schema that hold subschemas. */
export function* applicatorsOf(schema: FlatKeywords, reader: TermSource): Generator<Term> {
  const terms = (schemas: readonly (FlatSchema | undefined)[]): Term[] =>
    schemas.map((each) => reader.term(each));
  yield* terms(reader.conjuncts(schema));
  if (schema.anyOf) yield draft({ op: 'any' }, terms(schema.anyOf));
  if (schema.oneOf) yield draft({ op: 'one' }, terms(schema.oneOf));
  if (schema.not !== undefined) yield draft({ op: 'not' }, terms([schema.not]));
  if (schema.if !== undefined)
    yield draft({ op: 'if' }, terms([schema.if, schema.then, schema.else]));
  yield* objectTerms(schema, reader);
  yield* arrayTerms(schema, reader);
}

function* objectTerms(schema: FlatKeywords, reader: TermSource): Generator<Term> {
  const { properties = {}, patternProperties = {}, additionalProperties = true } = schema;
  for (const [name, value] of Object.entries(properties)) {
    yield draft({ op: 'property', name }, [reader.term(value)]);
  }
  for (const [source, value] of Object.entries(patternProperties)) {
    yield draft({ op: 'members' }, [draft({ op: 'pattern', source }), reader.term(value)]);
  }
  if (additionalProperties !== true) {
    const others = otherNames(Object.keys(properties), Object.keys(patternProperties));
    yield draft({ op: 'members' }, [others, reader.term(additionalProperties)]);
  }
  if (schema.propertyNames !== undefined) {
    const misnamed = draft({ op: 'not' }, [reader.term(schema.propertyNames)]);
    yield draft({ op: 'members' }, [misnamed, NOTHING], 'propertyNames');
  }
  const dependency = (name: string, then: Term): Term =>
    draft({ op: 'if' }, [objectWith(name), then, ANYTHING], `${JSON.stringify(name)} is present`);
  for (const [name, needed] of Object.entries(schema.dependentRequired ?? {})) {
    yield* needed.map((other) => dependency(name, draft({ op: 'required', name: other })));
  }
  for (const [name, then] of Object.entries(schema.dependentSchemas ?? {})) {
    yield dependency(name, reader.term(then));
  }
}

export function otherNames(names: readonly string[], patterns: readonly string[]): Term {
  const matching = patterns.map((source) => draft({ op: 'pattern', source }));
  return draft({ op: 'not' }, [draft({ op: 'any' }, [draft(enumShape(names)), ...matching])]);
}

export const objectWith = (name: string): Term =>
  draft({ op: 'all' }, [draft(typeShape('object')), draft({ op: 'required', name })]);

function* arrayTerms(schema: FlatKeywords, reader: TermSource): Generator<Term> {
  const { prefixItems = [], items, contains, minContains = 1, maxContains } = schema;
  yield* prefixItems.map((item, index) => draft({ op: 'item', index }, [reader.term(item)]));
  if (items !== undefined)
    yield draft({ op: 'items', from: prefixItems.length }, [reader.term(items)]);
  if (contains === undefined) return;
  const atLeast = (least: number): Term => draft({ op: 'count', least }, [reader.term(contains)]);
  if (minContains > 0) yield atLeast(reader.count(minContains));
  if (maxContains === undefined) return;
  const tooMany = [draft(typeShape('array')), atLeast(reader.count(maxContains) + 1)];
  yield draft({ op: 'not' }, [draft({ op: 'all' }, tooMany)], 'maxContains');
}
