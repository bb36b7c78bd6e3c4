// What a place in the records holds: the type that its column has, or else the kinds seen there.

import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from '../../../canonical/ascii.ts';
import {
  eachChild,
  endOfString,
  endOfValue,
  holds,
  spelled,
  textOf,
} from '../../../canonical/walk.ts';
import { decimalAt, doubleAt, longAt, timestampAt } from './cells.ts';
import { DECIMAL, MAX_COLUMNS } from './schema.ts';

/** Each holds all values of those before it, the last as nearly as a double can. */
export const NUMBER_TYPES = ['long', 'decimal', 'double'] as const;

/** Where as many values of two kinds were seen, the earlier is taken. */
const KINDS = ['number', 'timestamp', 'boolean', 'object', 'list', 'string'] as const;
export type Kind = (typeof KINDS)[number] | 'date' | 'json';

/** Engines slow down on deeper columns, so what lies below is JSON text. */
export const MAX_DEPTH = 12;
/** GitHub's `repository` has about a hundred members. An object with more than these is a map. */
const MAX_MEMBERS = 200;
/** Of one survey. Those that are only ever null count too. */
const MAX_PROFILES = 10 * MAX_COLUMNS;
/** A number, a hash or UUID, a date, an address or a URL, or a vendor's id such as `cus_N4f8`. */
const DATA_KEY =
  /^(\d+|[\da-f-]{16,}|\d{4}-\d\d.*|\d+(\.\d+){2,}|.+@.+\..+|https?:\/\/.*|[a-z]{2,8}_(?=\w*\d\w*\d)(?=\w*[A-Z])[a-zA-Z\d]{12,})$/;
const SHORT_INTEGER_BYTES = 18;

export class Profile {
  /** Undefined until a column or a contract settles it. */
  kind: Kind | undefined;
  /** An index into `NUMBER_TYPES`. */
  width = 0;
  /** Its column's name, if it has one. */
  name: string | undefined;
  /** Its column's name before the columns were derived anew. */
  formerName: string | undefined;
  /** The contract names its members, so it never becomes a map. */
  hasDeclaredMembers = false;
  readonly members = new Map<string, Profile>();
  /** Of an object that is used as a map. */
  values: Profile | undefined;
  elements: Profile | undefined;
  readonly seen = { number: 0, timestamp: 0, boolean: 0, object: 0, list: 0, string: 0 };
  /** Keys are sorted, so the member that came next last time will most likely do so again. */
  firstMember: Profile | undefined;
  nextMember: Profile | undefined;

  constructor(
    readonly depth: number,
    /** With its quotes. */
    readonly key: Uint8Array = new Uint8Array()
  ) {}

  member(key: string): Profile {
    const member = this.members.get(key) ?? new Profile(this.depth + 1, spelled(key));
    this.members.set(key, member);
    return member;
  }

  /** Forgets its members, though not the kinds that they had. */
  becomeMap(): Profile {
    const values = new Profile(this.depth + 1);
    for (const { kind } of this.members.values()) {
      if (kind) values.seen[kind === 'date' || kind === 'json' ? 'string' : kind]++;
    }
    this.forgetMembers();
    this.values = values;
    return values;
  }

  forgetMembers(): void {
    this.members.clear();
    this.firstMember = undefined;
  }

  /**
   * The commonest kind, so that a stray "n/a" does not decide. Where a mix is as likely the data's
   * shape as a flaw, as among a list's elements, it is JSON. Undefined if all were null.
   */
  kindToTake({ keepsMix }: { keepsMix: boolean }): Kind | undefined {
    const kinds = KINDS.filter((kind) => this.seen[kind] > 0);
    if (this.kind !== undefined || kinds.length === 0) return this.kind;
    if (keepsMix && kinds.length > 1) {
      return kinds.every((kind) => kind === 'string' || kind === 'timestamp') ? 'string' : 'json';
    }
    return kinds.reduce((most, kind) => (this.seen[kind] > this.seen[most] ? kind : most));
  }
}

/** Adds what these records, each canonical and on one line, hold to the profile of their root. */
export function survey(root: Profile, records: readonly { json: Uint8Array }[]): void {
  const walk = new Survey();
  // When an object turns out to be a map, the values that were taken for members are read again.
  do {
    walk.hasFoundMap = false;
    for (const { json } of records) walk.value(root, json, 0);
  } while (walk.hasFoundMap);
}

class Survey {
  hasFoundMap = false;
  #profiles = 0;

  /** Gives where the value ends. */
  value(profile: Profile, json: Uint8Array, start: number): number {
    const { kind, seen } = profile;
    const first = json[start] as number;
    if (first === QUOTE) {
      const end = endOfString(json, start);
      if (kind === undefined) {
        seen[timestampAt(json, start, end) === undefined ? 'string' : 'timestamp']++;
      }
      return end;
    }
    if (first === OPEN_OBJECT || first === OPEN_ARRAY) {
      const own = first === OPEN_OBJECT ? 'object' : 'list';
      seen[own]++;
      if ((kind ?? own) !== own || profile.depth >= MAX_DEPTH) return endOfValue(json, start);
      if (own === 'object') return this.#object(profile, json, start);
      return this.#list(profile, json, start);
    }
    const end = endOfValue(json, start);
    // Digits and the minus sign come before all letters.
    if (first <= 0x39) {
      seen.number++;
      if ((kind ?? 'number') === 'number') widen(profile, json, start, end);
    } else if (first !== 0x6e) seen.boolean++;
    return end;
  }

  #list(profile: Profile, json: Uint8Array, start: number): number {
    if (json[start + 1] === CLOSE_ARRAY) return start + 2;
    profile.elements ??= new Profile(profile.depth + 1);
    let at = start;
    do at = this.value(profile.elements, json, at + 1);
    while (json[at] === COMMA);
    return at + 1;
  }

  #object(profile: Profile, json: Uint8Array, start: number): number {
    if (json[start + 1] === CLOSE_OBJECT) return start + 2;
    const isFirst = profile.depth > 0 && !profile.values && profile.members.size === 0;
    if (isFirst && hasDataKeys(json, start)) profile.becomeMap();
    let at = start;
    let previous: Profile | undefined;
    do {
      at++;
      let member = previous ? previous.nextMember : profile.firstMember;
      let keyEnd = at + (member?.key.length ?? 0);
      if (profile.values || !member || !holds(json, at, keyEnd, member.key)) {
        keyEnd = endOfString(json, at);
        member = profile.values ?? this.#member(profile, textOf(json.subarray(at, keyEnd)));
        if (member && member !== profile.values) {
          if (previous) previous.nextMember = member;
          else profile.firstMember = member;
        }
      }
      at = member ? this.value(member, json, keyEnd + 1) : endOfValue(json, keyEnd + 1);
      previous = member ?? previous;
    } while (json[at] === COMMA);
    return at + 1;
  }

  #member(profile: Profile, key: string): Profile | undefined {
    const known = profile.members.get(key);
    if (known) return known;
    if (profile.members.size >= MAX_MEMBERS && profile.depth > 0) {
      if (profile.hasDeclaredMembers) return undefined;
      this.hasFoundMap = true;
      this.#profiles -= profile.members.size;
      return profile.becomeMap();
    }
    return this.#profiles++ < MAX_PROFILES ? profile.member(key) : undefined;
  }
}

function widen(profile: Profile, json: Uint8Array, start: number, end: number): void {
  if (profile.width === 2) return;
  let at = start + 1;
  while (at < end && (json[at] as number) >= 0x30 && (json[at] as number) <= 0x39) at++;
  if (at === end && end - start <= SHORT_INTEGER_BYTES) return;
  if (profile.width === 0 && longAt(json, start, end) !== undefined) return;
  if (decimalAt(json, start, end, DECIMAL.precision, DECIMAL.scale) !== undefined)
    profile.width = 1;
  // No type holds a number beyond all doubles, so it is no reason to widen.
  else if (doubleAt(json, start, end) !== undefined) profile.width = 2;
}

function hasDataKeys(json: Uint8Array, start: number): boolean {
  let areAll = true;
  eachChild(json, start, (keyStart, keyEnd, valueStart) => {
    areAll &&= keyEnd - keyStart < 300 && DATA_KEY.test(textOf(json.subarray(keyStart, keyEnd)));
    return areAll ? endOfValue(json, valueStart) : json.length;
  });
  return areAll;
}
