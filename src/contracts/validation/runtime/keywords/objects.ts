import { fault } from '../program.ts';
import { namesOf } from '../windowed.ts';
import { isObject, type Keyword } from './keyword.ts';

export const propertyCount: Keyword<{ min: number; max?: number }> = (
  { min, max = Number.POSITIVE_INFINITY },
  session
) => {
  const tooFew = [fault('minProperties', `must have at least ${min} properties`)];
  const tooMany = [fault('maxProperties', `must have at most ${max} properties`)];
  return (value) => {
    if (!isObject(value)) return undefined;
    let count = 0;
    for (const _ of namesOf(value)) count++;
    session.effort.spend(count);
    if (count < min) return tooFew;
    return count > max ? tooMany : undefined;
  };
};
