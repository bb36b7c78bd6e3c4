import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalize, canonicalizeRecord } from '../../src/canonical/index.ts';
import { Minifier, minified } from '../../src/canonical/minify.ts';
import { fuzzing } from '../support/fuzzing.ts';

const textOf = (bytes: Uint8Array) => Buffer.from(bytes).toString();
const minifiedText = (text: string) => textOf(minified(Buffer.from(text)));

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return 'invalid';
  }
}

test('a canonical document becomes its canonical record', () => {
  const stringUnit = fc.constantFrom(...'a "\\,:]}[{\né');
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit }), (value) => {
      const json = JSON.stringify(value);
      expect(textOf(minified(canonicalize(json)))).toBe(textOf(canonicalizeRecord(json)));
    }),
    fuzzing(500)
  );
});

test('any text keeps its value or stays invalid, on one line', () => {
  const text = fc.string({ unit: fc.constantFrom(...'[]""\\ \n\r\t11,n'), maxLength: 7 });
  fc.assert(
    fc.property(text, (inner) => {
      const json = `[${inner}]`;
      expect(parsed(minifiedText(json))).toEqual(parsed(json));
      expect(minifiedText(json)).not.toMatch(/[\n\r]/);
    }),
    fuzzing(5000)
  );
});

// Pulls store digests of this text, also for flawed records.
test('invalid text keeps its spelling', () => {
  expect(minifiedText(' { "a" : 1 \n 2 , "b\r\n" x } ] ')).toBe('{"a":1 2,"b\t\t" x}]');
});

test('one value is copied up to its end, and its lines are counted', () => {
  const json = Buffer.from('{\n "a": [1, "}"]\r\n}, 12');
  const minifier = new Minifier(new Uint8Array(json.length));
  expect([minifier.copy(json, 0), minifier.lineFeeds]).toEqual([json.indexOf(', 12'), 2]);
  expect(textOf(minifier.into.subarray(0, minifier.length))).toBe('{"a":[1,"}"]}');
  expect(minifier.copy(json, json.length - 2)).toBeUndefined();
  expect(minifier.hasBrokenString).toBe(false);
  minifier.copy(Buffer.from('"a\n'), 0);
  expect(minifier.hasBrokenString).toBe(true);
});
