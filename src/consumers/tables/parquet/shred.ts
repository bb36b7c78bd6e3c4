// Takes canonical JSON on one line apart into Parquet's leaves and levels, in one pass over its
// bytes. A field hears of the rows that lack it only when it next has a value, all at once.

import type { SchemaElement } from 'hyparquet/src/types.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from '../../../canonical/ascii.ts';
import { endOfString, endOfValue, spelled } from '../../../canonical/walk.ts';
import { type CellReader, cellReader } from '../columns/cells.ts';
import type { DataType, Field, ScalarType } from '../columns/schema.ts';
import { BooleanChunk, type Chunk, type Leaf, NumberChunk, Workspace } from './chunk.ts';
import { hashOf, TextChunk } from './text-chunk.ts';

/** In place of where a value ends: it is of another kind, and nothing was written. */
const UNFIT = -1;
/** Starts `null`, and no other value. */
const LETTER_N = 0x6e;
const LETTER_T = 0x74;
const LETTER_F = 0x66;

/** Delta's own writer cuts text in its statistics at this length too. */
const BOUND_BYTES = 32;

// JSON is stored as plain text, which all engines read alike.
const TEXT = {
  type: 'BYTE_ARRAY',
  converted_type: 'UTF8',
  logical_type: { type: 'STRING' },
} as const;

const ELEMENTS = {
  string: TEXT,
  json: TEXT,
  boolean: { type: 'BOOLEAN' },
  long: { type: 'INT64' },
  double: { type: 'DOUBLE' },
  date: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
  },
} as const;

function elementOf(type: ScalarType): Omit<SchemaElement, 'name'> {
  if (type.kind !== 'decimal') return ELEMENTS[type.kind];
  const { precision, scale } = type;
  const stored =
    precision > 18
      ? ({ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } as const)
      : ({ type: precision > 9 ? 'INT64' : 'INT32' } as const);
  const logical_type = { type: 'DECIMAL', precision, scale } as const;
  return { ...stored, converted_type: 'DECIMAL', logical_type, precision, scale };
}

/** A node of the Parquet schema, with the levels that it has when it is not null. */
interface Level extends Omit<Leaf, 'element'> {
  /** The dotted path by which `_unfit` names it. */
  readonly label: string;
}

const ROOT: Level = { path: [], label: '', maxDefinition: 0, maxRepetition: 0 };

/** A file's schema and chunks, in the order of the file. */
export class Layout {
  readonly elements: SchemaElement[] = [];
  readonly chunks: Chunk[] = [];
  readonly workspace = new Workspace();
  /** The columns that could not hold their value in the row at hand. */
  readonly unfit = new Set<string>();

  leaf(name: string, type: ScalarType, parent = ROOT): Leaf {
    const { label: _, ...level } = this.node({ name, ...elementOf(type) }, parent);
    return { ...level, element: this.elements.at(-1) as SchemaElement };
  }

  node(element: SchemaElement, parent: Level, label = parent.label): Level {
    this.elements.push({ repetition_type: 'OPTIONAL', ...element });
    return {
      path: [...parent.path, element.name],
      label,
      maxDefinition: parent.maxDefinition + (element.repetition_type === 'REQUIRED' ? 0 : 1),
      maxRepetition: parent.maxRepetition + (element.repetition_type === 'REPEATED' ? 1 : 0),
    };
  }

  add<Added extends Chunk>(chunk: Added): Added {
    this.chunks.push(chunk);
    return chunk;
  }
}

interface Column {
  /** Writes the value at `start`, which is not null, and returns where it ends. */
  write(json: Uint8Array, start: number, repetition: number): number;
  addNulls(repetition: number, definition: number, count: number): void;
}

/** Fills the columns that are derived from the records. */
export interface Shredder {
  add(record: Uint8Array): void;
  finish(): void;
}

export function shredderOf(layout: Layout, fields: readonly Field[]): Shredder {
  const root = new Struct(layout, fields, ROOT);
  return {
    add: (record) => root.writeRecord(record),
    // No nulls, but each struct on the way down catches up.
    finish: () => root.addNulls(0, 0, 0),
  };
}

function columnOf(layout: Layout, name: string, type: DataType, parent: Level): Column {
  if (type.kind === 'struct') {
    const level = layout.node({ name, num_children: type.fields.length }, parent);
    return new Struct(layout, type.fields, level);
  }
  if (type.kind === 'list' || type.kind === 'map') return new Repeated(layout, name, type, parent);
  return new Scalar(layout, layout.leaf(name, type, parent), type);
}

class Scalar implements Column {
  readonly #kind: ScalarType['kind'];
  readonly #chunk: Chunk;
  readonly #cellOf: CellReader | undefined;

  constructor(layout: Layout, leaf: Leaf, type: ScalarType) {
    const { workspace } = layout;
    this.#kind = type.kind;
    if (type.kind === 'boolean') this.#chunk = new BooleanChunk(leaf, workspace);
    else if (type.kind === 'string' || type.kind === 'json') {
      const boundBytes = type.kind === 'string' ? BOUND_BYTES : 0;
      this.#chunk = new TextChunk(leaf, workspace, { boundBytes });
    } else {
      this.#chunk = new NumberChunk(leaf, workspace);
      this.#cellOf = cellReader(type);
    }
    layout.add(this.#chunk);
  }

  write(json: Uint8Array, start: number, repetition: number): number {
    const first = json[start];
    if (this.#kind === 'string') {
      return first === QUOTE
        ? (this.#chunk as TextChunk).addString(json, start, repetition)
        : UNFIT;
    }
    if (this.#kind === 'boolean') {
      if (first !== LETTER_T && first !== LETTER_F) return UNFIT;
      (this.#chunk as BooleanChunk).add(first === LETTER_T, repetition);
      return start + (first === LETTER_T ? 4 : 5);
    }
    const end = endOfValue(json, start);
    if (this.#cellOf === undefined) {
      (this.#chunk as TextChunk).add(json, start, end, repetition);
      return end;
    }
    const cell = this.#cellOf(json, start, end);
    if (cell === undefined) return UNFIT;
    (this.#chunk as NumberChunk).add(cell, repetition);
    return end;
  }

  addNulls(repetition: number, definition: number, count: number): void {
    this.#chunk.addNulls(repetition, definition, count);
  }
}

/** A list, or a map, whose entries have a key beside their value. */
class Repeated implements Column {
  readonly #unfit: Set<string>;
  readonly #entry: Level;
  readonly #keys: TextChunk | undefined;
  readonly #values: Column;

  constructor(
    layout: Layout,
    name: string,
    type: DataType & { kind: 'list' | 'map' },
    parent: Level
  ) {
    const isMap = type.kind === 'map';
    const annotation = isMap ? 'MAP' : 'LIST';
    const outer = layout.node(
      { name, num_children: 1, converted_type: annotation, logical_type: { type: annotation } },
      parent
    );
    const entry = layout.node(
      {
        name: isMap ? 'key_value' : 'list',
        num_children: isMap ? 2 : 1,
        repetition_type: 'REPEATED',
      },
      outer
    );
    if (isMap) {
      const element = { name: 'key', ...TEXT, repetition_type: 'REQUIRED' } as const;
      const leaf = { ...layout.node(element, entry), element };
      const options = { boundBytes: BOUND_BYTES };
      this.#keys = layout.add(new TextChunk(leaf, layout.workspace, options));
    }
    this.#unfit = layout.unfit;
    this.#entry = entry;
    this.#values = columnOf(
      layout,
      isMap ? 'value' : 'element',
      isMap ? type.value : type.element,
      entry
    );
  }

  write(json: Uint8Array, start: number, repetition: number): number {
    const keys = this.#keys;
    if (json[start] !== (keys ? OPEN_OBJECT : OPEN_ARRAY)) return UNFIT;
    const { maxDefinition, maxRepetition, label } = this.#entry;
    if (json[start + 1] === (keys ? CLOSE_OBJECT : CLOSE_ARRAY)) {
      this.addNulls(repetition, maxDefinition - 1, 1);
      return start + 2;
    }
    let at = start;
    let level = repetition;
    do {
      const value = keys ? keys.addString(json, at + 1, level) + 1 : at + 1;
      const isNull = json[value] === LETTER_N;
      at = isNull ? UNFIT : this.#values.write(json, value, level);
      if (at === UNFIT) {
        if (!isNull) this.#unfit.add(label);
        this.#values.addNulls(level, maxDefinition, 1);
        at = endOfValue(json, value);
      }
      level = maxRepetition;
    } while (json[at] === COMMA);
    return at + 1;
  }

  addNulls(repetition: number, definition: number, count: number): void {
    this.#keys?.addNulls(repetition, definition, count);
    this.#values.addNulls(repetition, definition, count);
  }
}

interface Child {
  readonly column: Column;
  readonly label: string;
  /** For how many of its struct's entries it has a value or a null. */
  written: number;
}

/** A key that leads to fields. In a flattened table, it can lead to further keys. */
class Member {
  readonly children: Child[] = [];
  /** The labels of the fields that further keys lead to. */
  readonly labelsBelow: string[] = [];
  /** The members of its value, by the hash of their keys. */
  members: Map<number, Member[]> | undefined;
  /** Keys are sorted, so the ones that came here last time will most likely come again. */
  first: Member | undefined;
  next: Member | undefined;

  /** The key has its quotes. */
  constructor(readonly key: Uint8Array) {}

  find(json: Uint8Array, start: number, end: number): Member | undefined {
    return this.members?.get(hashOf(json, start, end))?.find((member) => member.isAt(json, start));
  }

  findOrAdd(key: Uint8Array): Member {
    const found = this.find(key, 0, key.length);
    if (found) return found;
    const member = new Member(key);
    const hash = hashOf(key, 0, key.length);
    this.members ??= new Map();
    this.members.set(hash, [...(this.members.get(hash) ?? []), member]);
    return member;
  }

  isAt(json: Uint8Array, start: number): boolean {
    const { key } = this;
    for (let at = 1; at < key.length; at++) if (json[start + at] !== key[at]) return false;
    return true;
  }
}

class Struct implements Column {
  readonly #unfit: Set<string>;
  readonly #definition: number;
  readonly #children: Child[] = [];
  readonly #root = new Member(new Uint8Array());
  /** Entries that were not null. Since the children last caught up, all had the same repetition level. */
  #count = 0;
  #caughtUp = 0;
  #repetition = 0;

  constructor(layout: Layout, fields: readonly Field[], level: Level) {
    this.#unfit = layout.unfit;
    this.#definition = level.maxDefinition;
    for (const { name, type, keys } of fields) {
      const label = level.label === '' ? name : `${level.label}.${name}`;
      const child = {
        column: columnOf(layout, name, type, { ...level, label }),
        label,
        written: 0,
      };
      let member = this.#root;
      for (const key of keys) {
        if (member !== this.#root) member.labelsBelow.push(label);
        member = member.findOrAdd(spelled(key));
      }
      member.children.push(child);
      this.#children.push(child);
    }
  }

  write(json: Uint8Array, start: number, repetition: number): number {
    if (json[start] !== OPEN_OBJECT) return UNFIT;
    if (repetition !== this.#repetition) {
      this.#catchUp();
      this.#repetition = repetition;
    }
    const end = this.#writeMembers(this.#root, json, start);
    this.#count++;
    return end;
  }

  /** A record that is not an object has none of the members, so they are null and not unfit. */
  writeRecord(json: Uint8Array): void {
    this.#writeValue(this.#root, json, 0);
    this.#count++;
  }

  addNulls(repetition: number, definition: number, count: number): void {
    this.#catchUp();
    for (const { column } of this.#children) column.addNulls(repetition, definition, count);
  }

  #catchUp(): void {
    if (this.#caughtUp === this.#count) return;
    for (const child of this.#children) this.#fillGap(child);
    this.#caughtUp = this.#count;
  }

  #fillGap(child: Child): void {
    const missing = this.#count - child.written;
    if (missing > 0) child.column.addNulls(this.#repetition, this.#definition, missing);
    child.written = this.#count;
  }

  #writeMembers(owner: Member, json: Uint8Array, start: number): number {
    if (json[start + 1] === CLOSE_OBJECT) return start + 2;
    let at = start;
    let previous: Member | undefined;
    do {
      at++;
      let member = previous ? previous.next : owner.first;
      if (member?.isAt(json, at)) at += member.key.length;
      else {
        const keyEnd = endOfString(json, at);
        member = owner.find(json, at, keyEnd);
        if (member && previous) previous.next = member;
        else if (member) owner.first = member;
        at = keyEnd;
      }
      at = member ? this.#writeValue(member, json, at + 1) : endOfValue(json, at + 1);
      previous = member ?? previous;
    } while (json[at] === COMMA);
    return at + 1;
  }

  #writeValue(member: Member, json: Uint8Array, start: number): number {
    if (json[start] === LETTER_N) return start + 4;
    const { children } = member;
    let end = UNFIT;
    for (let index = 0; index < children.length; index++) {
      const child = children[index] as Child;
      if (child.written < this.#count) this.#fillGap(child);
      const valueEnd = child.column.write(json, start, this.#repetition);
      if (valueEnd !== UNFIT) {
        child.written++;
        end = valueEnd;
      } else if (!member.members || json[start] !== OPEN_OBJECT) this.#unfit.add(child.label);
    }
    if (member.members && json[start] === OPEN_OBJECT)
      return this.#writeMembers(member, json, start);
    if (end !== UNFIT) return end;
    for (const label of member.labelsBelow) this.#unfit.add(label);
    return endOfValue(json, start);
  }
}
