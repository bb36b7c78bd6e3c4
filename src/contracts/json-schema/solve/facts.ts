import type { Budget } from '../model/budget.ts';
import type { Identities } from '../model/identities.ts';
import { having, type Term } from '../model/term.ts';
import type { Value } from '../model/value.ts';
import type { Facts, Judge } from './judge.ts';

/**
 * `impossible` is a proof that no value fits. Anything else is a best attempt: a value that
 * probably fits, or `unknown`. So a gap in the reasoning can refuse a change, but never allow one.
 */
export type Outcome = { readonly value: Value } | 'unknown' | 'impossible';

export const valueIn = (outcome: Outcome): Value | undefined =>
  typeof outcome === 'string' ? undefined : outcome.value;

export interface Tools {
  readonly budget: Budget;
  readonly identities: Identities;
  readonly judge: Judge;
  /** Looks for a value that meets all the terms. */
  solve(terms: readonly Term[]): Outcome;
}

/** No example is built with more characters, items or properties. */
export const MAX_EXAMPLE_SIZE = 5000;

export function sizeRange({ met, broken }: Facts): { min: number; max: number } {
  let [min, max] = [0, Number.POSITIVE_INFINITY];
  for (const { side, limit } of having(met, 'size')) {
    if (side === 'min') min = Math.max(min, limit);
    else max = Math.min(max, limit);
  }
  for (const { side, limit } of having(broken, 'size')) {
    if (side === 'max') min = Math.max(min, limit + 1);
    else max = Math.min(max, limit - 1);
  }
  return { min, max };
}

export const excludedBy = ({ broken }: Facts): Value[] =>
  having(broken, 'enum').flatMap(({ values }) => [...values.values()]);
