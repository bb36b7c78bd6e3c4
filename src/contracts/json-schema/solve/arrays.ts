import { enumShape, having, not, part, type Term } from '../model/term.ts';
import type { Value } from '../model/value.ts';
import { MAX_EXAMPLE_SIZE, type Outcome, sizeRange, type Tools, valueIn } from './facts.ts';
import type { Facts } from './judge.ts';

/** At least `count` items, from an index on, must meet a term. */
interface Demand {
  readonly from: number;
  readonly count: number;
  readonly term: Term;
}

export function solveArray(facts: Facts, tools: Tools): Outcome {
  const { met, broken } = facts;
  const demands: Demand[] = [
    ...having(broken, 'items').map((term) => ({
      from: term.from,
      count: 1,
      term: not(part(term)),
    })),
    ...having(met, 'count').map((term) => ({ from: 0, count: term.least, term: part(term) })),
  ];
  const rules = [...having(met, 'item'), ...having(met, 'items')];
  const brokenItems = having(broken, 'item');
  const limits = having(broken, 'count');
  const termsAt = (index: number): Term[] => {
    tools.budget.spend(rules.length + brokenItems.length);
    return [
      ...rules
        .filter((rule) => (rule.op === 'item' ? rule.index === index : rule.from <= index))
        .map((rule) => part(rule)),
      ...brokenItems.filter((rule) => rule.index === index).map((rule) => not(part(rule))),
      ...limits.filter(({ least }) => least === 1).map((rule) => not(part(rule))),
    ];
  };
  // From this index on, all items are under the same terms.
  const tail = [...rules, ...brokenItems].reduce(
    (end, rule) => Math.max(end, rule.op === 'item' ? rule.index + 1 : rule.from),
    0
  );

  const repeats = having(broken, 'unique').length > 0;
  let { min, max } = sizeRange(facts);
  for (const { index } of brokenItems) min = Math.max(min, index + 1);
  for (const { from, count } of demands) min = Math.max(min, from + count);
  if (repeats) min = Math.max(min, 2);
  for (let index = 0; index <= tail && index < max && min > 0; index++) {
    if (tools.solve(termsAt(index)) === 'impossible') max = index;
  }
  if (min > max) return 'impossible';

  const isWithin = (terms: Term[], outer: Term): boolean =>
    tools.solve([...terms, not(outer)]) === 'impossible';
  for (const limit of limits) {
    const forced = demands.some(
      ({ count, term }) => count >= limit.least && isWithin([term], part(limit))
    );
    if (forced || (min - tail >= limit.least && isWithin(termsAt(tail), part(limit))))
      return 'impossible';
  }

  const extras = new Map<number, Term[]>();
  for (const { from, count, term } of demands) {
    const places: number[] = [];
    const end = Math.min(
      max,
      Math.max(tail, from) + Math.min(count, MAX_EXAMPLE_SIZE) + extras.size
    );
    for (let index = from; index < end; index++) {
      if (tools.solve([...termsAt(index), term]) !== 'impossible') places.push(index);
    }
    if (places.length < Math.min(count, MAX_EXAMPLE_SIZE)) return 'impossible';
    places.sort((a, b) => +extras.has(a) - +extras.has(b));
    for (const index of places.slice(0, count)) {
      extras.set(index, [...(extras.get(index) ?? []), term]);
      min = Math.max(min, index + 1);
    }
  }
  return build(min, (index) => [...termsAt(index), ...(extras.get(index) ?? [])], facts, tools);
}

function build(
  length: number,
  termsAt: (index: number) => Term[],
  facts: Facts,
  tools: Tools
): Outcome {
  const isUnique = having(facts.met, 'unique').length > 0;
  if (length > (isUnique ? 200 : MAX_EXAMPLE_SIZE)) return 'unknown';
  const value: Value[] = [];
  for (let index = 0; index < length; index++) {
    const terms = termsAt(index);
    if (isUnique && index > 0) terms.push(not(tools.identities.make(enumShape(value))));
    const item = valueIn(tools.solve(terms));
    if (item === undefined) return 'unknown';
    value.push(item);
  }
  const last = value.at(-1);
  if (last === undefined || tools.judge.fits(facts, value) !== false) return { value };
  // A broken `uniqueItems` is what the loop leaves unmet when the items differ by their terms.
  return { value: [...value, last] };
}
