import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalize } from '../../src/canonical/index.ts';
import { isRedactionOf } from '../../src/pipeline/redaction/compare.ts';
import { redactor, secret, text } from './support.ts';

const name = fc.constantFrom('a', 'b', 'c');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 1, 12, 'x', '],'),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(name, tie('value'))
  ),
}));
const pointer = fc
  .array(fc.constantFrom('a', 'b', '0', '*', '**'), { minLength: 1, maxLength: 3 })
  .map((tokens) => `/${tokens.join('/')}`);
const json = (each: unknown) => canonicalize(JSON.stringify(each));
const allowance = { secrets: ['other', secret('PII')], ignored: [] };
const RUNS = { seed: 1, numRuns: 2000 };

test('a value matches what any sensitive fields make of it', () => {
  fc.assert(
    fc.property(value, pointer, pointer, (sent, drop, hash) => {
      const subject = redactor({ drop: [drop], hash: [hash] });
      const stored = subject.document(json(sent));
      const rules = subject.rulesFor('json');
      expect(isRedactionOf(stored, json(sent), { ...allowance, rules })).toBe(true);
    }),
    RUNS
  );
});

test('with nothing dropped, it matches no other value', () => {
  fc.assert(
    fc.property(value, value, (a, b) => {
      const isSame = isRedactionOf(json(a), json(b), { ...allowance, rules: undefined });
      expect(isSame).toBe(text(json(a)) === text(json(b)));
    }),
    RUNS
  );
});
