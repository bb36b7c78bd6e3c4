import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { compare } from '../../src/consumers/diff/document/compare.ts';
import { WORKER_DIFF_LIMITS } from '../../src/consumers/diff/document/limits.ts';
import { diffOf, jsonSide, versions } from './support.ts';

test('a changed field is one line, with three of context', () => {
  const document = (e: number) => JSON.stringify({ a: 1, b: 2, c: 3, d: 4, e, f: 6 });
  expect(diffOf(document(5), document(50), 'unified').text).toBe(`--- a/a.json
+++ b/a.json
@@ -3,6 +3,6 @@
   "b": 2,
   "c": 3,
   "d": 4,
-  "e": 5,
+  "e": 50,
   "f": 6
 }
`);
});

for (const [program, ...args] of [
  ['git', 'apply'],
  ['patch', '-p1', '--fuzz=0'],
]) {
  test.skipIf(spawnSync(program, ['--version']).error)(`${program} applies the diffs`, () => {
    const cwd = mkdtempSync(join(tmpdir(), 'unified-'));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    const lists = fc.sample(fc.array(versions, { minLength: 4 }), { seed: 3, numRuns: 150 });
    const cases = lists.map((pairs, index) => {
      const name = `case ${index}.json`;
      const [from, to] = [0, 1].map((side) => jsonSide(`[${pairs.map((p) => p[side])}]`, name));
      writeFileSync(join(cwd, name), from.stored);
      const limits = { ...WORKER_DIFF_LIMITS, ...(index % 3 === 0 && { effort: 20 }) };
      return { to, diff: compare(from, to, 'unified', limits).bytes };
    });
    execFileSync(program, args, { cwd, input: Buffer.concat(cases.map(({ diff }) => diff)) });
    for (const { to } of cases) {
      expect(readFileSync(join(cwd, to.name), 'utf8')).toBe(Buffer.from(to.stored).toString());
    }
  });
}

test.each([{ lines: 5 }, { bytes: 30 }])('past %o it is refused', (limits) => {
  expect(() => diffOf('{"a":1}', '{"a":2}', 'unified', limits)).toThrow(
    expect.objectContaining({ code: 'diff_too_large' })
  );
});
