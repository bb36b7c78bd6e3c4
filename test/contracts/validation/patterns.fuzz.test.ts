import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasCode } from '../../../src/base/errors/error.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { matcherOf } from './support.ts';

const { expression } = fc.letrec<{ expression: string }>((tie) => {
  const inner = tie('expression');
  const atoms = ['a', 'b', '.', '[^a]', '\\w', '\\s', '🚀', '\\p{L}', '^', '$', '\\b', '\\B', ''];
  const quantifier = fc.constantFrom('*', '+', '?', '{2}', '{1,3}', '{2,}', '*?', '{0}');
  return {
    expression: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...atoms),
      fc.tuple(inner, inner, inner).map((parts) => parts.join('')),
      fc.tuple(inner, inner).map(([a, b]) => `(${a}|${b})`),
      fc.tuple(inner, quantifier).map(([a, times]) => `(?:${a})${times}`),
      fc.tuple(fc.constantFrom('=', '!', '<=', '<!'), inner).map(([kind, a]) => `(?${kind}${a})`)
    ),
  };
});

const textsOf = (characters: string, maxLength: number) =>
  fc.array(fc.string({ unit: fc.constantFrom(...characters), maxLength }), { minLength: 8 });

/** Left alone, V8 also tries an empty match between the halves of a surrogate pair. */
const nativeOf = (source: string, flags: string) => new RegExp(`^[^]*?(?:${source})`, flags);

test("patterns agree with the engine's own", () => {
  fc.assert(
    fc.property(expression, textsOf('ab \né🚀', 7), (source, texts) => {
      const [matcher, native] = [matcherOf(source), nativeOf(source, 'u')];
      for (const each of texts) {
        const expected = native.test(each);
        expect(matcher.test(each), each).toBe(expected);
        const bytes = Buffer.from(`"${each}"`);
        if (bytes.length > each.length + 2) continue;
        expect(matcher.testAscii(bytes, 1, bytes.length - 1) ?? expected, each).toBe(expected);
      }
    }),
    fuzzing(1000)
  );
});

test('any run of symbols is refused, or means what it does to the engine', () => {
  const symbols = String.raw`a A k ſ 1 - , ( ) (?: (?= (?<! (?<n> [ [^ ] { } {2} {,1} * + ? | ^ $ .
    \ \\ \b \d \W \c \cA \0 \1 \k \k<n> \x \x61 \u \u0061 \u{61} \ud83d \ude80 🚀 \p{Lu} \/ \]`;
  const sources = fc.string({ unit: fc.constantFrom(...symbols.split(/\s+/)), maxLength: 6 });
  let compared = 0;
  fc.assert(
    fc.property(sources, fc.boolean(), textsOf('aAkKſ1-\\c{]🚀', 3), (source, anyCase, texts) => {
      let matcher: ReturnType<typeof matcherOf>;
      try {
        matcher = matcherOf(anyCase ? `(?i)${source}` : source);
      } catch (error) {
        if (hasCode(error, 'invalid_schema')) return;
        throw error;
      }
      // These two escapes are needless, and would take the engine out of Unicode mode.
      const plain = source.replace(
        /\\(.)/g,
        (pair, c) => ({ ',': '\\x2c', '-': '\\x2d' })[c] ?? pair
      );
      const flags = (anyCase ? 'i' : '') + (isUnicode(plain) ? 'u' : '');
      const native = nativeOf(plain, flags);
      for (const each of texts) expect(matcher.test(each), each).toBe(native.test(each));
      compared++;
    }),
    fuzzing(2000)
  );
  expect(compared).toBeGreaterThan(fuzzing(2000).numRuns / 4);
});

function isUnicode(source: string) {
  try {
    return new RegExp(source, 'u').unicode;
  } catch {
    return false;
  }
}
