import { pointerTo } from '../../../../canonical/pointer.ts';
import type { CheckContext } from '../program.ts';
import { type Cover, type Fault, type Faults, fault, isObject, type Keyword } from '../program.ts';
import { namesOf } from '../windowed.ts';

/** The schema that holds the keyword, and the keyword's own schema unless that is `false`. */
interface Unevaluated {
  readonly holder: number;
  readonly call?: number;
}

/** What sets properties apart from items. */
interface Members<Key extends string | number> {
  readonly keyword: string;
  /** The keyword that evaluates all that its siblings leave. */
  readonly rest: string;
  readonly appliesTo: (value: unknown) => boolean;
  readonly keysOf: (value: never) => Iterable<Key>;
  readonly isCovered: (cover: Cover, key: Key, member: unknown, session: CheckContext) => boolean;
}

export const unevaluatedProperties = unevaluated<string>({
  keyword: 'unevaluatedProperties',
  rest: 'additionalProperties',
  appliesTo: isObject,
  keysOf: namesOf,
  isCovered: ({ names, patterns }, name, _, session) =>
    names.includes(name) || patterns.some((source) => session.pattern(source).test(name)),
});

export const unevaluatedItems = unevaluated<number>({
  keyword: 'unevaluatedItems',
  rest: 'items',
  appliesTo: Array.isArray,
  keysOf: (items: unknown[]) => items.keys(),
  isCovered: ({ prefix, contains }, index, item, session) =>
    index < prefix || (contains !== undefined && !session.unit(contains)(item)),
});

function unevaluated<Key extends string | number>(members: Members<Key>): Keyword<Unevaluated> {
  const { keyword, rest } = members;
  const unexpected = [fault(keyword, 'is not allowed')];
  return ({ holder, call }, session, unitOf) => {
    const check = call === undefined ? (): Faults => unexpected : session.unit(unitOf(call));
    return (value) => {
      if (!members.appliesTo(value)) return undefined;
      const covers = coversOf(value, unitOf(holder), session);
      const coversAll = (cover: Cover, index: number): boolean =>
        cover.rest.includes(rest) || (index > 0 && cover.rest.includes(keyword));
      if (covers.some(coversAll)) return undefined;

      let faults: Fault[] | null = null;
      for (const key of members.keysOf(value as never)) {
        session.effort.spend(covers.length);
        const member = (value as Record<Key, unknown>)[key];
        if (covers.some((cover) => members.isCovered(cover, key, member, session))) continue;
        const found = check(member);
        if (found) faults = session.add(faults, found, pointerTo(key));
        if (faults && faults.length >= session.limit) break;
      }
      return faults ?? undefined;
    };
  };
}

/** The holder's cover, then that of every schema which applies to the same value and passes. */
function coversOf(value: unknown, holder: number, session: CheckContext): Cover[] {
  const passes = (unit: number): boolean => !session.unit(unit)(value);
  const covers: Cover[] = [];
  const units = new Set([holder]);
  for (const unit of units) {
    session.effort.spend(4);
    const cover = session.program.units[unit]?.cover as Cover;
    const { always, branches, condition, dependents } = cover;
    covers.push(cover);
    for (const next of [...always, ...branches.filter(passes)]) units.add(next);
    if (condition && passes(condition[0])) units.add(condition[0]).add(condition[1]);
    else if (condition) units.add(condition[2]);
    for (const [name, next] of dependents) {
      if (isObject(value) && Object.hasOwn(value, name)) units.add(next);
    }
  }
  return covers;
}
