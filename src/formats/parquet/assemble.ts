// Joins columns into a row by their levels, as the Dremel paper does. The library's assembly needs
// whole column chunks, and lets a map's repeated key pass.

import { Char, NULL } from '../binary/writer.ts';
import type { Column } from './column.ts';
import type { Field } from './schema.ts';
import type { RowWriter } from './values.ts';

/** Yields a column whose page has run out, to be filled before the row goes on. */
type Steps = Generator<Column, void>;

export function* writeField(out: RowWriter, field: Field, columns: readonly Column[]): Steps {
  const { kind, children, keys, definition } = field;
  const column = columns[field.first] as Column;
  if (!column.isReady) yield* filled(column);
  out.need(0);
  if (column.definition < definition) {
    out.literal(NULL);
    yield* skip(field, columns);
  } else if (kind === 'leaf') column.write(out);
  else if (keys) {
    out.byte(Char.OpenObject);
    for (let index = 0; index < children.length; index++) {
      const child = children[index] as Field;
      out.literal(keys[index] as (typeof keys)[number]);
      if (!wroteAtOnce(out, child, columns)) yield* writeField(out, child, columns);
      out.byte(Char.Comma);
    }
    out.close(Char.CloseObject);
  } else {
    out.byte(kind === 'map' ? Char.OpenObject : Char.OpenArray);
    if (column.definition === definition) yield* skip(field, columns);
    else yield* writeEntries(out, field, columns);
    out.close(kind === 'map' ? Char.CloseObject : Char.CloseArray);
  }
}

function* writeEntries(out: RowWriter, field: Field, columns: readonly Column[]): Steps {
  const column = columns[field.first] as Column;
  const [item, value] = field.children as [Field, Field?];
  do {
    const start = out.at;
    if (!wroteAtOnce(out, item, columns)) yield* writeField(out, item, columns);
    if (value) {
      if (out.bytes[start] !== Char.Quote) quoteFrom(out, start);
      out.byte(Char.Colon);
      if (!wroteAtOnce(out, value, columns)) yield* writeField(out, value, columns);
    }
    out.byte(Char.Comma);
    if (!column.isReady) yield column;
  } while (column.repetition === field.repetition);
}

/** Most values are leaves whose page is at hand, and need no generator. */
function wroteAtOnce(out: RowWriter, field: Field, columns: readonly Column[]): boolean {
  const column = columns[field.first] as Column;
  if (field.kind !== 'leaf' || !column.isReady) return false;
  out.need(0);
  if (column.definition >= field.definition) column.write(out);
  else {
    out.literal(NULL);
    column.skip();
  }
  return true;
}

/** A null or an empty list has one entry in each of its columns. */
function* skip({ first, end }: Field, columns: readonly Column[]): Steps {
  for (let index = first; index < end; index++) {
    const column = columns[index] as Column;
    if (!column.isReady) yield* filled(column);
    column.skip();
  }
}

function* filled(column: Column): Steps {
  yield column;
  if (!column.isReady) throw column.fault('has too few values');
}

/** A map's key may be a number, and a JSON key may not. */
function quoteFrom(out: RowWriter, start: number): void {
  const key = Buffer.from(
    JSON.stringify(new TextDecoder().decode(out.bytes.subarray(start, out.at)))
  );
  out.at = start;
  out.need(key.length);
  out.bytes.set(key, start);
  out.at += key.length;
}
