import { errorAt, type Reader } from '../binary/reader.ts';
import { NO_ROOM, type Writer } from '../binary/writer.ts';
import type { FieldPlan, MessagePlan } from './plan.ts';

/** No occurrence. The table's first cell is never used. */
export const NONE = 0;

// The wire types, as constants that the engine can fold.
const VARINT = 0;
const BIT_64 = 1;
const SIZED = 2;
const START_GROUP = 3;
const END_GROUP = 4;
const BIT_32 = 5;

/** A group has no length, so each level reads through all those inside it. */
const MAX_NESTED_GROUPS = 32;

/** Unset fields cost time and write no JSON, so they count against the room for it. */
const SLOTS_PER_BYTE = 4;

const shared = new Int32Array(8192);

/**
 * Finds where each field of a message occurs, since fields may come in any order, in parts and more
 * than once. The table is a stack. A frame has two cells for each slot: the first and the last
 * occurrence of a field, or the chosen slot of a oneof. An occurrence has three: start, end, next.
 */
export class Scanner {
  top = 1;
  private table: Int32Array = shared;
  private slotsMade = 0;

  constructor(
    private readonly reader: Reader,
    private readonly out: Writer
  ) {}

  first(frame: number, field: FieldPlan): number {
    return this.table[frame + field.slot * 2] as number;
  }

  last(frame: number, field: FieldPlan): number {
    return this.table[frame + field.slot * 2 + 1] as number;
  }

  next(occurrence: number): number {
    return this.table[occurrence + 2] as number;
  }

  /** Sets the reader to the bytes of an occurrence. */
  enter(occurrence: number): void {
    this.reader.at = this.table[occurrence] as number;
    this.reader.end = this.table[occurrence + 1] as number;
  }

  add(start: number, end: number): number {
    const occurrence = this.push(3);
    const { table } = this;
    table[occurrence] = start;
    table[occurrence + 1] = end;
    table[occurrence + 2] = NONE;
    return occurrence;
  }

  /** Makes the frame of the message at `occurrence`, merged with those after it if `merge` is set. */
  scan(plan: MessagePlan, occurrence: number, merge: boolean): number {
    this.slotsMade += plan.slots;
    if (this.slotsMade > this.out.capacity * SLOTS_PER_BYTE) throw NO_ROOM;
    const frame = this.push(plan.slots * 2);
    const { reader, table, top } = this;
    for (let cell = frame; cell < top; cell++) table[cell] = NONE;
    for (let part = occurrence; part !== NONE; part = merge ? this.next(part) : NONE) {
      for (this.enter(part); reader.at < reader.end; ) this.field(plan, frame);
    }
    return frame;
  }

  private field(plan: MessagePlan, frame: number): void {
    const { reader } = this;
    const at = reader.at;
    const tag = reader.unsigned();
    const field = tag < 2 ** 32 ? plan.byNumber[tag >>> 3] : undefined;
    if (field === undefined) throw unknownField(plan, tag, at);
    const wire = tag & 7;
    const isPacked = wire === SIZED && field.shape === 'list' && field.wire !== START_GROUP;
    if (wire !== field.wire && !isPacked) {
      throw reader.error(`${plan.name}.${field.name} is not written as its type is`, at);
    }
    const size = wire === SIZED ? reader.unsigned() : -1;
    const start = size < 0 ? reader.at : reader.skip(size);
    const occurrence = this.add(start, size < 0 ? this.skip(tag, 0) : reader.at);

    const { table } = this;
    const cell = frame + field.slot * 2;
    if (field.oneof >= 0) {
      const rival = table[frame + field.oneof * 2] as number;
      if (rival !== NONE && rival !== cell) table[rival] = table[rival + 1] = NONE;
      table[frame + field.oneof * 2] = cell;
    }
    if (table[cell] === NONE) table[cell] = occurrence;
    else table[(table[cell + 1] as number) + 2] = occurrence;
    table[cell + 1] = occurrence;
  }

  /** Moves past the value of a tag, and gives the place where its content ends. */
  private skip(tag: number, groups: number): number {
    const { reader } = this;
    const wire = tag & 7;
    if (wire === VARINT) reader.unsigned();
    else if (wire === BIT_64) reader.skip(8);
    else if (wire === BIT_32) reader.skip(4);
    else if (wire === SIZED) reader.skip(reader.unsigned());
    else if (wire === START_GROUP) return this.skipGroup(tag - START_GROUP + END_GROUP, groups + 1);
    else throw reader.error('A group is not closed, or holds a bad tag,');
    return reader.at;
  }

  private skipGroup(endTag: number, groups: number): number {
    const { reader } = this;
    if (groups > MAX_NESTED_GROUPS) {
      throw reader.error(`Groups nest more than ${MAX_NESTED_GROUPS} deep`, reader.at, 'too_deep');
    }
    while (true) {
      const at = reader.at;
      const tag = reader.unsigned();
      if (tag === endTag) return at;
      this.skip(tag, groups);
    }
  }

  private push(cells: number): number {
    const start = this.top;
    this.top += cells;
    if (this.top <= this.table.length) return start;
    const most = this.out.capacity >> 2;
    if (this.top > most) throw NO_ROOM;
    const { table } = this;
    this.table = new Int32Array(Math.min(this.top * 2, most));
    this.table.set(table);
    return start;
  }
}

function unknownField(plan: MessagePlan, tag: number, at: number): Error {
  if (tag < 8 || tag >= 2 ** 32 || (tag & 7) > BIT_32 || (tag & 7) === END_GROUP) {
    return errorAt('invalid_protobuf', `No field of ${plan.name} starts`, at);
  }
  const advice = 'Register the schema that the producer was built with, and send its id.';
  return errorAt('unknown_field', `${plan.name} lacks the field ${tag >>> 3} that is`, at, advice);
}
