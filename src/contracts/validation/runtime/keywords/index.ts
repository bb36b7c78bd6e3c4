import {
  anyOf,
  conditional,
  contains,
  not,
  oneOf,
  propertyCount,
  propertyNames,
  unit,
} from './applicators.ts';
import { among, uniqueItems } from './equality.ts';
import { bound, integerFormat, multipleOf } from './numbers.ts';
import { format, length } from './strings.ts';
import { unevaluatedItems, unevaluatedProperties } from './unevaluated.ts';

/** These replace Ajv's own where it would round, miscount, or take unbounded time or memory. */
export const keywords = {
  ...{ unit, anyOf, oneOf, not, conditional, contains, propertyNames },
  ...{ unevaluatedItems, unevaluatedProperties, propertyCount },
  ...{ among, uniqueItems, bound, multipleOf, integerFormat, format, length },
};

export type KeywordName = keyof typeof keywords;

export type KeywordUse = {
  [Name in KeywordName]: readonly [Name, Parameters<(typeof keywords)[Name]>[0]];
}[KeywordName];
