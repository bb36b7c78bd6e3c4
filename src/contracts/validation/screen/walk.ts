import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from '../../../canonical/ascii.ts';
import { charactersIn } from '../../../canonical/walk.ts';
import type { ExactNumbers } from '../runtime/exact-numbers.ts';
import { type Reader, type Spelling, UNREAD } from './reader.ts';
import {
  type Items,
  KINDS,
  type Logic,
  type Member,
  type Members,
  type Shape,
  shapeFor,
} from './shape.ts';

/** The value has passed so far, and nothing has had to find its end. */
const UNSEEN = 0;

const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const COLON = 0x3a;
const LETTER_E = 0x65;
const LETTER_F = 0x66;
const LETTER_N = 0x6e;
const LETTER_T = 0x74;
/** So many digits make a double that stands for exactly them. */
const EXACT_DIGITS = 15;
/** A character takes at most so many bytes, as a pair of escapes. */
const CHARACTER_BYTES = 12;

/** Judges values by their bytes. Each method gives where the value ends or, if it fails, the
 * complement of how far it read. */
export class Walk {
  constructor(
    private readonly reader: Reader,
    private readonly numbers: ExactNumbers
  ) {}

  value(shape: Shape, start: number): number {
    const byte = this.reader.json[start] as number;
    let end: number;
    if (byte === QUOTE) end = this.#string(shape, start);
    else if (byte <= NINE) end = this.#number(shape, start);
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) return this.#container(shape, start);
    else end = wordEnd(shape, start, byte);
    return end < 0 || shape.logic === undefined ? end : this.#logic(shape.logic, start, end);
  }

  #string(shape: Shape, start: number): number {
    if (!(shape.kinds & KINDS.string)) return ~start;
    const { reader } = this;
    const { minLength, maxLength, listed, pattern } = shape;
    for (let index = 0; listed !== undefined && index < listed.length; index++) {
      const each = listed[index] as Spelling;
      if (reader.holds(start, each)) return start + each.size;
    }
    const end = reader.endOfString(start);
    const size = end - start - 2;
    const isSure =
      reader.isVerbatim || (size <= maxLength && size > (minLength - 1) * CHARACTER_BYTES);
    const length = isSure ? size : charactersIn(reader.json, start, end);
    if (length < minLength || length > maxLength) return ~end;
    if (shape.checks !== undefined && !passes(shape, reader.stringAt(start, end))) return ~end;
    if (pattern === undefined) return end;
    const matches = reader.isVerbatim
      ? pattern.testAscii(reader.json, start + 1, end - 1)
      : undefined;
    return (matches ?? pattern.test(reader.stringAt(start, end))) ? end : ~end;
  }

  #number(shape: Shape, start: number): number {
    if (!(shape.kinds & KINDS.number)) return ~start;
    const { json } = this.reader;
    const first = json[start] === MINUS ? start + 1 : start;
    let end = first;
    let digits = 0;
    let scale = 0;
    for (; end < json.length; end++) {
      const byte = json[end] as number;
      if (byte === POINT) scale = 1;
      else if (byte < ZERO || byte > NINE) break;
      else {
        digits = digits * 10 + (byte - ZERO);
        scale *= 10;
      }
    }
    if (end === first) throw UNREAD;
    const hasExponent = end < json.length && ((json[end] as number) | 0x20) === LETTER_E;
    if (hasExponent) for (end += 2; isDigit(json[end] as number); ) end++;
    const isExact = !hasExponent && end - first <= EXACT_DIGITS;

    const takesFractions = (shape.kinds & KINDS.number) === KINDS.number;
    const isOfKind = takesFractions || (scale === 0 && !hasExponent);
    if (isOfKind && shape.checks === undefined) return end;
    const size = scale === 0 ? digits : digits / scale;
    const value = first > start ? -size : size;
    if (isOfKind && isExact && value > shape.low && value < shape.high) return end;
    const exact = isExact ? value : this.#parse(start, end);
    return (takesFractions || Number.isInteger(exact)) && passes(shape, exact) ? end : ~end;
  }

  #container(shape: Shape, start: number): number {
    const isObject = this.reader.json[start] === OPEN_OBJECT;
    if (!(shape.kinds & (isObject ? KINDS.object : KINDS.array))) return ~start;
    let end = UNSEEN;
    if (isObject && shape.members) end = this.#members(shape.members, start);
    else if (!isObject && shape.items) end = this.#items(shape.items, start);
    if (end >= 0 && shape.logic) end = this.#logic(shape.logic, start, end);
    if (end === UNSEEN) end = this.reader.endOfContainer(start);
    return end < 0 || !shape.checks || passes(shape, this.#parse(start, end)) ? end : ~end;
  }

  #members(members: Members, start: number): number {
    const { reader } = this;
    const { json } = reader;
    let previous = members.head;
    let required = 0;
    const present = members.dependents && new Set<Member>();
    let at = reader.afterSpace(start + 1);
    while (json[at] !== CLOSE_OBJECT) {
      if (members.names !== undefined && this.#branch(members.names, at) < 0) return ~at;
      let member = previous.next;
      let shape = members.others;
      if (member !== undefined && reader.holds(at, member)) at += member.size;
      else {
        const end = reader.endOfString(at);
        const name = reader.stringAt(at, end);
        member = members.byName.get(name);
        // Out of order, a member could be counted twice.
        if (json[end] !== COLON || (member && member.rank <= previous.rank)) throw UNREAD;
        if (member) previous.next = member;
        else if (members.patterned.length > 0) shape = shapeFor(name, [], members);
        at = end + 1;
      }
      if (member !== undefined) {
        previous = member;
        shape = member.shape;
        if (member.isRequired) required++;
        present?.add(member);
      }
      at = this.value(shape, reader.afterSpace(at));
      if (at < 0) return at;
      at = reader.afterSpace(json[at] === COMMA ? at + 1 : at);
    }
    if (required !== members.required) return ~at;
    return !present || this.#meetsDependents(members, present, start) ? at + 1 : ~at;
  }

  #meetsDependents({ dependents = [] }: Members, present: Set<Member>, start: number): boolean {
    this.reader.effort.spend(dependents.length);
    return dependents.every(([member, needs]) => {
      if (!present.has(member)) return true;
      if (!Array.isArray(needs)) return this.#branch(needs, start) >= 0;
      this.reader.effort.spend(needs.length);
      return needs.every((each) => present.has(each));
    });
  }

  #items({ prefix, rest, min, max, contains }: Items, start: number): number {
    const { reader } = this;
    const { json } = reader;
    let count = 0;
    let matches = 0;
    let at = reader.afterSpace(start + 1);
    for (; json[at] !== CLOSE_ARRAY; count++) {
      if (contains !== undefined && this.#branch(contains.shape, at) >= 0) matches++;
      at = this.value(count < prefix.length ? (prefix[count] as Shape) : rest, at);
      if (at < 0) return at;
      at = reader.afterSpace(json[at] === COMMA ? at + 1 : at);
    }
    if (contains && (matches < contains.min || matches > contains.max)) return ~at;
    return count >= min && count <= max ? at + 1 : ~at;
  }

  #logic({ isUnread, all, any, one, not, condition }: Logic, start: number, seen: number): number {
    if (isUnread) throw UNREAD;
    let end = seen;
    for (const shape of all) if (end >= 0) end = this.#branch(shape, start);
    if (any && end >= 0) end = this.#alternatives(any, start, false);
    if (one && end >= 0) end = this.#alternatives(one, start, true);
    if (not && end >= 0 && this.#branch(not, start) >= 0) end = ~start;
    if (condition && end >= 0) {
      end = this.#branch(condition[this.#branch(condition[0], start) < 0 ? 2 : 1], start);
    }
    return end < 0 ? Math.min(end, ~seen) : end;
  }

  #alternatives(shapes: readonly Shape[], start: number, isExclusive: boolean): number {
    let found = ~start;
    for (const shape of shapes) {
      const end = this.#branch(shape, start);
      if (end < 0) continue;
      if (!isExclusive) return end;
      if (found >= 0) return ~end;
      found = end;
    }
    return found;
  }

  /** Only through here are bytes read again, so this bounds the work. */
  #branch(shape: Shape, start: number): number {
    const end = this.value(shape, start);
    this.reader.effort.spend(1 + (((end < 0 ? ~end : end) - start) >> 3));
    return end;
  }

  #parse(start: number, end: number): unknown {
    return this.numbers.parse(this.reader.textAt(start, end));
  }
}

function wordEnd(shape: Shape, start: number, first: number): number {
  if (first !== LETTER_N && first !== LETTER_F && first !== LETTER_T) throw UNREAD;
  if (!(shape.kinds & (first === LETTER_N ? KINDS.null : KINDS.boolean))) return ~start;
  if (!passes(shape, first === LETTER_N ? null : first === LETTER_T)) return ~start;
  return start + (first === LETTER_F ? 5 : 4);
}

function passes({ checks }: Shape, value: unknown): boolean {
  if (checks) for (const check of checks) if (check(value)) return false;
  return true;
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}
