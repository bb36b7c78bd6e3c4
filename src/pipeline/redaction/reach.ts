import { tokensOf } from '../../canonical/pointer.ts';
import type { StreamSettings } from '../../operations/config/schema.ts';
import { foldedName, identityOf, Matcher, type Rule } from './matcher.ts';

// One record can reach a stream in several shapes, and a pointer is written for only one of them.

export type MappedFields = NonNullable<StreamSettings['mapping']>['fields'];

/**
 * Adds the places that a mapping takes sensitive fields from: a request may go unmapped, and a
 * mapping keeps the object around a nested source. A field that the mapping fills anew holds other data.
 */
export function withSources(rules: Rule[], fields: MappedFields = {}, isTable: boolean): Rule[] {
  const spelling = (name = ''): string => (isTable ? foldedName(name) : name);
  const moves = Object.entries(fields)
    .map(([name, given]) => {
      const from = typeof given === 'string' ? given : (given.from ?? name);
      return { name, from: !isTable && from.startsWith('/') ? tokensOf(from) : [from] };
    })
    .filter(({ name, from }) => from.length > 1 || spelling(from[0]) !== spelling(name));
  const refilled = new Set(moves.map(({ name }) => spelling(name)));
  const root = Matcher.of(rules, isTable);
  const sources = moves
    .filter(({ from }) => from.length > 1 || !refilled.has(spelling(from[0])))
    .flatMap(({ name, from }) => {
      // A rule for any level is there already. Its copy would look like one that a move could lose.
      const there = new Set(root.at(from)?.rules.map(identityOf));
      const lacking = root.at([name])?.rules.filter((rule) => !there.has(identityOf(rule))) ?? [];
      return lacking.map((rule) => under(from, rule));
    });
  return [...rules, ...sources];
}

/** For a value that is an array, whose elements a batch would take for records. */
export function withElements(rules: Rule[]): Rule[] {
  const byName = rules.filter(({ tokens: [first = ''] }) => !/^(\d+|\*\*?)$/.test(first));
  return [...rules, ...byName.map((rule) => under(['*'], rule))];
}

/** What `withSources` adds inside an array's elements, for the pointers that start at an index. */
export function sourcesInItems(rules: Rule[], fields: MappedFields): Rule[] {
  return elementsIn(rules).flatMap((element) => {
    const own = rules
      .filter(({ tokens }) => tokens[0] === element)
      .map((rule) => ({ ...rule, tokens: rule.tokens.slice(1) }));
    const added = withSources(own, fields, false).slice(own.length);
    return added.map((rule) => under([element], rule));
  });
}

/** The elements of an array that these rules tell apart: any, and each one named by its index. */
export function elementsIn(rules: readonly Rule[]): string[] {
  const firsts = rules.map(({ tokens: [first = ''] }) => first);
  return ['*', ...new Set(firsts.filter((first) => /^\d+$/.test(first)))];
}

function under(place: readonly string[], rule: Rule): Rule {
  return { ...rule, tokens: [...place, ...rule.tokens] };
}
