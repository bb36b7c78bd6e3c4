import type { FlatKeywords, FlatSchema } from '../../validation/schema/flat-schema.ts';
import { objectWith, otherNames, type TermSource } from './applicators.ts';
import type { Budget } from './budget.ts';
import { draft, type Term } from './term.ts';

/** A subschema that applies to the same value, and the conditions under which it counts. */
interface Source {
  readonly schema: FlatKeywords;
  readonly when: readonly Term[];
}

/** Each further condition doubles the cases. */
const MAX_CONDITIONS = 6;

/** Says `unevaluatedProperties` and `unevaluatedItems` in plainer terms. */
export function* unevaluatedOf(schema: FlatKeywords, reader: TermSource): Generator<Term> {
  const { unevaluatedProperties, unevaluatedItems, ...own } = schema;
  if (unevaluatedProperties === undefined && unevaluatedItems === undefined) return;
  const sources = sourcesOf({ schema: own, when: [] }, reader);
  if (unevaluatedProperties !== undefined) {
    yield propertiesTerm(sources, reader.term(unevaluatedProperties), reader.budget);
  }
  if (unevaluatedItems !== undefined)
    yield itemsTerm(sources, reader.term(unevaluatedItems), reader);
}

function sourcesOf(source: Source, reader: TermSource): Source[] {
  const { schema, when } = source;
  const found = [source];
  const add = (inner: FlatSchema | undefined, ...conditions: Term[]): void => {
    if (typeof inner !== 'object') return;
    const next = { schema: inner, when: [...when, ...conditions] };
    for (const deeper of reader.budget.nested(() => sourcesOf(next, reader))) found.push(deeper);
  };
  reader.budget.spend(50);
  for (const inner of reader.conjuncts(schema)) add(inner);
  for (const inner of [...(schema.anyOf ?? []), ...(schema.oneOf ?? [])])
    add(inner, reader.term(inner));
  if (schema.if !== undefined) {
    const condition = reader.term(schema.if);
    add(schema.if, condition);
    add(schema.then, condition);
    add(schema.else, draft({ op: 'not' }, [condition]));
  }
  for (const [name, inner] of Object.entries(schema.dependentSchemas ?? {}))
    add(inner, objectWith(name));
  return found;
}

function propertiesTerm(sources: Source[], value: Term, budget: Budget): Term {
  const takesAll = (schema: FlatKeywords): boolean =>
    (schema.additionalProperties ?? schema.unevaluatedProperties) !== undefined;
  const conditionsByName = new Map<string, Term[]>();
  for (const source of sources) {
    for (const name of Object.keys(source.schema.properties ?? {})) {
      conditionsByName.set(name, [...(conditionsByName.get(name) ?? []), conditionOf(source)]);
    }
  }
  const broad = sources.filter(({ schema }) => takesAll(schema) || schema.patternProperties);
  return byCases(broad, (counting) => {
    if (counting.some(takesAll)) return draft({ op: 'all' });
    budget.spend(conditionsByName.size * 20);
    const patterns = counting.flatMap((schema) => Object.keys(schema.patternProperties ?? {}));
    const unmatched = otherNames([], patterns);
    const named = [...conditionsByName]
      .filter(([, conditions]) => conditions.every(({ parts }) => parts.length > 0))
      .map(([name, conditions]) => {
        const only = draft({ op: 'not' }, [otherNames([name], [])]);
        const check = draft({ op: 'members' }, [draft({ op: 'all' }, [only, unmatched]), value]);
        return draft({ op: 'if' }, [draft({ op: 'any' }, conditions), draft({ op: 'all' }), check]);
      });
    const rest = draft({ op: 'members' }, [
      otherNames([...conditionsByName.keys()], patterns),
      value,
    ]);
    return draft({ op: 'all' }, [rest, ...named]);
  });
}

function itemsTerm(sources: Source[], value: Term, reader: TermSource): Term {
  const takesAll = (schema: FlatKeywords): boolean =>
    (schema.items ?? schema.unevaluatedItems) !== undefined;
  const relevant = sources.filter(
    ({ schema }) => takesAll(schema) || schema.prefixItems || schema.contains
  );
  return byCases(relevant, (counting) => {
    if (counting.some(takesAll)) return draft({ op: 'all' });
    reader.budget.spend(counting.length * 20);
    const allowed = [
      value,
      ...counting.flatMap(({ contains }) => (contains ? reader.term(contains) : [])),
    ];
    const from = counting.reduce(
      (most, { prefixItems = [] }) => Math.max(most, prefixItems.length),
      0
    );
    return draft({ op: 'items', from }, [
      allowed.length > 1 ? draft({ op: 'any' }, allowed) : value,
    ]);
  });
}

const conditionOf = ({ when }: Source): Term => draft({ op: 'all' }, [...when]);

/** One case for each set of sources that may count together. */
function byCases(sources: Source[], termFor: (counting: FlatKeywords[]) => Term): Term {
  const certain = sources.filter(({ when }) => when.length === 0).map(({ schema }) => schema);
  const uncertain = sources.filter(({ when }) => when.length > 0);
  if (uncertain.length > MAX_CONDITIONS) {
    // What counts for a set of sources follows from what counts for each, so these parts define it.
    const each = uncertain.flatMap((source) => [conditionOf(source), termFor([source.schema])]);
    return draft({ op: 'opaque', key: 'unevaluated' }, [termFor(certain), ...each], 'unevaluated*');
  }
  const split = (counting: FlatKeywords[], [first, ...rest]: Source[]): Term =>
    first
      ? draft({ op: 'if' }, [
          conditionOf(first),
          split([...counting, first.schema], rest),
          split(counting, rest),
        ])
      : termFor(counting);
  return split(certain, uncertain);
}
