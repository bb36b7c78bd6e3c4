import { pointerTo } from '../../../../canonical/pointer.ts';
import { messageOf } from '../messages.ts';
import { type Fault, type Faults, fault, isObject, type Keyword } from '../program.ts';
import { namesOf } from '../windowed.ts';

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

/** Of the faults of all alternatives, those of the one that the sender most likely meant. */
function closestBranch(failures: readonly Faults[], summary: Fault): Faults {
  const ofRightType = failures.filter((faults) => !faults.some(isWrongType));
  if (ofRightType.length === 0) {
    const types = failures.flatMap((faults) => faults.find(isWrongType)?.params.type ?? []);
    return [{ instancePath: '', keyword: 'type', params: { type: [...new Set(types)] } }];
  }
  if (ofRightType.length === 1) return ofRightType[0] as Faults;

  const ofRightTag = ofRightType.filter((faults) => !faults.some(isWrongTag));
  if (ofRightTag.length === 1) return ofRightTag[0] as Faults;
  const unknownTag = ofRightTag.length === 0 ? sharedTagFault(ofRightType) : undefined;
  if (unknownTag) return [unknownTag];

  const candidates = ofRightTag.length > 0 ? ofRightTag : ofRightType;
  return [summary, ...candidates.reduce((best, next) => (next.length < best.length ? next : best))];
}

function isWrongType({ keyword, instancePath }: Fault): boolean {
  return keyword === 'type' && instancePath === '';
}

/** A tag is the value itself, or one of its properties, when only listed values are allowed. */
function isWrongTag({ params, instancePath }: Fault): boolean {
  return params.allowed !== undefined && instancePath.lastIndexOf('/') <= 0;
}

function sharedTagFault(failures: readonly Faults[]): Fault | undefined {
  for (const { instancePath } of failures[0]?.filter(isWrongTag) ?? []) {
    const lists = failures.map(
      (faults) =>
        faults.find((f) => isWrongTag(f) && f.instancePath === instancePath)?.params.allowed
    );
    if (lists.every((list) => list !== undefined)) {
      return { instancePath, keyword: 'enum', params: { allowed: [...new Set(lists.flat())] } };
    }
  }
  return undefined;
}
