import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { LakegateError } from '../../../src/base/errors/error.ts';
import { canonicalize } from '../../../src/canonical/index.ts';
import { expand } from '../../../src/formats/yaml/expand.ts';
import { decodeYaml, yamlFromJson } from '../../../src/formats/yaml/index.ts';
import { readLines } from '../../../src/formats/yaml/line-reader.ts';
import type { Parsed } from '../../../src/formats/yaml/node.ts';
import { parse } from '../../../src/formats/yaml/parse.ts';
import { Source } from '../../../src/formats/yaml/source.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { anyChoices, anyValue, respell, sprinkle } from './arbitraries.ts';
import { bytesOf, decodeChecked, suiteCases, textOf } from './support.ts';

const runs = fuzzing(200);

test('any spelling of a value gives the same bytes, and the canonical JSON of that value', () =>
  fc.assert(
    fc.asyncProperty(anyValue, anyChoices, async (data, choices) => {
      const json = bytesOf(JSON.stringify(data));
      const { stored, value } = await decodeChecked(respell(data, choices));
      expect(value).toBe(textOf(canonicalize(json)));
      expect(stored).toBe(textOf(await yamlFromJson(json)));
    }),
    runs
  ));

const commented = fc
  .tuple(fc.array(anyValue, { minLength: 1, maxLength: 2 }), anyChoices)
  .map(([all, choices]) =>
    sprinkle(all.map((data) => respell(data, choices)).join('---\n'), choices)
  );

test('no comment is lost or repeated', () =>
  fc.assert(
    fc.asyncProperty(commented, async (yaml) => {
      fc.pre(parseAllDocuments(yaml).every(({ errors }) => errors.length === 0));
      // A comment that fell inside a key may make it collide with another.
      fc.pre(await decodeYaml(yaml).then(Boolean, ({ code }) => code !== 'yaml_duplicate_key'));
      const { stored } = await decodeChecked(yaml);
      const marks = (text: string) => text.match(/c\d+[ab]|prettier-ignore/g)?.sort();
      expect(marks(stored)).toEqual(marks(yaml));
    }),
    runs
  ));

const damaged = fc
  .tuple(commented, fc.nat(), fc.nat(2), fc.constantFrom('', ...',[]{}:-? \n\t"&*#'))
  .map(([yaml, at, cut, put]) => {
    const offset = at % yaml.length;
    return yaml.slice(0, offset) + put + yaml.slice(offset + cut);
  });

function outcome(yaml: string, read: (source: Source) => Parsed | undefined) {
  try {
    const source = new Source(yaml);
    const parsed = read(source);
    for (const { root } of parsed?.documents ?? []) expand(root, source);
    return parsed;
  } catch (error) {
    if (error instanceof LakegateError) return 'refused';
    throw error;
  }
}

test('flushing the parser at any moment changes nothing', () => {
  const isUnchanged = (yaml: string) => {
    const whole = outcome(yaml, (source) => parse(source, Number.POSITIVE_INFINITY));
    for (const every of [0, 3, 17])
      expect(
        outcome(yaml, (source) => parse(source, every)),
        yaml
      ).toEqual(whole);
  };
  for (const { yaml } of suiteCases()) isUnchanged(yaml);
  fc.assert(fc.property(fc.oneof(commented, damaged), isUnchanged), runs);
});

test('damaged text is refused with a position, or lands in good form', () =>
  fc.assert(
    fc.asyncProperty(damaged, async (yaml) => {
      await decodeChecked(yaml).catch((error) => {
        if (!(error instanceof LakegateError) || error.line === undefined) throw error;
      });
    }),
    runs
  ));

const PIECES = [
  ...['\n', '\n', '\n', '\n  ', '\n  ', '\n    ', '\n ', ' ', '- ', '- ', '- ', 'a: ', 'b: ', 'c:'],
  ...['a: ', 'd:\n  ', 'x', '1', '"q"', "'s'", '[]', '{}', ' # c', '# c', '|\n  t\n', '>-\n   t\n'],
  ...['---\n', '<<: ', '.inf', ...`-:#"'\\\t?|,\xa0\ufeff`, '...'],
  ...['&n ', '&n', '*n', '"q\n  r"', "'q\n   r'", '\\\n  ', '|\n   t\n  \n   u\n'],
];
const scraps = fc.array(fc.constantFrom(...PIECES), { maxLength: 9 }).map((all) => all.join(''));
const FLOW_PIECES = [
  ...[
    '[',
    '[',
    '{',
    '{',
    ']',
    ']',
    '}',
    '}',
    ', ',
    ', ',
    ',',
    'a: ',
    'b: ',
    '"c":',
    '<<: ',
    'x',
    'y z',
  ],
  ...['1', '-1', '"q"', "'s'", '[]', '{}', '[x]', '{a: 1}', '.inf', ' #', ...`-:#"'?!&*| \t\n\xa0`],
  ...['\n  ', '\n     ', '\n# c\n   ', '*n'],
];
const flowScraps = fc
  .tuple(fc.constantFrom('[]', '{}'), fc.array(fc.constantFrom(...FLOW_PIECES), { maxLength: 6 }))
  .map(([[opener, closer], all]) => opener + all.join('') + closer);

test.each([
  'a: one\n  two\n\n  three\nb: 1\n',
  'a:\n  one\n  two\n',
  'a: ?one\nb: :two\n',
  'a: "one \\\n  two"\nb: \'one\n  two\'\n',
  'a: &a\n  b: 1\nc:\n  <<: *a\nd: [*a]\n',
  'a:\n  [\n    one,\n    two,\n  ]\n',
  'a: |\n  one\n  \n  two\n',
])('the line reader reads %j', (yaml) => {
  expect(outcome(yaml, readLines)).toEqual(outcome(yaml, parse));
});

test('whatever the line reader reads, the library reads to the same nodes', () => {
  let read = 0;
  const agrees = (yaml: string) => {
    const quick = outcome(yaml, readLines);
    if (quick === undefined) return;
    read++;
    expect(quick, JSON.stringify(yaml)).toEqual(outcome(yaml, parse));
  };
  for (const { yaml } of suiteCases()) agrees(yaml);
  fc.assert(fc.property(fc.oneof(commented, damaged), agrees), runs);
  const many = { ...runs, numRuns: runs.numRuns * 150 };
  fc.assert(
    fc.property(
      fc.constantFrom('', 'k: ', '- ', 'k:\n  - ', 'p: &n {}\nk: ', 'k: x\n  ', 'k: "x\n '),
      fc.oneof(scraps, flowScraps),
      fc.constantFrom('', '\nz: 1', '\n- 1', ' # c', '\n\n\n\n\n\nz: 1'),
      (a, b, c) => agrees(a + b + c)
    ),
    many
  );
  expect(read).toBeGreaterThan(1000);
});
