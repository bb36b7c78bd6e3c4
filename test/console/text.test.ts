import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { at, under } from '../../src/apps/console/app/api/client.ts';
import { namePrefix } from '../../src/apps/console/app/api/objects.ts';
import { revealed } from '../../src/apps/console/app/text/highlight.tsx';
import { offsetOf, paginate } from '../../src/apps/console/app/text/pages.ts';
import { locate } from '../../src/apps/console/app/text/pointer.ts';
import { readText } from '../../src/apps/console/app/text/stored.tsx';
import { positionOf } from '../../src/canonical/position.ts';
import { nameOf } from '../../src/lake/paths.ts';

const seeded = { seed: 9, numRuns: 200 };
const lines = fc.string({ unit: fc.constantFrom('a', '😀', '\n', '\r', '\r\n'), maxLength: 40 });

test('the start of an id gives the start of its stored name', () => {
  const ids = fc.string({ unit: 'binary', maxLength: 120, size: 'max' });
  fc.assert(
    fc.property(ids, ids, (start, rest) => nameOf(start + rest).startsWith(namePrefix(start))),
    seeded
  );
  expect(namePrefix('_order:é')).toBe('~5Forder~3A~C3~A9');
});

test("the gateway's line and column lead back to their place", () => {
  fc.assert(
    fc.property(lines, lines, (before, after) => {
      const text = `${before}x${after}`;
      const { line, column } = positionOf(Buffer.from(text), Buffer.byteLength(before));
      expect(offsetOf(text, line, column)).toBe(before.length);
    }),
    seeded
  );
});

test.each([
  ['short lines', 'a\r\n'.repeat(2000)],
  ['one long line', `x${'😀'.repeat(100_000)}`],
  ['both', `a\n${'b'.repeat(39_999)}\r\n`.repeat(4)],
])('pages of %s are small, whole and rightly numbered', (_, text) => {
  const pages = paginate(text);
  expect(pages.length).toBeGreaterThan(3);
  for (const [index, { start, line }] of pages.entries()) {
    const page = text.slice(start, pages[index + 1]?.start);
    expect(page.length).toBeLessThan(40_010);
    expect(page.isWellFormed()).toBe(true);
    expect(text.slice(0, start).split('\n')).toHaveLength(line);
  }
});

test.each([
  ['{"a":{"b":1},"c":[{"d":2},{"d":33}]}', '/c/1/d', '33'],
  ['{"a/b":{"~":true}}', '/a~1b/~0', 'true'],
  ['// note\n{"a":[1,],}', '/a/missing', '['],
  ["{a: 'unquoted', b: 2}", '/a', "'unquoted'"],
  ['a:\n  - 1: one\n', '/a/0/1', 'one'],
])('in %j, %s is found', (text, pointer, expected) => {
  const [{ offset, length }] = locate(text, [pointer]);
  expect(text.slice(offset, offset + length)).toBe(expected);
});

test('a character that hides or reorders text gets a label', () => {
  const parts = revealed('a\u061c\u00ad\u202e\u{e0041}\0\t👩\u200d🚀');
  const labels = parts.flatMap((part) => part.props?.['data-code'] ?? []);
  expect(labels).toEqual(['U+061C', 'U+00AD', 'U+202E', 'U+E0041', 'U+0000']);
});

test('a page holds 400 lines or 40,000 characters', () => {
  const pagesOf = (text: string) => paginate(text).length;
  expect([400, 401].map((n) => pagesOf('a\n'.repeat(n)))).toEqual([1, 2]);
  expect([40_000, 40_001].map((n) => pagesOf(`a\n${'b'.repeat(n - 2)}`))).toEqual([1, 2]);
});

test('violations are marked in YAML of up to 1 MiB', () => {
  const marks = (size: number) => locate('a: 1\n#'.padEnd(size, 'x'), ['/a']).length;
  expect([marks(2 ** 20), marks(2 ** 20 + 1)]).toEqual([1, 0]);
});

test('a payload of up to 64 MiB is shown', async () => {
  onTestFinished(() => void vi.unstubAllGlobals());
  const shown = async (size: number) => {
    vi.stubGlobal('fetch', async () => new Response(Buffer.alloc(size, 'x')));
    return (await readText('/objects/a', new AbortController().signal))?.length;
  };
  expect([await shown(2 ** 26), await shown(2 ** 26 + 1)]).toEqual([2 ** 26, undefined]);
});

test('a value from a link cannot lead a request to another route', () => {
  expect(at`/batches/${'../keys?x#'}/replay`).toBe('/batches/..%2Fkeys%3Fx%23/replay');
  expect(() => at`/batches/${'..'}/replay`).toThrow('is not a name');
  expect(() => under('/objects', 'raw/../../keys')).toThrow('is not a name');
});
