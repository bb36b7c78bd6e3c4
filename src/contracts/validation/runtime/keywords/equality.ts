import { eachChild, endOfValue, holds } from '../../../../canonical/walk.ts';
import type { Effort } from '../effort.ts';
import type { CheckContext } from '../program.ts';
import { fault, isObject, type Keyword } from '../program.ts';
import { isView, jsonOf, namesOf } from '../windowed.ts';

const STEPS_PER_VALUE = 8;
/** A large array is searched for equal items in passes over about so many, to bound the table. */
const ITEMS_PER_PASS = 2 ** 20;

type Pair = [earlier: number, later: number];

export const among: Keyword<{ keyword: 'enum' | 'const'; values: readonly unknown[] }> = (
  { keyword, values },
  session
) => {
  const scalars = new Set(values.filter((value) => !isContainer(value)));
  const allowed = values.map((value) => spell(value, session));
  const containers = new Set(allowed.filter((text) => /^[[{]/.test(text)));
  const faults = [{ instancePath: '', keyword, params: { allowed } }];
  const isAmongContainers = (value: object): boolean =>
    isView(value)
      ? values.some((each) => equals(each, value, session.effort))
      : containers.has(spell(value, session));
  return (value) => {
    const isAllowed = isContainer(value)
      ? containers.size > 0 && isAmongContainers(value)
      : scalars.has(value);
    return isAllowed ? undefined : faults;
  };
};

export const uniqueItems: Keyword<true> = (_, session) => (value) => {
  if (!Array.isArray(value) || value.length < 2) return undefined;
  const json = jsonOf(value);
  const pair = json ? equalItemsIn(json, value.length, session.effort) : equalItems(value, session);
  return pair && [fault('uniqueItems', `must have no equal items, but ${pair.join(' and ')} are`)];
};

function equalItems(items: unknown[], session: CheckContext): Pair | undefined {
  const seen = new Map<string, number>();
  for (let index = 0; index < items.length; index++) {
    const text = spell(items[index], session);
    const earlier = seen.get(text);
    if (earlier !== undefined) return [earlier, index];
    seen.set(text, index);
  }
  return undefined;
}

/** Equal values have equal canonical bytes, so a hash table of offsets finds them with no parse. */
function equalItemsIn(json: Uint8Array, count: number, effort: Effort): Pair | undefined {
  const passes = Math.ceil(count / ITEMS_PER_PASS);
  const starts = new Uint32Array(2 * Math.ceil(count / passes) + 1);
  let pair: Pair | undefined;
  for (let pass = 0; pass < passes && !pair; pass++) {
    effort.spend(json.length >> 2);
    eachChild(json, 0, (start, _, __, index) => {
      const end = endOfValue(json, start);
      const hash = hashOf(json, start, end);
      if (hash % passes !== pass) return end;
      let slot = Math.floor(hash / passes) % starts.length;
      for (; starts[slot] !== 0; slot = (slot + 1) % starts.length) {
        const other = starts[slot] as number;
        const otherEnd = endOfValue(json, other);
        effort.spend(1 + ((otherEnd - other) >> 3));
        if (otherEnd - other !== end - start) continue;
        if (!holds(json, other, otherEnd, json.subarray(start, end))) continue;
        pair = [indexAt(json, other), index];
        return json.length;
      }
      starts[slot] = start;
      return end;
    });
    starts.fill(0);
  }
  return pair;
}

function indexAt(json: Uint8Array, offset: number): number {
  let found = 0;
  eachChild(json, 0, (start, _, __, index) => {
    found = index;
    return start === offset ? json.length : endOfValue(json, start);
  });
  return found;
}

function hashOf(json: Uint8Array, start: number, end: number): number {
  let hash = 1;
  for (let at = start; at < end; at++) {
    hash = Math.imul(hash ^ (hash >>> 15) ^ (json[at] as number), 0x9e3779b1);
  }
  return (hash ^ (hash >>> 16)) >>> 1;
}

function isContainer(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** Reads no more of a large value than the schema's own holds. */
function equals(own: unknown, value: unknown, effort: Effort): boolean {
  effort.spend(STEPS_PER_VALUE);
  if (Array.isArray(own)) {
    const isAsLong = Array.isArray(value) && value.length === own.length;
    return isAsLong && own.every((item, index) => equals(item, value[index], effort));
  }
  if (!isObject(own) || !isObject(value)) return own === value;
  let count = 0;
  for (const name of namesOf(value)) {
    if (!Object.hasOwn(own, name) || !equals(own[name], value[name], effort)) return false;
    count++;
  }
  return count === Object.keys(own).length;
}

/** JSON text that is equal exactly for equal values. */
function spell(value: unknown, session: CheckContext): string {
  session.effort.spend(STEPS_PER_VALUE);
  if (Array.isArray(value)) return `[${value.map((item) => spell(item, session)).join()}]`;
  if (isObject(value)) {
    const names = Object.keys(value).sort();
    return `{${names.map((name) => `${spell(name, session)}:${spell(value[name], session)}`).join()}}`;
  }
  const text = typeof value === 'number' ? session.numbers.textOf(value) : JSON.stringify(value);
  session.effort.spend(text.length >> 2);
  return text;
}
