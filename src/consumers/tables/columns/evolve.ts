import { isDeepStrictEqual } from 'node:util';
import type { Declared, Hints } from './contract.ts';
import { type Kind, MAX_DEPTH, NUMBER_TYPES, Profile, survey } from './profile.ts';
import {
  type DataType,
  DECIMAL,
  type Field,
  MAX_COLUMNS,
  ownColumnsOf,
  type Schema,
} from './schema.ts';

/** Synapse stops at 128 characters a name. */
const MAX_NAME_LENGTH = 100;
/** Fewer objects of one shape may well be fields, such as `billing` and `shipping`. */
const MIN_LIKE_MEMBERS = 8;
/** A map in the place of fewer, such as GitHub's `_links`, would change a type and free little. */
const MIN_FREED_COLUMNS = MAX_COLUMNS / 10;
const UNDECIDED: DataType = { kind: 'json', isUndecided: true };

export interface Evolved {
  /** The same object if nothing changes. */
  readonly schema: Schema;
  /**
   * Files of the old schema would be wrong under this one. Their rows may hold values that only the
   * new types bring into view, so evolve the schema over them too before they are written again.
   */
  readonly needsRewrite: boolean;
}

/** The schema that has a column for each field of the contract and of these records. */
export function evolve(
  schema: Schema,
  records: readonly { json: Uint8Array }[],
  { declared, former, isFlat = false, keyed }: Hints
): Evolved {
  const isReshaped = (schema.isFlat ?? false) !== isFlat;
  const isRekeyed = !isDeepStrictEqual(schema.keyed, keyed);
  const root = new Profile(0);
  root.kind = 'object';
  if (!isReshaped) addFields(root, schema.fields);
  const existing = new Set(everyMember(root));
  do {
    if (declared && !declare(root, declared, isFlat)) {
      // The levels that only the data shows get the contract's types too.
      survey(root, records);
      declare(root, declared, isFlat);
    }
    survey(root, records);
  } while (makeRoom(root, isFlat));
  if (former && (former.isFlat ?? false) === isFlat) recallNames(root, former.fields);

  const own = ownColumnsOf({ keyed }).map(({ name }) => name);
  // A field such as `_deleted` gives up its name when the stream gets a key.
  for (const member of isFlat ? everyMember(root, true) : root.members.values()) {
    if (own.includes(folded(member.name ?? ''))) member.name = undefined;
  }

  const builder = new Builder(admit(root, existing, isFlat), isFlat, own);
  const fields = builder.fieldsOf(root, isReshaped ? [] : schema.fields);
  if (!isReshaped && !isRekeyed && isDeepStrictEqual(fields, schema.fields)) {
    return { schema, needsRewrite: false };
  }
  const needsRewrite = isReshaped ? schema.fields.length > 0 : !extend(fields, schema.fields);
  return {
    schema: { fields, ...(isFlat && { isFlat }), ...(keyed && { keyed }) },
    needsRewrite: needsRewrite || isRekeyed,
  };
}

function addFields(parent: Profile, fields: readonly Field[]): void {
  for (const { name, type, keys } of fields) {
    let profile = parent;
    for (const key of keys) {
      profile.kind = 'object';
      profile = profile.member(key);
    }
    profile.name = name;
    addType(profile, type);
  }
}

function addType(profile: Profile, type: DataType): void {
  if (type.kind === 'json' && type.isUndecided) return;
  profile.width = Math.max(0, NUMBER_TYPES.indexOf(type.kind as 'long'));
  profile.kind = kindOf(type.kind);
  if (type.kind === 'struct') addFields(profile, type.fields);
  else if (type.kind === 'list') {
    profile.elements = new Profile(profile.depth + 1);
    addType(profile.elements, type.element);
  } else if (type.kind === 'map' && !isDeepStrictEqual(type.value, UNDECIDED)) {
    addType(profile.becomeMap(), type.value);
  }
}

function kindOf(type: DataType['kind']): Kind {
  if (type === 'long' || type === 'decimal' || type === 'double') return 'number';
  return type === 'struct' || type === 'map' ? 'object' : type;
}

/** Gives the contract's types to the profiles. False if some have to wait for the data. */
function declare(root: Profile, contract: Declared, isFlat: boolean): boolean {
  let isWhole = true;
  // Level by level, so that a contract with too many fields loses its deepest.
  const queue: [Profile, Declared, readonly object[]][] = [[root, contract, []]];
  for (const [profile, { type, source, members, children }, above] of queue) {
    // A flat table holds a map as JSON, and an object with no named members may be one.
    const isFlatMap = isFlat && profile.kind === 'json' && type === 'struct' && members.size === 0;
    if (type !== undefined && profile.depth > 0 && !isFlatMap) retype(profile, type);
    if (members.size > 0 || children) {
      // With no `type`, its members and items apply once the data shows an object or a list.
      profile.kind ??= profile.kindToTake({ keepsMix: profile.key.length === 0 });
      isWhole &&= profile.kind !== undefined;
    }
    // A type that contains itself gets as many levels as the data has.
    const isRecursive = above.includes(source);
    const path = [...above, source];
    if (profile.depth >= MAX_DEPTH) continue;
    if (profile.kind === 'list' && children) {
      profile.elements ??= new Profile(profile.depth + 1);
      queue.push([profile.elements, children(), path]);
    } else if (type === 'map' && children && profile.depth > 0) {
      queue.push([profile.values ?? profile.becomeMap(), children(), path]);
    } else if (profile.kind === 'object' && members.size > 0) {
      profile.hasDeclaredMembers = true;
      profile.values = undefined;
      for (const [key, member] of members) {
        const isWanted = !isRecursive && queue.length < 2 * MAX_COLUMNS;
        if (isWanted || profile.members.has(key)) queue.push([profile.member(key), member(), path]);
        else isWhole = false;
      }
    }
  }
  return isWhole;
}

/** Numbers never narrow: older rows may need the width. */
function retype(profile: Profile, type: DataType['kind']): void {
  const kind = kindOf(type);
  if (kind !== profile.kind) {
    profile.forgetMembers();
    Object.assign(profile, { kind, width: 0, values: undefined, elements: undefined });
  }
  profile.width = Math.max(profile.width, NUMBER_TYPES.indexOf(type as 'long'));
}

/** Level by level. A flat table has no columns inside its lists and maps. */
function* everyMember(root: Profile, isFlat = false): Generator<Profile> {
  const queue = [root];
  for (const profile of queue) {
    const kind = profile.kindToTake({ keepsMix: profile.key.length === 0 });
    const child = kind === 'list' ? profile.elements : kind === 'object' && profile.values;
    if (child && !isFlat) queue.push(child);
    if (kind !== 'object') continue;
    for (const member of profile.members.values()) {
      queue.push(member);
      yield member;
    }
  }
}

/**
 * When there are more fields than columns, makes maps of the objects that hold many like values. They
 * would take the columns of all later fields long before they had members enough to count as maps.
 */
function makeRoom(root: Profile, isFlat: boolean): boolean {
  const all = [...everyMember(root, isFlat)].filter((each) => each.kindToTake({ keepsMix: false }));
  if (all.length <= MAX_COLUMNS) return false;
  const maps = all
    .flatMap((member) => [member, member.values, member.elements])
    .filter((each) => each !== undefined)
    .filter((each) => isRepetitive(each) && [...everyMember(each)].length >= MIN_FREED_COLUMNS);
  for (const profile of maps) profile.becomeMap();
  return maps.length > 0;
}

/** Whether its members are all objects, or lists of them, that mostly share their keys. */
function isRepetitive({ members, hasDeclaredMembers }: Profile): boolean {
  if (hasDeclaredMembers || members.size < MIN_LIKE_MEMBERS) return false;
  const keysOfEach = [...members.values()]
    .filter((member) => member.kindToTake({ keepsMix: false }))
    .map((member) => [...(member.elements ?? member).members.keys()]);
  const keys = keysOfEach.flat();
  const isEachNested = keysOfEach.every(({ length }) => length > 0);
  return isEachNested && keys.length > new Set(keys).size * (MIN_LIKE_MEMBERS / 2);
}

function recallNames(parent: Profile | undefined, fields: readonly Field[]): void {
  for (const { name, type, keys } of fields) {
    let profile = keys.reduce((above, key) => above?.members.get(key), parent);
    if (profile) profile.formerName = name;
    let inner = type;
    while (inner.kind === 'list' || inner.kind === 'map') {
      profile = inner.kind === 'list' ? profile?.elements : profile?.values;
      inner = inner.kind === 'list' ? inner.element : inner.value;
    }
    if (inner.kind === 'struct') recallNames(profile, inner.fields);
  }
}

/** The members that get a column: those that have one, and then the least deep that have a value. */
function admit(root: Profile, existing: ReadonlySet<Profile>, isFlat: boolean): Set<Profile> {
  const all = [...everyMember(root, isFlat)];
  const admitted = new Set(all.filter((member) => existing.has(member)));
  for (const member of all) {
    if (admitted.size < MAX_COLUMNS && member.kindToTake({ keepsMix: false })) admitted.add(member);
  }
  return admitted;
}

class Builder {
  constructor(
    readonly admitted: ReadonlySet<Profile>,
    readonly isFlat: boolean,
    readonly own: readonly string[]
  ) {}

  /** Columns keep their names and their order, and new ones follow. */
  fieldsOf(parent: Profile, before: readonly Field[] = []): Field[] {
    const leaves = [...this.#leaves(parent, [])];
    const order = new Map(before.map(({ name }, index) => [name, index]));
    const placeOf = ({ profile }: (typeof leaves)[number]): number =>
      profile.name === undefined ? leaves.length + before.length : (order.get(profile.name) ?? 0);
    const own = parent.depth === 0 ? this.own : [];
    const named = leaves.flatMap(({ profile }) => profile.name ?? []);
    const taken = new Set([...own, ...named].map(folded));
    // A key that can keep its name comes before one that would be renamed to it.
    const isAltered = ({ keys }: { keys: string[] }): number =>
      Number(plainName(keys.join('_')) !== keys[0]);
    leaves.sort((a, b) => placeOf(a) - placeOf(b));
    for (const { profile } of leaves) {
      if (profile.formerName !== undefined) profile.name ??= takeName(profile.formerName, taken);
    }
    for (const { profile, keys } of leaves.toSorted((a, b) => isAltered(a) - isAltered(b))) {
      profile.name ??= takeName(plainName(keys.join('_')), taken);
    }
    return leaves.map(({ profile, keys }) => ({
      name: profile.name as string,
      type: this.#typeOf(profile, false),
      keys,
    }));
  }

  *#leaves(parent: Profile, path: string[]): Generator<{ profile: Profile; keys: string[] }> {
    for (const [key, profile] of parent.members) {
      if (!this.admitted.has(profile)) continue;
      const keys = [...path, key];
      if (this.isFlat && this.#isStruct(profile, false)) yield* this.#leaves(profile, keys);
      else yield { profile, keys };
    }
  }

  #isStruct(profile: Profile, keepsMix: boolean): boolean {
    if (profile.kindToTake({ keepsMix }) !== 'object') return false;
    return [...profile.members.values()].some((member) => this.admitted.has(member));
  }

  #typeOf(profile: Profile | undefined, keepsMix: boolean): DataType {
    const kind = profile?.kindToTake({ keepsMix });
    if (profile === undefined || kind === undefined) return UNDECIDED;
    if (kind === 'number') {
      const width = NUMBER_TYPES[profile.width] ?? 'double';
      return width === 'decimal' ? DECIMAL : { kind: width };
    }
    if (kind !== 'list' && kind !== 'object') return { kind };
    if (this.#isStruct(profile, keepsMix))
      return { kind: 'struct', fields: this.fieldsOf(profile) };
    if (profile.depth >= MAX_DEPTH) return { kind: 'json' };
    if (this.isFlat) return kind === 'list' || profile.values ? { kind: 'json' } : UNDECIDED;
    if (kind === 'list') return { kind: 'list', element: this.#typeOf(profile.elements, true) };
    // Delta has no struct without fields, so an object that has shown none is a map for now.
    return { kind: 'map', value: this.#typeOf(profile.values, true) };
  }
}

/** Whether a file with the old fields reads right: an engine fills a field that it lacks with null. */
export function extend(fields: readonly Field[], old: readonly Field[]): boolean {
  const byName = new Map(fields.map((field) => [field.name, field]));
  return old.every(({ name, type, keys }) => {
    const field = byName.get(name);
    return field && isDeepStrictEqual(field.keys, keys) && extendsType(field.type, type);
  });
}

function extendsType(type: DataType, old: DataType): boolean {
  if (type.kind === 'struct' && old.kind === 'struct') return extend(type.fields, old.fields);
  if (type.kind === 'list' && old.kind === 'list') return extendsType(type.element, old.element);
  if (type.kind === 'map' && old.kind === 'map') return extendsType(type.value, old.value);
  return type.kind === 'json' ? old.kind === 'json' : isDeepStrictEqual(type, old);
}

function takeName(base: string, taken: Set<string>): string {
  let name = base;
  for (let count = 2; taken.has(folded(name)); count++) name = `${base}_${count}`;
  taken.add(folded(name));
  return name;
}

/** Delta refuses ` ,;{}()=` in a name, and engines read a dot as a path. */
function plainName(key: string): string {
  const characters = [...key.slice(0, 2 * MAX_NAME_LENGTH).replace(/[^\p{L}\p{M}\p{N}_]/gu, '_')];
  return characters.slice(0, MAX_NAME_LENGTH).join('') || '_';
}

/** The engines do not tell letter case apart. */
function folded(name: string): string {
  return name.toUpperCase().toLowerCase();
}
