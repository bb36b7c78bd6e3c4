import { pointerTo } from '../../../../canonical/pointer.ts';
import { closestBranch } from '../branches.ts';
import { messageOf } from '../messages.ts';
import { type Fault, type Faults, fault } from '../program.ts';
import { namesOf } from '../windowed.ts';
import { isObject, type Keyword } from './keyword.ts';

export const unit: Keyword<number> = (call, session, unitOf) => session.unit(unitOf(call));

export const anyOf = alternatives('anyOf');
export const oneOf = alternatives('oneOf');

function alternatives(keyword: 'anyOf' | 'oneOf'): Keyword<readonly number[]> {
  return (calls, session, unitOf) => {
    const branches = calls.map((call) => session.unit(unitOf(call)));
    const none = fault(keyword, `must match one of the ${branches.length} alternatives`);
    const noneAlone = [none];
    const several = [fault(keyword, 'must match only one of the alternatives, but matches more')];
    return (value) => {
      const failures: Faults[] | undefined = session.limit > 1 ? [] : undefined;
      let matched = false;
      for (const branch of branches) {
        const faults = branch(value);
        if (faults) failures?.push(faults);
        else if (keyword === 'anyOf') return undefined;
        else if (matched) return several;
        else matched = true;
      }
      if (matched) return undefined;
      return failures ? closestBranch(failures, none) : noneAlone;
    };
  };
}

export const not: Keyword<number> = (call, session, unitOf) => {
  const check = session.unit(unitOf(call));
  const faults = [fault('not', 'must not match the schema under "not"')];
  return (value) => (check(value) ? undefined : faults);
};

export const conditional: Keyword<readonly number[]> = (calls, session, unitOf) => {
  const [test, passed, failed] = calls.map((call) => session.unit(unitOf(call)));
  return (value) => (test?.(value) ? failed : passed)?.(value);
};

export const contains: Keyword<{ call: number; min: number; max?: number }> = (
  { call, min, max },
  session,
  unitOf
) => {
  const check = session.unit(unitOf(call));
  const tooFew = [fault('contains', `must have at least ${min} item(s) that match "contains"`)];
  const tooMany = [fault('maxContains', `must have at most ${max} item(s) that match "contains"`)];
  return (value) => {
    if (!Array.isArray(value)) return undefined;
    let count = 0;
    for (const item of value) {
      if (max === undefined && count >= min) break;
      if (!check(item)) count++;
      if (max !== undefined && count > max) return tooMany;
    }
    return count < min ? tooFew : undefined;
  };
};

export const propertyNames: Keyword<number> = (call, session, unitOf) => {
  const check = session.unit(unitOf(call));
  return (value) => {
    if (!isObject(value)) return undefined;
    const faults: Fault[] = [];
    for (const name of namesOf(value)) {
      const found = check(name)?.[0];
      if (found)
        faults.push(fault('propertyNames', `its name ${messageOf(found)}`, pointerTo(name)));
      if (faults.length >= session.limit) break;
    }
    return faults.length > 0 ? faults : undefined;
  };
};
