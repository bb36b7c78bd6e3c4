import { Buffer } from 'node:buffer';
import { linesOf } from '../../canonical/bytes.ts';
import { kindAt, textOf, valueFinder } from '../../canonical/walk.ts';
import type { Chunk } from '../../formats/chunk.ts';

/** Gives the text at a pointer, or the empty text for a record that has none. */
export function typeFinder(pointer: string): (record: Uint8Array) => string {
  const find = valueFinder(pointer);
  return (record) => {
    const value = find(record);
    return value && ['string', 'number'].includes(kindAt(value)) ? textOf(value) : '';
  };
}

/** A chunk's records by their type. */
export function byType({ records, lines }: Chunk, pointer: string): [type: string, Chunk][] {
  const typeOf = typeFinder(pointer);
  const types = new Map<string, { pieces: Uint8Array[]; lines: number[] }>();
  let start = 0;
  linesOf(records).forEach((record, index) => {
    const type = typeOf(record);
    const own = types.get(type) ?? { pieces: [], lines: [] };
    own.pieces.push(records.subarray(start, start + record.length + 1));
    own.lines.push(lines[index] as number);
    types.set(type, own);
    start += record.length + 1;
  });
  return [...types].map(([type, own]) => [
    type,
    { records: Buffer.concat(own.pieces), lines: Uint32Array.from(own.lines), rejected: [] },
  ]);
}
