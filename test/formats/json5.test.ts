import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import JSON5 from 'json5';
import { describe, expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { corpusFiles, hasCorpus } from '../support/corpus.ts';
import { landed, refusal } from './harness.ts';

const json5 = { contentType: 'application/json5' };
const withoutNegativeZero = (value: unknown) => JSON.parse(JSON.stringify(value));

test.each([
  ['{a:1,/*c*/b:[1,2,],} // end', '{"a":1,"b":[1,2]}'],
  ['[0x20000000000001, -0XfF, +1, .5, -.5e1, 5., 5.e3]', '[9007199254740993,-255,1,0.5,-5,5,5000]'],
  [
    '[9007199254740993, 1e400, 0.10000000000000000001]',
    '[9007199254740993,1e400,0.10000000000000000001]',
  ],
  [`'a"b\\'c\\x41\\v\\0\\q\\é\t\\\r\nd'`, '"a\\"b\'cA\\u000b\\u0000qé\\td"'],
  ['{$_: 1, größe: 2, \\u0061b: 3, null: 4, 𠮷: 5}', '{"$_":1,"größe":2,"ab":3,"null":4,"𠮷":5}'],
  ['\ufeff\u00a0[1,// c\u20282\u3000]', '[1,2]'],
  ['{"url": "http://a/*b*/"}', '{"url":"http://a/*b*/"}'],
  [`'${'\t"'.repeat(5000)}'`, JSON.stringify('\t"'.repeat(5000))],
])('case %# lands as its JSON does', async (text, json) => {
  expect(await landed(text, json5)).toBe(await landed(json));
});

test.each([
  ["// é\n{é:1, /* x */ 'é':2}", 'duplicate_key', 2, 15],
  ['{a:1,\n \\u0061:2}', 'duplicate_key', 2, 2],
  ['{\n  n: NaN}', 'non_finite_number', 2, 6],
  ['[-Infinity]', 'non_finite_number', 1, 2],
  ["[1,\n'\\ud83d']", 'lone_surrogate', 2, 1],
  ['/**/[+1e1000001]', 'number_out_of_range', 1, 6],
  ['['.repeat(100_000), 'too_deep', 1, 257],
  ["{7:'x'}", 'invalid_json5', 1, 2],
  ['[1 2]', 'invalid_json5', 1, 4],
  ['[1/**/2]', 'invalid_json5', 1, 7],
  ['[,]', 'invalid_json5', 1, 2],
  ['{zip: 00420}', 'invalid_json5', 1, 7],
  ['{} /* open', 'invalid_json5', 1, 4],
  ["{a:'open\n}", 'invalid_json5', 1, 4],
  ['{}\n{}', 'invalid_json5', 2, 1],
  [`0x${'f'.repeat(2000)}`, 'invalid_json5', 1, 1027],
])('refusal %# points into the text as sent', async (text, code, line, column) => {
  const error = await refusal(text, json5);
  expect(error).toMatchObject({ code, line, column });
  expect(error.message.match(/line \d+, column \d+/g)).toEqual([`line ${line}, column ${column}`]);
});

test.each([
  ['```json5\n{a: 1}\n```', 'Remove the Markdown code fence.'],
  ['<html></html>', 'This looks like HTML or XML.'],
  ['{a: “b”}', 'Replace typographic quotes with straight double quotes.'],
  ['{a: None}', 'JSON spells these true, false and null.'],
  ['[1 true]', 'column 4.'],
  ['{a: 1 nonempty: 2}', 'column 7.'],
  ['[1e 2]', 'column 4.'],
])('%j is refused with the advice that fits it', async (text, ending) => {
  const { message } = await refusal(text, json5);
  expect(message.slice(-ending.length)).toBe(ending);
});

test('bad UTF-8 in a comment is refused', async () => {
  const error = await refusal(Buffer.from('{}\n// café', 'latin1'), json5);
  expect(error).toMatchObject({ code: 'invalid_text', line: 2 });
});

test('escapes cannot grow a payload past the limit', async () => {
  const context = { ...json5, limits: { maxBytes: 2000 } };
  expect((await refusal(`'${'\t'.repeat(1000)}'`, context)).code).toBe('payload_too_large');
});

describe.skipIf(!hasCorpus)('json5-tests', () => {
  test('valid files land, unless JSON cannot hold them', async () => {
    const files = corpusFiles('json5-suite', /\.json5?$/);
    expect(files.length).toBeGreaterThan(70);
    const refused: Record<string, string> = {};
    for (const file of files) {
      const text = readFileSync(file, 'utf8');
      const outcome = await landed(text, json5).catch((error) => error);
      if (outcome instanceof LakegateError) refused[basename(file)] = outcome.code;
      else expect(JSON.parse(outcome), file).toEqual(withoutNegativeZero(JSON5.parse(text)));
    }
    expect(refused).toEqual({
      'duplicate-keys.json': 'duplicate_key',
      'infinity.json5': 'non_finite_number',
      'nan.json5': 'non_finite_number',
      'negative-infinity.json5': 'non_finite_number',
      'positive-infinity.json5': 'non_finite_number',
      'readme-example.json5': 'non_finite_number',
    });
  });

  test('invalid files are refused', async () => {
    for (const file of corpusFiles('json5-suite', /\.txt$/)) {
      expect((await refusal(readFileSync(file), json5)).code).toMatch(/invalid_json5|empty_body/);
    }
  });
});
