import { CLOSE_OBJECT, COMMA, LINE_FEED, OPEN_OBJECT } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { eachChild, endOfValue, holds, kindAt } from '../../canonical/walk.ts';

/** Below this depth, an object stands as it is. */
const MAX_MERGE_DEPTH = 8;
/** Up to so many keys, comparing their bytes is faster than making a string of one. */
const FEW_MEMBERS = 8;

/** A member's place in the JSON. Its quoted key runs from `start` to `keyEnd`. */
export interface Member {
  readonly start: number;
  readonly keyEnd: number;
  readonly valueStart: number;
  readonly end: number;
}

interface Default extends Member {
  readonly key: Uint8Array;
  /** The start of the last object that had a member of this name. */
  metIn: number;
  children: Defaults | undefined;
}

/** Members for the objects that lack them. */
export class Defaults {
  readonly members: readonly Default[];
  readonly #text: Buffer;
  readonly #byKey: Map<string, Default> | undefined;

  constructor(json: Uint8Array, members: readonly Member[]) {
    this.#text = bufferOf(json);
    this.members = members.map((each) => ({
      ...each,
      key: json.subarray(each.start, each.keyEnd),
      metIn: -1,
      children: undefined,
    }));
    if (members.length <= FEW_MEMBERS) return;
    this.#byKey = new Map(this.members.map((each) => [this.#key(each.start, each.keyEnd), each]));
  }

  static of(json: Uint8Array, objectStart: number): Defaults {
    const members: Member[] = [];
    eachChild(json, objectStart, (start, keyEnd, valueStart) => {
      const end = endOfValue(json, valueStart);
      members.push({ start, keyEnd, valueStart, end });
      return end;
    });
    return new Defaults(json, members);
  }

  find(start: number, keyEnd: number): Default | undefined {
    if (this.#byKey) return this.#byKey.get(this.#key(start, keyEnd));
    return this.members.find(({ key }) => holds(this.#text, start, keyEnd, key));
  }

  #key(start: number, end: number): string {
    return this.#text.toString('latin1', start, end);
  }
}

export interface Changes {
  /** Quoted keys of members to leave out. */
  readonly dropped: readonly Uint8Array[];
  /** Where both have an object, the two merge. Otherwise the object's own member wins. */
  readonly defaults?: Defaults | undefined;
  /** One more member, as JSON. */
  readonly added?: Uint8Array;
}

/** Copies values of a JSON text without white space to NDJSON, and changes the objects' members. */
export class ObjectWriter {
  readonly #out: Uint8Array;
  #length = 0;

  constructor(
    private readonly json: Uint8Array,
    size: number,
    private readonly changes: Changes
  ) {
    // One more, for the comma that a closing brace replaces.
    this.#out = new Uint8Array(size + 1);
  }

  /** Members are in no order: the pipeline sorts them. */
  get lines(): Uint8Array {
    return this.#out.subarray(0, this.#length);
  }

  /** Writes the value at `start`, and gives where it ends. */
  line(start: number): number {
    const { json } = this;
    let end: number;
    if (kindAt(json, start) === 'object') end = this.#object(start, this.changes, 0);
    else {
      end = endOfValue(json, start);
      this.#copy(start, end);
    }
    this.#out[this.#length++] = LINE_FEED;
    return end;
  }

  #object(start: number, { dropped, defaults, added }: Changes, depth: number): number {
    const { json } = this;
    this.#out[this.#length++] = OPEN_OBJECT;
    // Members that stay as they are go in one copy, with their commas.
    let copied = start + 1;
    const end = eachChild(json, start, (at, keyEnd, valueStart) => {
      const kind = kindAt(json, valueStart);
      const other = defaults?.find(at, keyEnd);
      // Some SDKs write a member that is not set as null.
      const isUnset = other !== undefined && depth === 0 && kind === 'null';
      const isDropped = isUnset || dropped.some((key) => holds(json, at, keyEnd, key));
      const isMet = other !== undefined && !isDropped && other.metIn !== start;
      if (isMet) other.metIn = start;
      const merges =
        isMet &&
        kind === 'object' &&
        kindAt(json, other.valueStart) === kind &&
        depth < MAX_MERGE_DEPTH;
      if (!isDropped && !merges) return endOfValue(json, valueStart);
      this.#copy(copied, merges ? valueStart : at);
      const valueEnd = merges
        ? this.#merged(valueStart, other, depth)
        : endOfValue(json, valueStart);
      copied = json[valueEnd] === COMMA ? valueEnd + 1 : valueEnd;
      return valueEnd;
    });
    if (copied < end - 1) this.#member(json.subarray(copied, end - 1));
    for (const each of defaults?.members ?? []) {
      if (each.metIn !== start) this.#member(json.subarray(each.start, each.end));
    }
    if (added) this.#member(added);
    if (this.#out[this.#length - 1] === COMMA) this.#length--;
    this.#out[this.#length++] = CLOSE_OBJECT;
    return end;
  }

  #merged(start: number, other: Default, depth: number): number {
    other.children ??= Defaults.of(this.json, other.valueStart);
    const end = this.#object(start, { dropped: [], defaults: other.children }, depth + 1);
    this.#out[this.#length++] = COMMA;
    return end;
  }

  #member(bytes: Uint8Array): void {
    this.#append(bytes);
    this.#out[this.#length++] = COMMA;
  }

  #copy(start: number, end: number): void {
    this.#append(this.json.subarray(start, end));
  }

  #append(bytes: Uint8Array): void {
    this.#out.set(bytes, this.#length);
    this.#length += bytes.length;
  }
}
