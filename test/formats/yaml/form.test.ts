import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { canonicalize } from '../../../src/canonical/index.ts';
import { yamlFromJson } from '../../../src/formats/yaml/index.ts';
import { holdsRecords } from '../../../src/formats/yaml/value.ts';
import { bytesOf, decodeChecked, textOf } from './support.ts';

const LONG = 'k'.repeat(1030);
const WIDE = '漢'.repeat(49);

// Stored files depend on these bytes. A change here is a new version of the canonical form.
const GOLDEN: Record<string, [input: string, stored: string]> = {
  'keys sort by UTF-16': ['{ｱ: 1, 🚀: 2, 9: 3, 10: 4}', "'10': 4\n'9': 3\n🚀: 2\nｱ: 1\n"],
  'flow becomes block': [
    '{b: [[1, 2], {c: {}}], a: []}',
    'a: []\nb:\n  - - 1\n    - 2\n  - c: {}\n',
  ],
  literals: ['[~, Null, TRUE, False]', '- null\n- null\n- true\n- false\n'],
  numbers: [
    '[+1, 1.50, .5, 1., -0, 1E2, 755.0, 0x1F, 0o17, 9007199254740993, 0xFFFFFFFFFFFFFFFF]',
    '- 1\n- 1.5\n- 0.5\n- 1\n- 0\n- 100\n- 755\n- 31\n- 15\n- 9007199254740993\n- 18446744073709551615\n',
  ],
  exponents: ['[1e-7, 47e8123, -2.5e-9]', '- 1.0e-7\n- 4.7e+8124\n- -2.5e-9\n'],
  'what YAML 1.1 would misread': [
    '[NO, y, 2024-01-01, 2024-01-01 10:00:00, 12:30, 1_000, 0b11, =, "<<", 500m, ./a]',
    "- 'NO'\n- 'y'\n- '2024-01-01'\n- '2024-01-01 10:00:00'\n- '12:30'\n- '1_000'\n- '0b11'\n- '='\n- '<<'\n- 500m\n- ./a\n",
  ],
  quotes: [
    String.raw`["a", "", "a: b", "'a", "\"a'", "#\\", "\t", "\N\L\x7f"]`,
    String.raw`- a
- ''
- 'a: b'
- "'a"
- '"a'''
- "#\\"
- "\t"
- "\u0085\u2028\u007f"
`,
  ],
  'several lines': [
    String.raw`["a\nb", "a\n\n b\n", " a\n", "a \nb", "a\n\n"]`,
    '- |-\n  a\n  b\n- |\n  a\n\n   b\n- " a\\n"\n- "a \\nb"\n- "a\\n\\n"\n',
  ],
  'folded text': ['a: >\n  b\n  c\nd: e\n  f\n', 'a: |\n  b c\nd: e f\n'],
  'an indentation indicator': [
    'jobs:\n- step:\n    note: |2\n      size: 3\n',
    'jobs:\n  - step:\n      note: |\n        size: 3\n',
  ],
  'merge keys': [
    'a: &a {id: 1, p: 1}\nb: &b {p: 2, q: 2}\nc: {<<: [*a, *b], id: 3}\n',
    'a:\n  id: 1\n  p: 1\nb:\n  p: 2\n  q: 2\nc:\n  id: 3\n  p: 1\n  q: 2\n',
  ],
  'comments follow their keys': [
    '# file\n\n# on b\nb: 1   # one\n\na: # map\n  # on z\n  z: [1, 2] # list\n  c: 2\n# end\n',
    '# file\n\na: # map\n  c: 2\n  # on z\n  z: # list\n    - 1\n    - 2\n# on b\nb: 1 # one\n# end\n',
  ],
  'a comment is not copied with its node': [
    'b: &b\n  p: 1 # once\na:\n  <<: *b # merged\nc: *b\n',
    '# merged\na:\n  p: 1\nb:\n  p: 1 # once\nc:\n  p: 1\n',
  ],
  'a comment stays one line in YAML 1.1': ['a: 1 # x\u2028b: 2\n', 'a: 1 # x\\u2028b: 2\n'],
  tags: ['a: !Ref b\nc: !!str 1\nd: !!int "2"\n', "# !Ref\na: b\nc: '1'\nd: 2\n"],
  'a long key': [`{${LONG}: [1]}`, `? "\\\n  ${LONG}"\n: - 1\n`],
  'a wide key': [`${WIDE}: []\n${WIDE}a: "b\\nc"`, `${WIDE}:\n  []\n${WIDE}a: "b\\nc"\n`],
  'a long run of comments': [
    `b: [1]\n${'# note\n'.repeat(300)}a: 1\n`,
    `${'# note\n'.repeat(300)}a: 1\nb:\n  - 1\n`,
  ],
  'a mark and any line ends': ['\ufeffb: |\r\n  x\r\na: 1\rc: 2', 'a: 1\nb: |\n  x\nc: 2\n'],
  'a closing marker': ['n: 1\n---\n', "'n': 1\n"],
  documents: ['---\na: 1\n# end\n--- # two\nb: 2\n...\n', 'a: 1\n# end\n...\n---\n# two\n\nb: 2\n'],
};

describe('golden vectors', () => {
  test.each(Object.entries(GOLDEN))('%s', async (_, [input, stored]) => {
    expect((await decodeChecked(input)).stored).toBe(stored);
  });
});

test('the value is the canonical JSON of the same data, with exact numbers', async () => {
  const yaml = 'ship_to: NO\nid: 9007199254740993\nrev: 47e8123\n__proto__: 0x10\n';
  const json = '{"ship_to":"NO","id":9007199254740993,"rev":47e8123,"__proto__":16}';
  expect((await decodeChecked(yaml)).value).toBe(textOf(canonicalize(json)));
});

test.each(['-', 'a:'])('blank lines do not move a comment after an empty %s', async (lead) => {
  const next = lead === '-' ? '- &x 1' : 'b: &x 1';
  const stored = async (gap: string) => (await decodeChecked(`${lead}\n# c${gap}${next}`)).stored;
  expect(await stored('\n'.repeat(9))).toBe(await stored('\n'));
});

test('several documents give a record each, and the lines that they start on', async () => {
  const { value, documentLines } = await decodeChecked(
    '# c\nb: 1\na: 1.0\n---\n- x\n---\n2\n---\n'
  );
  expect(value).toBe('{"a":1,"b":1}\n["x"]\n2\n');
  expect(documentLines).toEqual([2, 4, 6]);
  expect((await decodeChecked('n: 1\n---\n')).documentLines).toBeUndefined();
});

test('the check of the stored form sees any other value', () => {
  expect(holdsRecords('a: 1\n', '{"a":1}\n')).toBe(true);
  for (const other of ['a: 2\n', "a: '1'\n", 'a: 1\nb: 1\n', 'a: 1\n---\n2\n']) {
    expect(holdsRecords(other, '{"a":1}\n')).toBe(false);
  }
  expect(holdsRecords('a: 1\n', '{"a":1}\n2\n')).toBe(false);
});

test('yamlFromJson takes JSON alone', async () => {
  expect(textOf(await yamlFromJson(bytesOf('{"<<":{"b":1.0},"a":"no"}')))).toBe(
    "'<<':\n  b: 1\na: 'no'\n"
  );
  await expect(yamlFromJson(bytesOf('a: 1'))).rejects.toMatchObject({ code: 'invalid_json' });
});

test('the value is read without Prettier', async () => {
  const { metafile } = await build({
    entryPoints: ['src/formats/yaml/value.ts'],
    external: ['*/canonical/index.ts'],
    bundle: true,
    write: false,
    metafile: true,
  });
  const inputs = Object.keys(metafile.inputs).join();
  expect(inputs).toContain('node_modules/yaml/');
  expect(inputs).not.toContain('prettier');
});
