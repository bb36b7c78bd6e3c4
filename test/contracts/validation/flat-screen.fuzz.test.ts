import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { canonicalizeLines } from '../../../src/canonical/index.ts';
import { FlatScreen } from '../../../src/contracts/validation/screen/flat.ts';
import { Screen } from '../../../src/contracts/validation/screen/screen.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { engineOf, schemaOf } from './support.ts';

// As text, since the edges that matter are those that no double holds.
const NUMBERS = [
  ...'0 1 -1 0.1 1.5 -1.5 127 128 2147483648 1e30 1e-30 1e400 18446744073709551617'.split(' '),
  ...'1.0000000000000000001 0.99999999999999999999 9007199254740992 9007199254740993'.split(' '),
];
const STRINGS = ['', 'a', 'ab', 'é', '😀', '\u0001', 'a"\\', 'null', 'a'.repeat(16), 'a'.repeat(33)]
  .concat('2026-02-28', '2026-02-29', '2026-04-31', '2026-13-01', '2026-01-00', '2026-01-011')
  .map((text) => JSON.stringify(text));
const VALUES = [...NUMBERS, ...STRINGS, 'true', 'false', 'null', '[1]', '{"a":"}"}'];
const NAMES = ['a', 'ab', 'é"', '__proto__', 'a name of 16 b', 'a name of 16 bytes and more'];

const of = (list: string[]) => fc.constantFrom(...list);
const keyword = (name: string, value: fc.Arbitrary<string>) =>
  value.map((text) => [name, text] as const);
const objectOf = (entries: fc.Arbitrary<readonly [string, string]>, maxLength: number) =>
  fc
    .uniqueArray(entries, { selector: ([name]) => name, maxLength })
    .map((all) => `{${all.map(([name, text]) => `${JSON.stringify(name)}:${text}`)}}`);

const simple = objectOf(
  fc.oneof(
    keyword('type', of(['"string"', '"integer"', '"number"', '"boolean"', '["null","string"]'])),
    keyword(
      'enum',
      fc.uniqueArray(of(VALUES), { minLength: 1, maxLength: 6 }).map((all) => `[${all}]`)
    ),
    keyword('const', of(VALUES)),
    keyword('format', of(['"date"', '"date"', '"int8"', '"uint32"', '"other"'])),
    keyword('pattern', of(['"^a"', '"^.$"'])),
    keyword('multipleOf', of(['2'])),
    ...['minLength', 'maxLength'].map((name) => keyword(name, of(['0', '1', '2', '16']))),
    ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'].map((name) =>
      keyword(name, of(NUMBERS))
    )
  ),
  3
);
const property = fc.oneof(
  { weight: 6, arbitrary: simple },
  { weight: 1, arbitrary: of(['true', 'false']) },
  { weight: 1, arbitrary: fc.tuple(simple, simple).map((both) => `{"anyOf":[${both}]}`) }
);
const schemas = fc
  .tuple(objectOf(fc.tuple(of(NAMES), property), 5), fc.subarray(NAMES, { maxLength: 1 }), property)
  .map(
    ([named, required, others]) =>
      `{"properties":${named},"required":${JSON.stringify(required)},"additionalProperties":${others}}`
  );

test('the screen of flat records agrees with Ajv, over several stretches', () => {
  const single = [...NAMES, ''].flatMap((name) =>
    VALUES.map((value) => `{${JSON.stringify(name)}:${value}}`)
  );
  const mixed = fc.sample(objectOf(fc.tuple(of(NAMES), of(VALUES)), 4), { seed: 1, numRuns: 100 });
  const long = `{"z":"${'z'.repeat(30_000)}"}`;
  const lines = [...single, long, ...mixed, '7', '[]', '{}', long.replace('zz', long.slice(6, -2))];
  const { records } = canonicalizeLines(Buffer.from([...lines, single[0]].join('\n')));
  const endsIn = vi.spyOn(FlatScreen.prototype, 'endsIn');
  const runs = fuzzing(200);
  fc.assert(
    fc.property(schemas, (text) => {
      const schema = schemaOf(text);
      const { failed } = engineOf(schema).records(records, 1);
      expect(new Screen(schema).undecidedIn(records).indexes).toEqual(
        failed.map(({ index }) => index)
      );
    }),
    runs
  );
  const passed = endsIn.mock.results.flatMap(({ value }) => value.filter(Boolean));
  expect(passed.length).toBeGreaterThan(30 * runs.numRuns);
});
