import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasCode } from '../../src/base/errors/error.ts';
import { canonicalizeRecord } from '../../src/canonical/index.ts';
import { type JsonCursor, readJson } from '../../src/formats/records/json.ts';
import { fuzzing } from '../support/fuzzing.ts';

/** The records and the ordinals of the rejected, or undefined for a file that is refused. */
function readInWindows(text: string, size: number) {
  const file = Buffer.from(text);
  const all = { records: [] as string[], rejected: [] as number[] };
  let cursor: JsonCursor = { kind: 'json', expected: 'start', line: 1, physicalLine: 1 };
  try {
    for (let start = 0, end = size, isLast = false; !isLast; end += size) {
      isLast = end >= file.length;
      const read = readJson(cursor, file.subarray(start, end), isLast);
      all.records.push(...Buffer.from(read.records).toString().split('\n').slice(0, -1));
      all.rejected.push(...read.rejected.map(({ line }) => line));
      cursor = read.cursor;
      start += read.consumed;
    }
  } catch (error) {
    if (hasCode(error, 'invalid_json')) return undefined;
    throw error;
  }
  expect(all.records.length + all.rejected.length).toBe(cursor.line - 1);
  expect(cursor.physicalLine).toBe(text.split('\n').length);
  return all;
}

const SIGNS = [...'[]{},:"\\ \n\r\t1aé\ufeff\0', '', '', '\\"', 'null'];
const text = fc.array(fc.constantFrom(...SIGNS), { maxLength: 5 }).map((all) => all.join(''));
const item = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, 0, -1.5, 1e21),
    text,
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(text, tie('value'), { maxKeys: 3 })
  ),
})).value;
const items = fc.array(item, { maxLength: 5 });
const indent = fc.constantFrom('', '\t', '\r ');
const windowSize = fc.integer({ min: 1, max: 40 });
const recordOf = (value: unknown) => String(Buffer.from(canonicalizeRecord(JSON.stringify(value))));

test('an array is read as JSON.parse reads it, however it is damaged and cut', () => {
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(1), fc.constantFrom(...SIGNS)), {
    maxLength: 2,
  });
  fc.assert(
    fc.property(items, indent, edits, windowSize, (values, space, changes, size) => {
      const json = changes.reduce(
        (each, [place, cut, sign]) => {
          const at = 1 + (place % each.length);
          return each.slice(0, at) + sign + each.slice(at + cut);
        },
        JSON.stringify(values, null, space)
      );
      const found = readInWindows(json, size);
      expect(found).toEqual(readInWindows(json, Infinity));
      let parsed: unknown[];
      try {
        parsed = JSON.parse(json);
      } catch {
        // An item that repeats a key is rejected for that, before its syntax is seen.
        return void expect(found?.rejected).not.toEqual([]);
      }
      const kept = parsed.filter((_, index) => !found?.rejected.includes(index + 1));
      expect(found?.records.map((each) => recordOf(JSON.parse(each)))).toEqual(kept.map(recordOf));
      if (changes.length === 0) expect(found?.rejected).toEqual([]);
    }),
    fuzzing(2000)
  );
});

test('objects are read one after another, with or without space between them', () => {
  const objects = fc.array(fc.dictionary(text, item, { maxKeys: 3 }), { minLength: 1 });
  const gap = fc.constantFrom('', ' ', '\r\n');
  fc.assert(
    fc.property(objects, indent, gap, windowSize, (values, space, between, size) => {
      const json = values.map((value) => JSON.stringify(value, null, space)).join(between);
      expect(readInWindows(json, size)).toEqual({ records: values.map(recordOf), rejected: [] });
    }),
    fuzzing(300)
  );
});
