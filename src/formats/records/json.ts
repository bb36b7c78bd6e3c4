import { LakegateError } from '../../base/errors/error.ts';
import type { RejectedRecord } from '../decoded.ts';
import { type Expected, ItemSplitter } from './json-items.ts';
import { canonicalLines } from './ndjson.ts';
import { textsIn, type Window } from './window.ts';

export interface JsonCursor {
  readonly kind: 'json';
  readonly expected: Expected;
  /** The ordinal of the next item, which stands for its line: an array may have only one. */
  readonly line: number;
  readonly physicalLine: number;
}

export function readJson(cursor: JsonCursor, bytes: Buffer, isLast: boolean): Window<JsonCursor> {
  const items = new ItemSplitter(bytes, cursor.expected, cursor.physicalLine);
  items.split();
  const { expected, itemLines } = items;
  const text = items.out.subarray(0, items.length);
  const chunk = canonicalLines(text, cursor.line);
  const rejected = chunk.rejected.map((row): RejectedRecord => {
    const line = itemLines[row.line - cursor.line];
    const place = `in item ${row.line}, which starts on line ${line}`;
    const message = row.message.replace(/at line \d+, column \d+/, place);
    // After bad syntax, nobody can tell where the items begin and end.
    if (row.code === 'invalid_json') throw new LakegateError(row.code, message, { line });
    return { ...row, column: undefined, message };
  });
  const isWhole = items.at === bytes.length && (expected === 'nothing' || expected === 'objects');
  if (isLast && !isWhole) throw items.fault('The JSON is cut short, in or before the item');
  return {
    ...chunk,
    rejected,
    consumed: items.at,
    cursor: { ...cursor, expected, line: cursor.line + itemLines.length, physicalLine: items.line },
    textsOn: textsIn(text, cursor.line),
  };
}
