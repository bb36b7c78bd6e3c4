import { expect, test } from 'vitest';
import { isRedactionOf } from '../../src/pipeline/redaction/compare.ts';
import { type Action, Matcher } from '../../src/pipeline/redaction/matcher.ts';
import { rewrite } from '../../src/pipeline/redaction/rewrite.ts';
import { landed, textOf } from './harness.ts';

const hash: Action = (text) => `hash of ${Buffer.from(text)}`;

test.each([
  [hash, undefined, '{"e":[{"#text":"hash of a","@k":"1"}]}\n{"e":["hash of b"]}\n'],
  [hash, [], '{"e":{"#text":"hash of a","@k":"1"}}\n{"e":"hash of b"}\n'],
  ['drop' as const, [], '{"e":{"@k":"1"}}\n{}\n'],
])('a pointer to #text reaches an element with no attributes: %#', async (action, lists, json) => {
  const records = await landed('<r><o><e k="1">a</e></o><o><e>b</e></o></r>', {
    settings: { xml: { records: '/r/o', lists } },
  });
  const matcher = Matcher.of([{ tokens: ['e', '#text'], action, rank: 0 }], false, true);
  expect(textOf(rewrite(Buffer.from(records), () => matcher, 1000))).toBe(json);
});

test('a retry matches what landed without its #text', () => {
  const matcher = Matcher.of([{ tokens: ['e', '#text'], action: 'drop', rank: 0 }], false, true);
  const [stored, sent] = [Buffer.from('{"n":"1"}\n'), Buffer.from('{"e":"b","n":"1"}\n')];
  expect(isRedactionOf(stored, sent, { secrets: [], rules: () => matcher, ignored: [] })).toBe(
    true
  );
});
