// The library allocates whatever length a list states, and reads a number of any length. So the
// bytes of a Thrift struct are walked before it sees them.

import { readVarInt } from 'hyparquet/src/thrift.js';
import type { DataReader } from 'hyparquet/src/types.js';

const Type = { Stop: 0, False: 2, Byte: 3, I64: 6, Double: 7, Binary: 8, List: 9, Struct: 12 };
const MAX_DEPTH = 32;
const MAX_NUMBER_BYTES = 10;

/** Throws unless a whole struct is there, with at most so many structs, lists and strings in it. */
export function checkStruct({ view, offset }: DataReader, maxObjects: number): void {
  const reader = { view, offset };
  const byte = (): number => view.getUint8(reader.offset++);
  let objects = 0;

  function fitting(length: number): number {
    if (length >= 0 && reader.offset + length <= view.byteLength) return length;
    throw new RangeError('A length passes the end');
  }

  function skipNumber(): void {
    for (let size = 1; byte() & 0x80; size++) {
      if (size === MAX_NUMBER_BYTES) throw new RangeError('A number is too long');
    }
  }

  function skip(type: number, depth: number): void {
    if (depth > MAX_DEPTH || (type >= Type.Binary && ++objects > maxObjects)) {
      throw new RangeError('Too many values');
    }
    if (type <= Type.Byte) byte();
    else if (type <= Type.I64) skipNumber();
    else if (type <= Type.Binary) {
      const length = fitting(type === Type.Double ? 8 : readVarInt(reader));
      reader.offset += length;
    } else if (type === Type.List) {
      const head = byte();
      const length = fitting(head >> 4 === 15 ? readVarInt(reader) : head >> 4);
      if (length > maxObjects) throw new RangeError('Too many values');
      for (let index = 0; index < length; index++) skip(head & 15, depth + 1);
    } else if (type === Type.Struct) {
      for (let head = byte(); (head & 15) !== Type.Stop; head = byte()) {
        if (head >> 4 === 0) skipNumber();
        // A field's head holds a boolean itself.
        if ((head & 15) > Type.False) skip(head & 15, depth + 1);
        else if (++objects > maxObjects) throw new RangeError('Too many values');
      }
    } else throw new RangeError('No such type');
  }

  skip(Type.Struct, 0);
}
