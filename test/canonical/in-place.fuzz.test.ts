// The ways of a large input, on small ones: each must give what the usual way gives.

import { expect, it } from 'vitest';
import {
  canonicalize,
  canonicalizeLines,
  canonicalizeRecord,
  indented,
} from '../../src/canonical/index.ts';
import { seeds } from '../support/fuzzing.ts';
import vectors from './fixtures/form-1.json';
import { generateJson, generateNearMargin } from './support/generate.ts';
import { documentOf, recordOf, refusalOf, textOf } from './support/oracle.ts';
import { Random } from './support/random.ts';

/** Past what Node's shared kernel takes. White space at the end gives the output no lead. */
const PADDING = ' '.repeat(8 * 2 ** 20);

function indentedText(compact: Uint8Array) {
  return textOf(Buffer.concat(Array.from(indented(compact), (piece) => piece.slice())));
}

const relaid = (text: string) => indentedText(canonicalizeRecord(text));

it.each(vectors)('indents a record to the golden bytes: $name', ({ input, document }) => {
  expect(relaid(input)).toBe(document);
});

it('indents a record as the kernel lays out its document', () => {
  for (const seed of seeds(1500)) {
    const text = (seed % 3 === 0 ? generateNearMargin : generateJson)(new Random(seed));
    expect(relaid(text), `seed ${seed}`).toBe(documentOf(text));
  }
});

it('indents alike wherever a window ends', () => {
  for (const seed of seeds(10)) {
    const random = new Random(seed);
    const values = random.several(300, (index) =>
      index % 3 === 0 ? generateNearMargin(random) : generateJson(random)
    );
    const text = `{"a":[${values}]}`;
    expect(relaid(text) === documentOf(text), `seed ${seed}`).toBe(true);
  }
});

it.each([
  ['a string', JSON.stringify('a\\"'.repeat(300_000))],
  ['a key', `{"${'k'.repeat(700_000)}":[1,2],"z":[]}`],
  ['a number among numbers', `[1,2,${'7'.repeat(700_000)},3,4]`],
  ['numbers', `{"a":[${Array.from({ length: 200_000 }, (_, n) => n * n)}]}`],
  ['marks of no width, on one line', `{"a":["e${'\u0301'.repeat(400_000)}",1,[2]]}`],
  ['the deepest indentation', `${'['.repeat(255)}${'{},'.repeat(3000)}0${']'.repeat(255)}`],
])('indents more than a window of %s', (_, text) => {
  expect(relaid(text) === documentOf(text)).toBe(true);
});

it('lets two readers of one document take turns', () => {
  const text = `[${'{"b":[1,2],"a":"text"},'.repeat(40_000)}0]`;
  const compact = canonicalizeRecord(text);
  const ahead = indented(compact);
  ahead.next();
  const pieces = [];
  for (const piece of indented(compact)) {
    pieces.push(piece.slice());
    ahead.next();
  }
  expect(textOf(Buffer.concat(pieces)) === documentOf(text)).toBe(true);
});

it('rewrites in place as it does apart', () => {
  for (const seed of seeds(12)) {
    const random = new Random(seed);
    const text = `{${random.shuffled(random.several(400, (n) => `"k${n}":${generateJson(random)}`))}}`;
    expect(textOf(canonicalizeRecord(text + PADDING)) === recordOf(text), `seed ${seed}`).toBe(
      true
    );
  }
});

it('rewrites lines in place as it does apart, and finds the same faults', () => {
  for (const seed of seeds(12)) {
    const random = new Random(seed);
    const lines = random.several(2000, () => {
      const line = generateJson(random, 2);
      if (random.oneIn(20)) return `{"a":${line}, "b":["${'x'.repeat(9000)}"], "\\u0061":1}`;
      return random.oneIn(20) ? line.slice(0, random.below(line.length)) : line;
    });
    const text = lines.join(random.pick(['\n', '\r\n']));
    const [apart, inPlace] = [text, `${text}\n${PADDING}`].map((each) => {
      const { records, lines, rejected } = canonicalizeLines(Buffer.from(each));
      return { records: textOf(records), lines: [...lines], rejected };
    });
    expect(apart.rejected.length).toBeGreaterThan(50);
    expect(inPlace, `seed ${seed}`).toEqual(apart);
  }
});

const nested = (depth: number, core: string): string =>
  depth === 0 ? core : `{"z":"${'z'.repeat(900)}","m":${nested(depth - 1, core)},"a":1e70}`;

it.each([
  ['numbers that outgrow the lead', `[${'1e79,'.repeat(60_000)}0]`],
  ['long numbers that grow', `[${`${'1'.repeat(300)},`.repeat(25_000)}${'1e79,'.repeat(2000)}0]`],
  [
    'more keys than there is room to sort',
    `{${Array.from({ length: 300_000 }, (_, n) => `"${9e6 - n}":0`)}}`,
  ],
  ['two large members', `{"z":"${'z'.repeat(3_500_000)}","a":"${'a'.repeat(3_000_000)}"}`],
  ['deep, unsorted nesting', nested(200, `"${'c'.repeat(2_000_000)}"`)],
  [
    'the same, and then numbers',
    `[${nested(200, `"${'c'.repeat(2_000_000)}"`)}${',1e79'.repeat(9000)}]`,
  ],
])('rewrites in place %s', (_, text) => {
  expect(textOf(canonicalizeRecord(text + PADDING)) === recordOf(text)).toBe(true);
  const compact = canonicalize(text + PADDING, { mayStayCompact: true } as object);
  expect(indentedText(compact) === documentOf(text)).toBe(true);
});

it('places a repeated key whose object has been overwritten', () => {
  const text = `{"a":1,\n"b":"${'b'.repeat(1_000_000)}",\n  "a":2}`;
  const refusal = refusalOf(() => canonicalizeRecord(text + PADDING));
  expect(refusal).toMatchObject({ code: 'duplicate_key', line: 3, column: 3 });
});
